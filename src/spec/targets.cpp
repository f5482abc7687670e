#include <algorithm>
#include <deque>
#include <set>

#include "base/process.h"
#include "spec/spec.h"
#include "spec/suites.h"

namespace kgauge {
namespace {

// A file far beyond any limit is not even read.
constexpr uintmax_t kLargestReadBytes = uintmax_t{64} << 20;

Spec load_spec(const Path& path) {
  if (is_file(path) && std::filesystem::file_size(path) > kLargestReadBytes)
    fail({display_path(path), 1}, "this is far too large to be a spec; name a .toml file");
  return parse_spec(read_file(path), path);
}

// Other tools' files share folders with specs. One that has none of a spec's own tables is theirs, but a spec with a
// mistake in it must not be passed over.
bool looks_like_spec(const Path& path) {
  if (lower_case(path.extension().string()) != ".toml" || !is_file(path) || path.filename().string().starts_with('.'))
    return false;
  if (contains(Strings{"pyproject.toml", "cargo.toml", "build.toml", "ruff.toml", "pixi.toml", "uv.toml"},
               lower_case(path.filename().string())))
    return false;
  if (std::filesystem::file_size(path) > kLargestReadBytes) return true;
  try {
    const Item root = parse_toml(read_file(path), "");
    return std::any_of(root.items.begin(), root.items.end(), [](const Item& item) {
      return contains(std::array{"kernel", "kernels", "op", "axes", "inputs", "outputs", "reference"},
                      lower_case(item.key));
    });
  } catch (const Error&) {
    const std::string text = lower_case(try_read_file(path).value_or("kernel"));
    return is_utf16(text) || has_text(text, "kernel") || has_text(text, "axes") || has_text(text, "outputs");
  }
}

// Links to folders are followed after the folders themselves, so that a spec is found once, and under its own path.
void find_specs(const Path& folder, std::set<Path>& seen, std::deque<Path>& links, std::vector<Path>& paths) {
  std::error_code error;
  if (!seen.insert(std::filesystem::canonical(folder, error)).second) return;
  for (std::filesystem::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
    if (looks_like_spec(it->path())) paths.push_back(it->path());
    if (!is_folder(it->path()) || it->path().filename().string().starts_with('.')) continue;
    it->is_symlink() ? links.push_back(it->path()) : find_specs(it->path(), seen, links, paths);
  }
}

}  // namespace

std::vector<Path> specs_under(const Path& folder) {
  std::vector<Path> paths;
  std::set<Path> seen;
  // A link to a folder above would lead out of the target.
  std::error_code error;
  for (Path above = std::filesystem::canonical(folder, error); above.has_relative_path();)
    seen.insert(above = above.parent_path());
  for (std::deque<Path> links{folder}; !links.empty(); links.pop_front()) {
    find_specs(links.front(), seen, links, paths);
    std::sort(links.begin() + 1, links.end());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::vector<Spec> load_target(const std::string& target) {
  std::vector<Path> paths = is_folder(target) ? specs_under(target) : std::vector<Path>{};
  // A program or a folder of sources may well be called gemm. Only a spec, or a folder of them, hides the suite.
  const bool built_in = paths.empty() && is_built_in(target);
  if (built_in) paths = built_in_specs(target);
  if (!built_in && is_file(target)) {
    if (backend_for_source(target) != nullptr)
      fail({target}, "this is a kernel's source; write a .toml spec that names it, and run that");
    if (!lower_case(target).ends_with(".toml") && is_program(target)) {
      fail({target},
           "this program does not link kgauge's library, so `run` cannot drive it; link kgauge::main, or pass it to "
           "`kgauge gate` or `kgauge compare`, which read other tools' output");
    }
    paths = {target};
  }
  if (paths.empty() && is_folder(target))
    fail({target}, "this folder holds no .toml spec; name a spec, or a built-in suite ({})", join(suite_names(), ", "));
  if (paths.empty()) {
    Strings known = suite_names();
    for (const std::string& op : op_names()) add_unique(known, op);
    std::error_code ignored;
    for (std::filesystem::directory_iterator it(std::filesystem::absolute(target, ignored).parent_path(), ignored), end;
         !ignored && it != end; it.increment(ignored)) {
      if (looks_like_spec(it->path())) known.push_back(Path(target).parent_path() / it->path().filename());
    }
    fail({target}, "there is no such file, folder or built-in suite; {}", suggest(target, known));
  }
  std::vector<Spec> specs;
  for (const Path& path : paths) {
    specs.push_back(load_spec(path));
    if (built_in) specs.back().target = target;
  }
  return specs;
}

}  // namespace kgauge
