#include "device/build/includes.h"

#include <algorithm>

namespace kgauge {
namespace {

// Past white space and comments, within one logical line.
std::string_view after_blanks(std::string_view text) {
  for (;;) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\f\v"), text.size()));
    if (!text.starts_with("/*")) return text;
    text.remove_prefix(std::min(text.find("*/", 2), text.size() - 2) + 2);
  }
}

std::string_view take_word(std::string_view& text) {
  text = after_blanks(text);
  const auto end = std::find_if(text.begin(), text.end(), [](char c) { return !is_letter(c) && c != '_'; });
  const std::string_view word = text.substr(0, end - text.begin());
  text = after_blanks(text.substr(word.size()));
  return word;
}

// Returns false if `text` starts with no header's name.
bool take_header(std::string_view text, Directives& found) {
  if (!text.starts_with('"') && !text.starts_with('<')) return false;
  found.headers.emplace_back(text.substr(0, text.find_first_of(text[0] == '<' ? ">\n" : "\"\n", 1)));
  return true;
}

bool starts_line(std::string_view before) {
  before = before.substr(0, before.find_last_not_of(" \t\f\v") + 1);
  return before.empty() || before.ends_with('\n') || before.ends_with("*/");
}

// As the preprocessor first reads it: with one kind of line end, one spelling of #, and continued lines joined.
std::string logical_lines(std::string_view text) {
  std::string lines(without_bom(text));
  for (const auto& [from, to] : {std::pair{"\r\n", "\n"}, {"\r", "\n"}, {"\\\n", ""}, {"%:", "#"}, {"?\?=", "#"}})
    lines = replace_all(std::move(lines), from, to);
  return lines;
}

}  // namespace

Directives find_directives(std::string_view given) {
  const std::string lines = logical_lines(given);
  const std::string_view text = lines;
  Directives found;
  for (size_t at = text.find('#'); at != std::string_view::npos; at = text.find('#', at + 1)) {
    std::string_view rest = text.substr(at + 1);
    if (!contains(std::array{"include", "include_next", "import", "embed"}, take_word(rest))) continue;
    if (!take_header(rest, found)) found.computed |= starts_line(text.substr(0, at));
  }
  for (size_t at = text.find("__has_"); at != std::string_view::npos; at = text.find("__has_", at + 1)) {
    std::string_view rest = text.substr(at);
    const bool asks = contains(std::array{"__has_include", "__has_include_next", "__has_embed"}, take_word(rest));
    if (asks && rest.starts_with('(')) take_header(after_blanks(rest.substr(1)), found);
  }
  return found;
}

std::vector<Anchored> places_of_header(const std::string& header, const Anchored& beside,
                                       const std::vector<Anchored>& folders) {
  const std::string name = header.substr(1);
  if (name.starts_with('/')) return {{Anchored::kAbsolute, name}};
  std::vector<Anchored> places;
  if (header[0] == '"') places.push_back(beside / name);
  for (const Anchored& folder : folders) places.push_back(folder / name);
  return places;
}

Dependencies scan_includes(const Code& code, const std::string& text, const std::vector<Anchored>& folders,
                           const Strings& harmless) {
  Dependencies found;
  for (const std::string& flag : code.flags) {
    // A number is the value of the flag before it.
    found.complete &= parse_real(flag) || std::any_of(harmless.begin(), harmless.end(), [&](const std::string& start) {
                        return flag.starts_with(start);
                      });
  }
  std::set<Path> followed;
  std::vector<std::pair<std::string, Anchored>> waiting{{code.prelude + "\n" + text, include_anchors(code)[0]}};
  while (!waiting.empty()) {
    const Directives directives = find_directives(waiting.back().first);
    const Anchored beside = waiting.back().second;
    waiting.pop_back();
    found.complete &= !directives.computed;
    for (const std::string& header : directives.headers) {
      for (const Anchored& place : places_of_header(header, beside, folders)) {
        const Path path = place.resolved(code);
        if (!(is_file(path) ? found.read : found.tried).insert(place).second || !is_file(path)) continue;
        // The same file under another name may have other neighbours.
        if (followed.insert(std::filesystem::canonical(path.parent_path()) / path.filename()).second)
          waiting.emplace_back(try_read_file(path).value_or(""), place.parent());
      }
    }
  }
  return found;
}

}  // namespace kgauge
