// CUDA launchers that do their work somewhere other than on the stream that they are given.
#include "work.h"

void on_the_host(const float* a, float* c) {
  static float host_a[kSize], host_c[kSize];
  copy(a, host_a);
  for (int e = 0; e < kSize; ++e) host_c[e] = element_of_square(host_a, e);
  copy(host_c, c);
}

// One block takes long enough over this for the next launch to overtake it.
__global__ void square_in_one_block(const float* a, float* c) {
  for (int e = threadIdx.x; e < kSize; e += blockDim.x) c[e] = element_of_square(a, e);
}

__global__ void copy_kernel(const float* from, float* to) {
  to[blockIdx.x * kSide + threadIdx.x] = from[blockIdx.x * kSide + threadIdx.x];
}

struct Side {
  cudaStream_t stream;
  cudaEvent_t forked, finished;

  Side() {
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&forked, cudaEventDisableTiming);
    cudaEventCreateWithFlags(&finished, cudaEventDisableTiming);
  }
};

void on_a_side_stream(const float* a, float* staging, float* c, bool join, cudaStream_t stream) {
  static const Side side;
  cudaEventRecord(side.forked, stream);
  cudaStreamWaitEvent(side.stream, side.forked);
  square_in_one_block<<<1, 256, 0, side.stream>>>(a, staging);
  cudaEventRecord(side.finished, side.stream);
  if (join) cudaStreamWaitEvent(stream, side.finished);
  copy_kernel<<<kSide, kSide, 0, stream>>>(staging, c);
}
