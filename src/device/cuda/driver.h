// The CUDA driver, loaded at run time.
#pragma once

#include <cuda.h>

#include <string>

// CUDA 12.8 maps this to a symbol that older drivers lack. The first one has the same parameters.
#ifdef cuEventElapsedTime
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* time_ms, CUevent start, CUevent end);
#endif

// Declares, or loads from `library`, a pointer to a function. The name is expanded first, as cuda.h maps many to
// versioned symbols.
#define KGAUGE_QUOTE(name) #name
#define KGAUGE_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
#define KGAUGE_REQUIRE(name) api.name = library->required<decltype(api.name)>(KGAUGE_QUOTE(name));

// clang-format off
#define KGAUGE_DRIVER_FUNCTIONS(X) \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuGetErrorString) \
  X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute) X(cuDeviceTotalMem) \
  X(cuDeviceGetPCIBusId) X(cuDevicePrimaryCtxRetain) X(cuCtxSetCurrent) X(cuCtxSynchronize) X(cuCtxGetApiVersion) \
  X(cuCtxGetLimit) X(cuCtxGetCacheConfig) X(cuCtxGetFlags) X(cuStreamGetAttribute) \
  X(cuCtxGetCurrent) X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) \
  X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventElapsedTime) \
  X(cuMemGetInfo) X(cuMemAlloc) X(cuMemFree) X(cuMemAllocHost) X(cuMemFreeHost) \
  X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpyDtoDAsync) X(cuMemsetD8Async) \
  X(cuModuleLoadDataEx) X(cuModuleUnload) X(cuModuleGetFunction) X(cuModuleGetGlobal) \
  X(cuModuleGetFunctionCount) X(cuModuleEnumerateFunctions) X(cuFuncGetName) \
  X(cuFuncGetParamInfo) X(cuFuncGetAttribute) X(cuFuncSetAttribute) X(cuLaunchKernel) \
  X(cuLaunchKernelEx) X(cuTensorMapEncodeTiled) X(cuOccupancyMaxActiveBlocksPerMultiprocessor)
// clang-format on

namespace kgauge {

struct CudaDriver {
  KGAUGE_DRIVER_FUNCTIONS(KGAUGE_DECLARE)
};

// Loads and initialises it on first use.
const CudaDriver& cuda();

// The library's own name, which holds the driver's full version.
std::string cuda_driver_file();

std::string describe_cuda_result(CUresult result);
// Throws KernelFault for a kernel's fault. Any error that it throws has a cause that ends the worker.
void check_cuda(CUresult result, const char* doing);
int device_attribute(CUdevice device, CUdevice_attribute attribute);

}  // namespace kgauge
