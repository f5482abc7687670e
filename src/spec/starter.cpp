#include "spec/starter.h"

#include <algorithm>

#include "spec/spec.h"
#include "spec/suites.h"

namespace kgauge {
namespace {

// Lines from `first` up to `end`, counting from 1, without the comments and gaps that belong to what follows.
Strings lines_between(const Strings& lines, int first, int end) {
  Strings part(lines.begin() + first - 1, lines.begin() + end - 1);
  while (!part.empty() && (part.back().empty() || part.back().starts_with('#'))) part.pop_back();
  return part;
}

// Adds the file that a line of `from` names in quotes, and its headers. Returns the line for a folder that has them
// all.
std::string bring_along(const std::string& line, const Path& from, std::vector<StarterFile>& files) {
  const std::string named = split(line, '"').at(1);
  const Path path = from.parent_path() / named;
  const std::string name = path.filename();
  if (std::none_of(files.begin(), files.end(), [&](const StarterFile& file) { return file.name == name; })) {
    const size_t place = files.size();
    files.push_back({name});
    Strings lines = split(embedded_file(path).content, '\n');
    for (std::string& each : lines) each = each.starts_with("#include \"") ? bring_along(each, path, files) : each;
    files[place].content = join(lines, "\n");
  }
  return replace_all(line, named, name);
}

}  // namespace

std::vector<StarterFile> starter_files(const std::string& op, const Backend& backend) {
  const EmbeddedFile* file = find_op(lower_case(op));
  if (file == nullptr) fail({"kgauge new"}, "there is no built-in op '{}'; {}", op, suggest(op, op_names()));
  const Path path(file->path);
  const std::vector<KernelSpec> kernels = parse_spec(file->content, path).kernels;
  const auto chosen = std::find_if(kernels.rbegin(), kernels.rend(),
                                   [&](const KernelSpec& kernel) { return kernel.backend == &backend; });
  if (chosen == kernels.rend())
    fail({"--device"}, "the op '{}' has no {} kernel to start from; name another device", op, backend.name);
  std::vector<StarterFile> files{{path.filename()}};
  const Strings lines = split(file->content, '\n');
  const int end = chosen == kernels.rbegin() ? static_cast<int>(lines.size()) + 1 : std::prev(chosen)->item.where.line;
  Strings spec = lines_between(lines, 1, kernels[0].item.where.line);
  spec.emplace_back();
  for (const std::string& line : lines_between(lines, chosen->item.where.line, end)) {
    spec.push_back(line.starts_with("name = ")     ? "name = \"mine\""
                   : line.starts_with("source = ") ? bring_along(line, path, files)
                                                   : line);
  }
  files[0].content = join(spec, "\n") + "\n";
  return files;
}

}  // namespace kgauge
