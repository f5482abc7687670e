#include "device/cuda/occupancy.h"

#include <cmath>

#include "base/dtype.h"

namespace kgauge {

cudaOccDeviceProp occupancy_limits(CUdevice device) {
  const auto ask = [&](CUdevice_attribute attribute) { return device_attribute(device, attribute); };
  cudaOccDeviceProp limits;
  limits.computeMajor = ask(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  limits.computeMinor = ask(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  limits.maxThreadsPerBlock = ask(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  limits.maxThreadsPerMultiprocessor = ask(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  limits.regsPerBlock = ask(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
  limits.regsPerMultiprocessor = ask(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
  limits.warpSize = ask(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  limits.sharedMemPerBlock = ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
  limits.sharedMemPerMultiprocessor = ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
  limits.numSms = ask(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  limits.sharedMemPerBlockOptin = ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  limits.reservedSharedMemPerBlock = ask(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);
  return limits;
}

Resources with_occupancy(Resources kernel, const cudaOccDeviceProp& limits) {
  const auto shared_bytes = static_cast<size_t>(*kernel.shared_bytes);
  const auto threads = static_cast<int>(*kernel.block_threads);
  cudaOccFuncAttributes function;
  function.maxThreadsPerBlock = limits.maxThreadsPerBlock;
  function.numRegs = static_cast<int>(*kernel.registers);
  function.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  function.maxDynamicSharedSizeBytes = shared_bytes;
  function.numBlockBarriers = 1;
  const cudaOccDeviceState state;
  cudaOccResult found{};
  if (cudaOccMaxActiveBlocksPerMultiprocessor(&found, &limits, &function, &state, threads, shared_bytes) !=
          CUDA_OCC_SUCCESS ||
      found.activeBlocksPerMultiprocessor == 0)
    return kernel;
  const int each = found.activeBlocksPerMultiprocessor;
  kernel.blocks_per_unit = each;
  kernel.occupancy =
      static_cast<double>(each * round_up(threads, limits.warpSize)) / limits.maxThreadsPerMultiprocessor;
  kernel.occupancy_limit = (found.limitingFactors & OCC_LIMIT_WARPS) != 0           ? "warps"
                           : (found.limitingFactors & OCC_LIMIT_REGISTERS) != 0     ? "registers"
                           : (found.limitingFactors & OCC_LIMIT_SHARED_MEMORY) != 0 ? "shared-memory"
                                                                                    : "blocks";
  kernel.waves = static_cast<double>(*kernel.blocks) / (each * limits.numSms);
  kernel.tail = 1 - *kernel.waves / std::ceil(*kernel.waves);
  return kernel;
}

}  // namespace kgauge
