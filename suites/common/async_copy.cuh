// Copies from global to shared memory that pass no register, so that any number can be in flight. Before Ampere they
// are plain copies.
#pragma once

template <int kBytes>
__device__ void start_copy(void* to, const void* from) {
  static_assert(kBytes == 4 || kBytes == 16);
#if __CUDA_ARCH__ >= 800
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(to));
  if constexpr (kBytes == 4) asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(address), "l"(from));
  if constexpr (kBytes == 16) asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from));
#else
  if constexpr (kBytes == 4) *static_cast<unsigned*>(to) = *static_cast<const unsigned*>(from);
  if constexpr (kBytes == 16) *static_cast<uint4*>(to) = *static_cast<const uint4*>(from);
#endif
}

// The copies that were started since the last call form a group.
__device__ inline void close_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;");
#endif
}

// Until all but the last kPending groups have arrived, for the whole block.
template <int kPending>
__device__ void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
#endif
  __syncthreads();
}
