// Keeps DRAM busy while blocks start, reduce and end.
#pragma once

// For kernels in which block i reads the `block_bytes` from i * block_bytes on. It asks the L2 cache for what a later
// block will read. Blocks that do more before they store need to reach further, and the shortest do best to start
// their own loads first.
template <int kAheadMiB>
__device__ void prefetch_ahead(const void* data, int block_bytes) {
  constexpr int kLineBytes = 128;
  const int own = threadIdx.x * kLineBytes;
  const long at = static_cast<long>(blockIdx.x) * block_bytes + (kAheadMiB << 20) + own;
  // The last block's part may not be whole.
  if (own < block_bytes && at < static_cast<long>(gridDim.x - 1) * block_bytes)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(static_cast<const char*>(data) + at));
}
