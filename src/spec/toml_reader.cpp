// Some releases of toml++ assert, or assume, things that a malformed file makes false, just before they report it.
#define TOML_ASSERT(expression) static_assert(true)
#define TOML_ENABLE_FORMATTERS 0
#pragma push_macro("NDEBUG")
#undef NDEBUG
#include <toml++/toml.h>
#pragma pop_macro("NDEBUG")

#include <algorithm>
#include <utility>

#include "spec/item.h"

namespace kgauge {
namespace {

// The longest spec that we know is 3 KiB and nests four deep.
constexpr size_t kMostSpecBytes = size_t{1} << 20;
constexpr int kMostTomlDepth = 32;
// Keys and kernels are found by search, so far more than any spec has would take minutes.
constexpr size_t kMostEntries = 1024;

// toml++ recurses once for each part of a dotted key and sets no limit, so deep nesting is refused before it starts.
void check_nesting(std::string_view text, const std::string& file) {
  int brackets = 0;
  int dots = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '#') {
      at = std::min(text.find('\n', at), text.size()) - 1;
    } else if (c == '"' || c == '\'') {
      const std::string quote(text.substr(at).starts_with(std::string(3, c)) ? 3 : 1, c);
      for (at += quote.size(); at < text.size() && !text.substr(at).starts_with(quote);)
        at += c == '"' && text[at] == '\\' ? 2 : 1;
      // A long string may end in further quotes of its own.
      while (quote.size() == 3 && at + 3 < text.size() && text[at + 3] == c) ++at;
      at += quote.size() - 1;
    }
    brackets += static_cast<int>(c == '[' || c == '{') - static_cast<int>(c == ']' || c == '}');
    dots = c == '\n' || c == ',' || c == '=' ? 0 : dots + static_cast<int>(c == '.');
    if (brackets <= kMostTomlDepth && dots <= kMostTomlDepth) continue;
    const auto line = static_cast<int>(std::count(text.begin(), text.begin() + static_cast<ptrdiff_t>(at), '\n')) + 1;
    fail({file, line},
         "the spec nests more than {} deep; no key needs that, so look for a bracket that is never closed",
         kMostTomlDepth);
  }
}

class ItemBuilder {
 public:
  ItemBuilder(std::string_view text, std::string file) : lines_(split(text, '\n')), file_(std::move(file)) {}

  [[nodiscard]] Item build(const toml::node& node, std::string key, int line) const {
    Item item{
        .kind = Item::Kind::Scalar, .key = std::move(key), .where = {file_, std::max(line, 1)}, .text_line = line};
    if (const toml::table* table = node.as_table()) {
      item.kind = Item::Kind::Table;
      check_count(item, table->size());
      // toml++ sorts keys by name, and axes sweep in the order in which they are written.
      std::vector<std::pair<const toml::key*, const toml::node*>> entries;
      for (const auto& [name, value] : *table) entries.emplace_back(&name, &value);
      std::sort(entries.begin(), entries.end(),
                [](const auto& a, const auto& b) { return a.first->source().begin < b.first->source().begin; });
      for (const auto& [name, value] : entries)
        item.items.push_back(build(*value, std::string(name->str()), line_of(name->source(), line)));
    } else if (const toml::array* array = node.as_array()) {
      item.kind = Item::Kind::List;
      if (array->is_array_of_tables()) check_count(item, array->size());
      for (const toml::node& element : *array)
        item.items.push_back(build(element, item.key, line_of(element.source(), line)));
    } else if (const auto* text = node.as_string()) {
      item.value = text->get();
      item.text_line = line + (opens_at_line_end(line) && node.source().end.line > node.source().begin.line ? 1 : 0);
      item.relined = relined(text->get(), item.text_line, static_cast<int>(node.source().end.line));
    } else if (const auto* integer = node.as_integer()) {
      item.value = integer->get();
    } else if (const auto* real = node.as_floating_point()) {
      item.value = real->get();
    } else if (const auto* flag = node.as_boolean()) {
      item.value = flag->get();
    } else {
      fail(item.where, "`{}` is a date or a time, which no key takes; put it in quotes", item.key);
    }
    return item;
  }

 private:
  static int line_of(const toml::source_region& region, int fallback) {
    return region.begin.line > 0 ? static_cast<int>(region.begin.line) : fallback;
  }

  static void check_count(const Item& item, size_t count) {
    if (count > kMostEntries)
      fail(item.where, "there are {} entries here, and the limit is {}; split the spec", count, kMostEntries);
  }

  // \n adds a line that the file lacks, and a backslash at the end of a line joins it to the next that is not blank.
  [[nodiscard]] std::optional<std::string> relined(const std::string& text, int first, int last) const {
    const auto breaks = std::count(text.begin(), text.end(), '\n');
    if (breaks == last - first) return std::nullopt;
    const Strings parts = split(text, '\n');
    std::string result;
    ptrdiff_t done = 0;
    size_t joined = 0;
    for (int line = first; line < last && static_cast<size_t>(line) <= lines_.size(); ++line) {
      const std::string_view source = trim(lines_[line - 1]);
      if (source.ends_with('\\') || (joined > 0 && source.empty())) {
        ++joined;
      } else if (done++ < breaks) {
        result += parts[done - 1] + std::string(1 + std::exchange(joined, 0), '\n');
      }
    }
    return done == breaks ? result + parts.back() : on_one_line(text);
  }

  // TOML drops a newline that follows the opening quotes at once.
  [[nodiscard]] bool opens_at_line_end(int line) const {
    if (line < 1 || static_cast<size_t>(line) > lines_.size()) return false;
    std::string_view text = lines_[line - 1];
    if (text.ends_with('\r')) text.remove_suffix(1);
    return text.ends_with(R"(""")") || text.ends_with("'''");
  }

  Strings lines_;
  std::string file_;
};

std::string toml_advice(std::string_view description, std::string_view line) {
  if (has_text(description, "utf-8")) return "save the file as UTF-8";
  if (has_text(line, "\xE2\x80\x9C") || has_text(line, "\xE2\x80\x9D"))
    return "replace the curly quotes with straight ones";
  if (has_text(line, "\xC2\xA0")) return "replace the no-break spaces with plain ones";
  if (has_text(trim(line), "\r")) return "save the file with LF or CRLF line ends, not CR alone";
  if (trim(line).starts_with("```")) return "remove the Markdown code fence";
  if (has_text(description, "escape")) return "write paths with / or in 'single quotes'";
  if (has_text(description, "redefine")) return "give each key once, and start each kernel with [[kernel]]";
  return "correct this line: names and expressions go in quotes, as in T = \"f32\"";
}

}  // namespace

Item parse_toml(std::string_view text, const std::string& file) {
  if (text.size() > kMostSpecBytes) {
    fail({file, 1}, "the spec is larger than the limit of {}; keep data in .npy files, and code in source files",
         human_bytes(kMostSpecBytes));
  }
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    fail({file, 1}, "the file is in UTF-16; save it as UTF-8");
  text = without_bom(text);
  check_nesting(text, file);
  try {
    return ItemBuilder(text, file).build(toml::parse(text), "", 1);
  } catch (const toml::parse_error& error) {
    const auto line = static_cast<size_t>(std::max<toml::source_index>(error.source().begin.line, 1));
    const Strings lines = split(text, '\n');
    fail({file, static_cast<int>(line)}, "this is not valid TOML ({}); {}", error.description(),
         toml_advice(error.description(), line <= lines.size() ? lines[line - 1] : ""));
  }
}

}  // namespace kgauge
