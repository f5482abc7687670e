// The kernels that the CUDA backend itself needs.

__device__ unsigned long long now_ns() {
  unsigned long long time_ns;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time_ns));
  return time_ns;
}

// Keeps the stream waiting until the host has enqueued a run of launches, so that they then follow one another with
// no gap. It gives up in the end, because a launcher that synchronises would otherwise wait for ever.
// `tickets` are the last that may pass, and the last that gave up.
extern "C" __global__ void hold(volatile unsigned* tickets, unsigned ticket, unsigned long long limit_ns) {
  for (const unsigned long long start_ns = now_ns(); tickets[0] < ticket;) {
    if (now_ns() - start_ns < limit_ns) continue;
    tickets[1] = ticket;
    __threadfence_system();
    return;
  }
}

// Finds the longest time for which this thread does not run.
extern "C" __global__ void watch(unsigned long long* longest_ns, unsigned long long length_ns) {
  unsigned long long longest = 0;
  for (unsigned long long start_ns = now_ns(), last_ns = start_ns; last_ns - start_ns < length_ns;) {
    const unsigned long long time_ns = now_ns();
    longest = max(longest, time_ns - last_ns);
    last_ns = time_ns;
  }
  *longest_ns = longest;
}

extern "C" __global__ void poison_shared(unsigned word, int words) {
  extern __shared__ unsigned shared[];
  for (int i = threadIdx.x; i < words; i += blockDim.x) static_cast<volatile unsigned*>(shared)[i] = word;
}

struct LateCopy {
  const unsigned char* from;
  unsigned char* to;
  long long size_bytes;
};

// Lets the next kernel start at once, if that was launched as a dependent, and writes its inputs only after a delay.
extern "C" __global__ void produce_late(const LateCopy* copies, int count, unsigned long long delay_ns) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
  for (const unsigned long long start_ns = now_ns(); now_ns() - start_ns < delay_ns;) {
  }
  const long long lane = blockIdx.x * blockDim.x + threadIdx.x, lanes = gridDim.x * blockDim.x;
  for (int c = 0; c < count; ++c) {
    const LateCopy copy = copies[c];
    const long long whole = copy.size_bytes / sizeof(uint4);
    for (long long i = lane; i < whole; i += lanes)
      reinterpret_cast<uint4*>(copy.to)[i] = reinterpret_cast<const uint4*>(copy.from)[i];
    const long long rest = whole * sizeof(uint4) + lane;
    if (rest < copy.size_bytes) copy.to[rest] = copy.from[rest];
  }
}

// Lines that were loaded with `evict_last` give way only to others of that priority. So a buffer is loaded that way, a
// line for each thread, and then its lines are made ordinary again.
extern "C" __global__ void claim_lines(char* data, long long lines) {
#if __CUDA_ARCH__ >= 800
  const long long i = blockIdx.x * static_cast<long long>(blockDim.x) + threadIdx.x;
  if (i >= lines) return;
  unsigned long long policy;
  unsigned word;
  asm("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(policy));
  asm volatile("ld.global.L2::cache_hint.u32 %0, [%1], %2;" : "=r"(word) : "l"(data + 128 * i), "l"(policy) : "memory");
  // The assembler drops a load whose value is not used.
  if (word == 0x9E3779B9) data[128 * i] = 0;
#endif
}

extern "C" __global__ void release_lines(const char* data, long long lines) {
#if __CUDA_ARCH__ >= 800
  const long long i = blockIdx.x * static_cast<long long>(blockDim.x) + threadIdx.x;
  if (i < lines) asm volatile("applypriority.global.L2::evict_normal [%0], 128;" ::"l"(data + 128 * i) : "memory");
#endif
}

// Streams a buffer through the cache. Half of the lines are left dirty, as a stream of kernels leaves them: with
// all dirty the next kernel reads slow, and with all clean it reads fast.
extern "C" __global__ void evict(uint4* data, long long half) {
  const long long i = blockIdx.x * static_cast<long long>(blockDim.x) + threadIdx.x;
  if (i < half) data[half + i] = data[i];
}

constexpr int kTile = 128, kDepth = 8, kSide = 16, kEach = kTile / kSide;

// An fp64 matrix product in which each of 16 by 16 threads keeps 8 by 8 results.
extern "C" __global__ void __launch_bounds__(kSide* kSide)
    multiply(const double* a, const double* b, double* c, int m, int n, int k, int accumulate) {
  __shared__ double a_tile[kDepth][kTile + 2], b_tile[kDepth][kTile];
  const int across = (n + kTile - 1) / kTile, down = (m + kTile - 1) / kTile;
  const long long problem = blockIdx.x / (across * down);
  const int top = blockIdx.x / across % down * kTile, left = blockIdx.x % across * kTile;
  const int x = threadIdx.x % kSide, y = threadIdx.x / kSide;
  a += problem * m * k;
  b += problem * k * n;
  c += problem * m * n;

  // The next tiles are fetched into registers while the present ones are used.
  constexpr int kFetches = kTile * kDepth / (kSide * kSide);
  double a_next[kFetches], b_next[kFetches];
  const auto fetch = [&](int first) {
    for (int f = 0; f < kFetches; ++f) {
      const int t = f * kSide * kSide + threadIdx.x;
      const int row = top + t / kDepth, a_k = first + t % kDepth, b_k = first + t / kTile, column = left + t % kTile;
      a_next[f] = row < m && a_k < k ? a[static_cast<long long>(row) * k + a_k] : 0;
      b_next[f] = b_k < k && column < n ? b[static_cast<long long>(b_k) * n + column] : 0;
    }
  };

  double sums[kEach][kEach] = {};
  fetch(0);
  for (int first = 0; first < k; first += kDepth) {
    for (int f = 0; f < kFetches; ++f) {
      const int t = f * kSide * kSide + threadIdx.x;
      a_tile[t % kDepth][t / kDepth] = a_next[f];
      b_tile[t / kTile][t % kTile] = b_next[f];
    }
    __syncthreads();
    fetch(first + kDepth);
#pragma unroll 1
    for (int d = 0; d < kDepth; ++d) {
      for (int i = 0; i < kEach; ++i) {
        for (int j = 0; j < kEach; ++j)
          sums[i][j] = fma(a_tile[d][y + i * kSide], b_tile[d][x + j * kSide], sums[i][j]);
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < kEach; ++i) {
#pragma unroll
    for (int j = 0; j < kEach; ++j) {
      const int row = top + y + i * kSide, column = left + x + j * kSide;
      double* result = c + static_cast<long long>(row) * n + column;
      if (row < m && column < n) *result = accumulate != 0 ? *result + sums[i][j] : sums[i][j];
    }
  }
}
