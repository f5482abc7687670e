#include <algorithm>

#include "base/process.h"
#include "spec/spec.h"
#include "spec/suites.h"

namespace kgauge {
namespace {

Spec load_spec(const Path& path) {
  // A file far beyond any limit is not even read.
  constexpr uintmax_t kHopelessBytes = uintmax_t{64} << 20;
  if (is_file(path) && std::filesystem::file_size(path) > kHopelessBytes)
    fail({display_path(path), 1}, "this is far too large to be a spec; name a .toml file");
  return parse_spec(read_file(path), path);
}

// Other tools' files, such as pyproject.toml, share folders with specs.
bool looks_like_spec(const Path& path) {
  if (lower_case(path.extension().string()) != ".toml" || !is_file(path) || path.filename().string().starts_with('.'))
    return false;
  return !contains(Strings{"pyproject.toml", "cargo.toml", "build.toml", "ruff.toml", "pixi.toml", "uv.toml"},
                   lower_case(path.filename().string()));
}

}  // namespace

std::vector<Path> specs_under(const Path& folder) {
  std::vector<Path> paths;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator
           it(folder, std::filesystem::directory_options::skip_permission_denied, error),
       end;
       !error && it != end; it.increment(error)) {
    if (it->path().filename().string().starts_with('.')) it.disable_recursion_pending();
    if (looks_like_spec(it->path())) paths.push_back(it->path());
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
