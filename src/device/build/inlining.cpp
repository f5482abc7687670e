#include "device/build/inlining.h"

#include <set>

#include "base/cache.h"
#include "device/build/source.h"

namespace kgauge {
namespace {

// Whether a /* comment is open at the end of the line.
bool ends_in_comment(std::string_view line, bool open) {
  for (size_t at = 0; at + 1 < line.size(); ++at) {
    const std::string_view two = line.substr(at, 2);
    if (!open && two == "//") break;
    if (!open && two[0] == '"') at = std::min(line.find('"', at + 1), line.size());
    if (two != (open ? "*/" : "/*")) continue;
    open = !open;
    ++at;
  }
  return open;
}

class Inliner {
 public:
  explicit Inliner(const Code& code) : code_(code) {}

  std::string inlined(const std::string& text, Location place) {
    std::string out;
    bool in_comment = false;
    for (const std::string& line : split(without_bom(text), '\n')) {
      const std::string_view directive = !in_comment && trim(line).starts_with('#') ? trim(trim(line).substr(1)) : "";
      in_comment = ends_in_comment(line, in_comment);
      ++place.line;
      depth_ += static_cast<int>(directive.starts_with("if")) - static_cast<int>(directive.starts_with("endif"));
      if (directive.starts_with("line ") && has_text(directive, "\"")) {
        const std::string_view quoted = directive.substr(directive.find('"') + 1);
        place = {replace_all(std::string(quoted.substr(0, quoted.rfind('"'))), "\\\"", "\""),
                 std::atoi(directive.data() + 5)};
      }
      const std::optional<Path> header = directive.starts_with("include") ? find(directive, place) : std::nullopt;
      if (header) out += pasted(*header) + line_directive(place.at_line(place.line - 1)) + (in_comment ? "/*" : "");
      out += (header || is_once(directive) ? "" : line) + "\n";
    }
    return out;
  }

  [[nodiscard]] const Strings& headers() const { return headers_; }

 private:
  static bool is_once(std::string_view directive) {
    return directive.starts_with("pragma") && trim(directive.substr(6)).starts_with("once");
  }

  [[nodiscard]] std::optional<Path> find(std::string_view directive, const Location& place) const {
    const std::string_view rest = trim(directive.substr(7));
    if (!rest.starts_with('"') && !rest.starts_with('<')) return std::nullopt;
    Strings folders{Path(code_.source).parent_path()};
    if (rest[0] == '"') folders.insert(folders.begin(), Path(place.file).parent_path());
    append(folders, code_.include);
    for (const std::string& folder : folders) {
      const Path path = Path(folder) / rest.substr(1, rest.find(rest[0] == '<' ? '>' : '"', 1) - 1);
      if (is_file(path)) return path.lexically_normal();
    }
    return std::nullopt;
  }

  std::string pasted(const Path& header) {
    const Path identity = std::filesystem::canonical(header);
    if (settled_.contains(identity) || !open_.insert(identity).second) return "";
    const std::string text = read_file(header);
    add_unique(headers_, header.string());
    bool once = false;
    for (const std::string& line : split(without_bom(text), '\n'))
      once |= trim(line).starts_with('#') && is_once(trim(trim(line).substr(1)));
    // Under an #if it may yet be needed again, so there a guard decides.
    if (once && depth_ == 0) settled_.insert(identity);
    const std::string body = line_directive({header, 1}) + inlined(text, {header, 1});
    open_.erase(identity);
    return once ? fmt::format("#ifndef KGAUGE_{0}\n#define KGAUGE_{0}\n{1}#endif\n", digest({text}), body) : body;
  }

  const Code& code_;
  std::set<Path> open_, settled_;
  Strings headers_;
  int depth_ = 0;
};

}  // namespace

std::string with_includes_inlined(const std::string& unit, const Code& code, Strings* headers) {
  Inliner inliner(code);
  std::string text = inliner.inlined(unit, {code.source, 1});
  if (headers != nullptr) *headers = inliner.headers();
  return text;
}

}  // namespace kgauge
