#include "device/cuda/driver.h"

#include <dlfcn.h>

#include <array>
#include <filesystem>

#include "base/shared_library.h"

namespace kgauge {
namespace {

std::string describe_with(const CudaDriver& api, CUresult result) {
  const char* name = nullptr;
  const char* text = nullptr;
  api.cuGetErrorName(result, &name);
  api.cuGetErrorString(result, &text);
  return name != nullptr && text != nullptr ? fmt::format("{} ({})", text, name)
                                            : fmt::format("CUDA error {}", static_cast<int>(result));
}

CudaDriver load_driver() {
  const auto library = SharedLibrary::find({"libcuda.so.1"});
  if (!library)
    fail({}, "libcuda.so.1 is not installed; on a machine with an NVIDIA GPU, install its driver (550 or newer)");
  CudaDriver api;
  KGAUGE_DRIVER_FUNCTIONS(KGAUGE_REQUIRE)
  if (const CUresult result = api.cuInit(0); result != CUDA_SUCCESS) {
    fail({}, "the NVIDIA driver does not start: {}; check nvidia-smi and CUDA_VISIBLE_DEVICES",
         describe_with(api, result));
  }
  return api;
}

}  // namespace

const CudaDriver& cuda() {
  static const CudaDriver api = load_driver();
  return api;
}

std::string cuda_driver_file() {
  Dl_info found{};
  std::error_code ignored;
  if (::dladdr(reinterpret_cast<void*>(cuda().cuInit), &found) == 0) return "";
  return std::filesystem::canonical(found.dli_fname, ignored).filename();
}

std::string describe_cuda_result(CUresult result) { return describe_with(cuda(), result); }

void check_cuda(CUresult result, const char* doing) {
  if (result == CUDA_SUCCESS) return;
  // The one for leaked tensor memory has no name before CUDA 12.8.
  constexpr auto kTensorMemoryLeak = static_cast<CUresult>(721);
  constexpr std::array kFaults{CUDA_ERROR_ILLEGAL_ADDRESS,
                               CUDA_ERROR_LAUNCH_TIMEOUT,
                               CUDA_ERROR_CONTEXT_IS_DESTROYED,
                               CUDA_ERROR_ASSERT,
                               CUDA_ERROR_HARDWARE_STACK_ERROR,
                               CUDA_ERROR_ILLEGAL_INSTRUCTION,
                               CUDA_ERROR_MISALIGNED_ADDRESS,
                               CUDA_ERROR_INVALID_ADDRESS_SPACE,
                               CUDA_ERROR_INVALID_PC,
                               CUDA_ERROR_LAUNCH_FAILED,
                               kTensorMemoryLeak};
  if (contains(kFaults, result)) {
    throw KernelFault(fmt::format("the kernel faulted: {}; --sanitize finds the line", describe_cuda_result(result)));
  }
  if (result == CUDA_ERROR_OUT_OF_MEMORY)
    fail_as(Cause::OutOfMemory, {}, "the device is out of memory; use a smaller shape, or free the GPU of other work");
  // ECC and NVLink errors, among others, lose the context too.
  fail_as(Cause::Driver, {}, "CUDA could not {}: {}; check the GPU with nvidia-smi", doing,
          describe_cuda_result(result));
}

int device_attribute(CUdevice device, CUdevice_attribute attribute) {
  int value = 0;
  check_cuda(cuda().cuDeviceGetAttribute(&value, attribute, device), "answer a query");
  return value;
}

}  // namespace kgauge
