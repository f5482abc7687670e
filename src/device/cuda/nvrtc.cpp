#include "device/cuda/nvrtc.h"

#include <nvrtc.h>

#include "base/handle.h"
#include "device/cuda/driver.h"
#include "device/cuda/toolkit.h"

// clang-format off
#define KGAUGE_NVRTC_FUNCTIONS(X) \
  X(nvrtcVersion) X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcAddNameExpression) X(nvrtcCompileProgram) \
  X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN) X(nvrtcGetLoweredName)
// clang-format on

namespace kgauge {
namespace {

struct NvrtcApi {
  KGAUGE_NVRTC_FUNCTIONS(KGAUGE_DECLARE)
};

const NvrtcApi& nvrtc() {
  static const NvrtcApi loaded = [] {
    const auto library = find_toolkit_library("nvrtc");
    if (!library)
      fail({}, "NVRTC {} is not installed; install that CUDA toolkit, or point CUDA_HOME at it", CUDA_VERSION / 1000);
    NvrtcApi api;
    KGAUGE_NVRTC_FUNCTIONS(KGAUGE_REQUIRE)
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
std::string program_text(nvrtcProgram program, GetSize get_size, Get get) {
  size_t size = 0;
  get_size(program, &size);
  std::string text(size, '\0');
  if (size > 0) get(program, text.data());
  return text;
}

}  // namespace

std::string nvrtc_identity() {
  for (const std::string& folder : toolkit_library_folders()) {
    const Path library = Path(folder) / fmt::format("libnvrtc.so.{}", CUDA_VERSION / 1000);
    if (!is_file(library)) continue;
    return fmt::format("{} {}", std::filesystem::canonical(library).filename().string(),
                       std::filesystem::file_size(library));
  }
  return fmt::format("{}.{}", nvrtc_version().first, nvrtc_version().second);
}

NvrtcResult compile_with_nvrtc(const std::string& unit, const Strings& options, const Strings& names) {
  nvrtcProgram program = nullptr;
  if (nvrtc().nvrtcCreateProgram(&program, unit.c_str(), "unit.cu", 0, nullptr, nullptr) != NVRTC_SUCCESS) {
    fail({}, "NVRTC cannot create a program; free some memory");
  }
  const Handle<nvrtcProgram> owner(program, [](nvrtcProgram done) { nvrtc().nvrtcDestroyProgram(&done); });
  for (const std::string& name : names) nvrtc().nvrtcAddNameExpression(program, name.c_str());
  std::vector<const char*> pointers;
  for (const std::string& option : options) pointers.push_back(option.c_str());
  // For its own cache NVRTC calls cuInit, which can deadlock while another thread starts CUPTI and the context.
  if (nvrtc_version() >= kFirstVersionWithCache) pointers.push_back("--no-cache");

  NvrtcResult result;
  result.succeeded =
      nvrtc().nvrtcCompileProgram(program, static_cast<int>(pointers.size()), pointers.data()) == NVRTC_SUCCESS;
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
