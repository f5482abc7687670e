#include "device/cuda/toolkit.h"

#include <cuda.h>

#include "base/process.h"

namespace kgauge {
namespace {

Strings toolkit_folders(const Strings& candidates) {
  Strings folders;
  for (const std::string& candidate : candidates) {
    if (is_folder(toolkit_root() / candidate)) folders.push_back(toolkit_root() / candidate);
  }
  return folders;
}

}  // namespace

const Path& toolkit_root() {
  static const Path root = []() -> Path {
    const std::optional<Path> nvcc = find_program("nvcc");
    const Path beside_nvcc = nvcc ? std::filesystem::canonical(*nvcc).parent_path().parent_path() : Path();
    for (const Path& folder :
         {Path(environment("CUDA_HOME")), Path(environment("CUDA_PATH")), beside_nvcc, Path("/usr/local/cuda")}) {
      if (!folder.empty() && is_file(folder / "include/cuda_fp16.h")) return std::filesystem::absolute(folder);
    }
    return KGAUGE_CUDA_ROOT;
  }();
  return root;
}

Strings toolkit_include_folders() { return toolkit_folders({"include", "include/cccl"}); }
Strings toolkit_library_folders() { return toolkit_folders({"lib64", "lib", "extras/CUPTI/lib64"}); }

std::optional<Path> find_nvcc() {
  const std::optional<Path> own = find_program(toolkit_root() / "bin/nvcc");
  return own ? own : find_program("nvcc");
}

std::optional<SharedLibrary> find_toolkit_library(const std::string& name) {
  const std::string file = fmt::format("lib{}.so.{}", name, CUDA_VERSION / 1000);
  // PyTorch brings copies of its own, and a process must not hold two.
  if (std::optional<SharedLibrary> present = SharedLibrary::loaded(file)) return present;
  Strings paths;
  for (const std::string& folder : toolkit_library_folders()) paths.push_back(Path(folder) / file);
  paths.push_back(file);
  return SharedLibrary::find(paths);
}

}  // namespace kgauge
