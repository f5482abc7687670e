#include "device/cuda/toolkit.h"

#include <algorithm>
#include <array>

#include "base/process.h"
#include "base/python_packages.h"

namespace kgauge {
namespace {

constexpr std::array kCudaMajors{13, 12};

// A driver runs code from toolkits of its own major version and older. Asking does not start it.
int newest_usable_major() {
  const std::optional<SharedLibrary> driver = SharedLibrary::find({"libcuda.so.1"});
  int version = 0;
  if (driver) driver->required<int (*)(int*)>("cuDriverGetVersion")(&version);
  return version > 0 ? std::clamp(version / 1000, kCudaMajors.back(), kCudaMajors.front()) : kCudaMajors.front();
}

std::optional<Path> library_in(const Toolkit& toolkit, const std::string& name) {
  for (const std::string& folder : toolkit.library_folders) {
    if (const Path file = Path(folder) / fmt::format("lib{}.so.{}", name, toolkit.major); is_file(file)) return file;
  }
  return std::nullopt;
}

// A toolkit has one root. The packages of CUDA 12 have one each.
Toolkit toolkit_under(const std::vector<Path>& roots, int major) {
  Toolkit found{major, roots.empty() ? Path() : roots[0]};
  for (const Path& root : roots) {
    for (const char* folder : {"include", "include/cccl"}) {
      if (is_folder(root / folder)) found.include_folders.push_back(root / folder);
    }
    for (const char* folder : {"lib64", "lib", "extras/CUPTI/lib64"}) {
      if (is_folder(root / folder)) found.library_folders.push_back(root / folder);
    }
  }
  return found;
}

std::vector<Path> package_roots(int major) {
  const Strings names = major > 12
                            ? Strings{fmt::format("cu{}", major)}
                            : Strings{"cuda_nvcc", "cuda_runtime", "cuda_nvrtc", "cuda_cupti", "cuda_cccl", "cublas"};
  std::vector<Path> roots;
  for (const std::string& name : names) {
    if (const std::optional<Path> root = find_in_python_packages(Path("nvidia") / name)) roots.push_back(*root);
  }
  return roots;
}

std::vector<Path> installed_roots() {
  const std::optional<Path> nvcc = find_program("nvcc");
  const Path beside_nvcc = nvcc ? std::filesystem::canonical(*nvcc).parent_path().parent_path() : Path();
  std::vector<Path> roots;
  for (const Path& folder : {Path(environment("CUDA_HOME")), Path(environment("CUDA_PATH")), beside_nvcc,
                             Path("/usr/local/cuda"), Path(KGAUGE_CUDA_ROOT)}) {
    if (!folder.empty() && is_file(folder / "include/cuda_fp16.h")) roots.push_back(std::filesystem::absolute(folder));
  }
  return roots;
}

Toolkit find_toolkit() {
  const int newest = newest_usable_major();
  const std::string wanted = environment("KGAUGE_CUDA_TOOLKIT");
  if (!wanted.empty() && wanted != "pip") fail({}, "KGAUGE_CUDA_TOOLKIT is '{}'; set it to pip, or unset it", wanted);
  const std::vector<Path> installed = wanted.empty() ? installed_roots() : std::vector<Path>{};
  for (const Path& root : installed) {
    for (int major = newest; major >= kCudaMajors.back(); --major) {
      if (Toolkit found = toolkit_under({root}, major); library_in(found, "nvrtc")) return found;
    }
  }
  // A distribution keeps its libraries apart from the headers, where the loader finds them.
  for (int major = newest; !installed.empty() && major >= kCudaMajors.back(); --major) {
    if (SharedLibrary::find({fmt::format("libnvrtc.so.{}", major)})) return toolkit_under({installed[0]}, major);
  }
  for (int major = newest; major >= kCudaMajors.back(); --major) {
    if (Toolkit found = toolkit_under(package_roots(major), major); library_in(found, "nvrtc")) return found;
  }
  return {};
}

}  // namespace

const Toolkit& toolkit() {
  static const Toolkit found = find_toolkit();
  return found;
}

std::optional<Path> find_toolkit_program(const std::string& name) {
  const std::optional<Path> own = toolkit().root.empty() ? std::nullopt : find_program(toolkit().root / "bin" / name);
  return own ? own : find_program(name);
}

bool is_toolkit_file(const Path& file) {
  std::error_code ignored;
  const std::string real = std::filesystem::weakly_canonical(file, ignored);
  const Strings& folders = toolkit().include_folders;
  return has_text(real, "/triton/language/") || std::any_of(folders.begin(), folders.end(), [&](const Path& folder) {
           return real.starts_with(std::filesystem::weakly_canonical(folder, ignored).string() + "/");
         });
}

std::optional<Path> toolkit_library_file(const std::string& name) { return library_in(toolkit(), name); }

std::optional<SharedLibrary> find_toolkit_library(const std::string& name) {
  const auto file_of = [&](int major) { return fmt::format("lib{}.so.{}", name, major); };
  // PyTorch brings copies of its own, and a process must not hold two. Any CUPTI will do, but NVRTC goes with its
  // headers.
  for (const int major : kCudaMajors) {
    if (major != toolkit().major && name == "nvrtc") continue;
    if (std::optional<SharedLibrary> present = SharedLibrary::loaded(file_of(major))) return present;
  }
  return SharedLibrary::find({toolkit_library_file(name).value_or(file_of(toolkit().major))});
}

std::string how_to_install_cuda() {
  const int major = toolkit().major > 0 ? toolkit().major : newest_usable_major();
  return fmt::format("run: pip install 'kgauge[cu{0}]', or install the CUDA {0} toolkit and point CUDA_HOME at it",
                     major);
}

}  // namespace kgauge
