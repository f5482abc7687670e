#include "spec/point.h"

namespace kgauge {

std::string Point::substitute(const std::string& text, const Location& where, Into into) const {
  // Params that each repeat the one before would grow without bound.
  constexpr size_t kMostGrowthBytes = size_t{64} << 10;
  std::string result;
  size_t done = 0;
  for (size_t close = text.find('}'); close != std::string::npos; close = text.find('}', close + 1)) {
    const size_t open = text.find_last_of("{}", close == 0 ? 0 : close - 1);
    if (open == std::string::npos || text[open] != '{') continue;
    std::string name = text.substr(open + 1, close - open - 1);
    const bool ours = name.ends_with(".name");
    if (ours) name.resize(name.rfind('.'));
    const Value* value = find_value(scope, name);
    if (value == nullptr && (into == Into::Code || !is_identifier(name))) continue;
    if (value == nullptr)
      fail(where, "{{{}}} is not an axis, a param or a define; {}", name, suggest(name, names_in(scope)));
    const auto* type = ours || into == Into::Expression ? nullptr : std::get_if<DType>(value);
    result += text.substr(done, open - done) + (type != nullptr ? backend.type_name(*type) : format_value(*value));
    done = close + 1;
    if (result.size() > done + kMostGrowthBytes)
      fail(where, "{{{}}} makes this text grow by more than {}; put long text in the source", name,
           human_bytes(kMostGrowthBytes));
  }
  return result + text.substr(done);
}

Path Point::path(const std::string& relative) const {
  const Path whole = spec.folder / relative;
  // Folding ".." by text would be wrong after a link.
  std::error_code error;
  const Path folder = has_text(whole.string(), "..") ? std::filesystem::weakly_canonical(whole.parent_path(), error)
                                                     : whole.parent_path();
  return ((error ? whole.parent_path() : folder) / whole.filename()).lexically_normal();
}

Path Point::existing_file(const std::string& relative, const Location& where) const {
  Path found = path(relative);
  if (!is_file(found) && has_text(relative, "\\")) found = path(replace_all(relative, "\\", "/"));
  if (is_file(found)) return found;
  Strings neighbours;
  std::error_code error;
  for (std::filesystem::directory_iterator it(found.parent_path(), error), end; !error && it != end;
       it.increment(error)) {
    if (lower_case(it->path().extension().string()) == lower_case(found.extension().string()))
      neighbours.push_back(it->path().filename());
  }
  const std::string nearest = suggest(found.filename().string(), neighbours);
  fail(where, "there is no file '{}'; {}", display_path(found),
       nearest.starts_with("did you") ? nearest : "give its path from the spec's folder");
}

}  // namespace kgauge
