#include "device/cuda/nvrtc.h"

#include "base/handle.h"
#include "device/cuda/driver.h"
#include "device/cuda/toolkit.h"

namespace kgauge {
namespace {

// Declared here, since the package that holds nvrtc.h is a hundred megabytes. Each function gives 0 for success.
using NvrtcProgram = struct NvrtcProgramState*;
struct NvrtcApi {
  int (*nvrtcVersion)(int* major, int* minor);
  int (*nvrtcCreateProgram)(NvrtcProgram*, const char* text, const char* name, int, const char* const*,
                            const char* const*);
  int (*nvrtcDestroyProgram)(NvrtcProgram*);
  int (*nvrtcAddNameExpression)(NvrtcProgram, const char*);
  int (*nvrtcCompileProgram)(NvrtcProgram, int count, const char* const* options);
  int (*nvrtcGetProgramLogSize)(NvrtcProgram, size_t*);
  int (*nvrtcGetProgramLog)(NvrtcProgram, char*);
  int (*nvrtcGetCUBINSize)(NvrtcProgram, size_t*);
  int (*nvrtcGetCUBIN)(NvrtcProgram, char*);
  int (*nvrtcGetLoweredName)(NvrtcProgram, const char* expression, const char** symbol);
};

// clang-format off
#define KGAUGE_NVRTC_FUNCTIONS(X) \
  X(nvrtcVersion) X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcAddNameExpression) X(nvrtcCompileProgram) \
  X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN) X(nvrtcGetLoweredName)
// clang-format on

const NvrtcApi& nvrtc() {
  static const NvrtcApi loaded = [] {
    const auto library = find_toolkit_library("nvrtc");
    if (!library) fail({}, "there is no NVRTC that this driver can run; {}", how_to_install_cuda());
    NvrtcApi api{};
    KGAUGE_NVRTC_FUNCTIONS(KGAUGE_REQUIRE)
    // NVRTC opens this by its bare name, and pip's folders are not on the loader's path.
    int major = 0;
    int minor = 0;
    api.nvrtcVersion(&major, &minor);
    if (const std::optional<Path> file = toolkit_library_file("nvrtc"))
      SharedLibrary::find({file->parent_path() / fmt::format("libnvrtc-builtins.so.{}.{}", major, minor)});
    return api;
  }();
  return loaded;
}

constexpr std::pair kFirstVersionWithCache{12, 9};

std::pair<int, int> nvrtc_version() {
  std::pair<int, int> version;
  nvrtc().nvrtcVersion(&version.first, &version.second);
  return version;
}

template <typename GetSize, typename Get>
std::string program_text(NvrtcProgram program, GetSize get_size, Get get) {
  size_t size = 0;
  get_size(program, &size);
  std::string text(size, '\0');
  if (size > 0) get(program, text.data());
  return text;
}

}  // namespace

std::string nvrtc_identity() {
  if (const std::optional<Path> library = toolkit_library_file("nvrtc"))
    return fmt::format("{} {}", std::filesystem::canonical(*library).filename().string(),
                       std::filesystem::file_size(*library));
  return fmt::format("{}.{}", nvrtc_version().first, nvrtc_version().second);
}

NvrtcResult compile_with_nvrtc(const std::string& unit, const Strings& options, const Strings& names) {
  NvrtcProgram program = nullptr;
  if (nvrtc().nvrtcCreateProgram(&program, unit.c_str(), "unit.cu", 0, nullptr, nullptr) != 0) {
    fail({}, "NVRTC cannot create a program; free some memory");
  }
  const Handle<NvrtcProgram> owner(program, [](NvrtcProgram done) { nvrtc().nvrtcDestroyProgram(&done); });
  for (const std::string& name : names) nvrtc().nvrtcAddNameExpression(program, name.c_str());
  std::vector<const char*> pointers;
  for (const std::string& option : options) pointers.push_back(option.c_str());
  // For its own cache NVRTC calls cuInit, which can deadlock while another thread starts CUPTI and the context.
  if (nvrtc_version() >= kFirstVersionWithCache) pointers.push_back("--no-cache");

  NvrtcResult result;
  result.succeeded = nvrtc().nvrtcCompileProgram(program, static_cast<int>(pointers.size()), pointers.data()) == 0;
  result.log = program_text(program, nvrtc().nvrtcGetProgramLogSize, nvrtc().nvrtcGetProgramLog);
  std::erase(result.log, '\0');
  if (!result.succeeded) return result;
  result.cubin = program_text(program, nvrtc().nvrtcGetCUBINSize, nvrtc().nvrtcGetCUBIN);
  result.succeeded = !result.cubin.empty();  // a virtual architecture among the options gives none
  for (const std::string& name : names) {
    const char* symbol = nullptr;
    nvrtc().nvrtcGetLoweredName(program, name.c_str(), &symbol);
    result.symbols.emplace_back(symbol != nullptr ? symbol : name);
  }
  return result;
}

}  // namespace kgauge
