// What the launchers of this folder need from a device: c = a a for a square matrix, and memory of their own.
#pragma once

constexpr int kSide = 160, kSize = kSide * kSide;

#if defined(__CUDACC__)
#define ANYWHERE __host__ __device__
#else
#define ANYWHERE
#endif

ANYWHERE inline float element_of_square(const float* a, int e) {
  float sum = 0;
  for (int t = 0; t < kSide; ++t) sum += a[e / kSide * kSide + t] * a[t * kSide + e % kSide];
  return sum;
}

#if defined(__CUDACC__)

__global__ void square_kernel(const float* a, float* c) {
  const int e = blockIdx.x * kSide + threadIdx.x;
  c[e] = element_of_square(a, e);
}
inline void square(const float* a, float* c, cudaStream_t stream = nullptr) {
  square_kernel<<<kSide, kSide, 0, stream>>>(a, c);
}
inline void copy(const float* from, float* to) { cudaMemcpy(to, from, kSize * sizeof(float), cudaMemcpyDefault); }

__device__ float kept_on_device[kSize];
inline float* kept() {
  void* address = nullptr;
  cudaGetSymbolAddress(&address, kept_on_device);
  return static_cast<float*>(address);
}

#else

inline void square(const float* a, float* c) {
  for (int e = 0; e < kSize; ++e) c[e] = element_of_square(a, e);
}
inline void copy(const float* from, float* to) { __builtin_memcpy(to, from, kSize * sizeof(float)); }

inline float* kept() {
  static float memory[kSize];
  return memory;
}

#endif
