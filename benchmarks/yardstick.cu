// Times the built-in f32 ReLU with none of kgauge's code: a graph of launches that go round 2 GiB of buffers, between
// two events. Prints a side and the microseconds of one launch for each side on the command line.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "../suites/relu/relu.cu"

static void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
  std::exit(1);
}

// Values of both signs with busy bits, as real data has.
__global__ void scatter(float* data, long count) {
  for (long i = blockIdx.x * 256L + threadIdx.x; i < count; i += gridDim.x * 256L)
    data[i] = static_cast<int>(i * i * 0x9E3779B97F4A7C15UL >> 32) * 0x1p-30f;
}

static double replay_us(float* memory, long total, long count, cudaStream_t stream) {
  constexpr int kLaunches = 256, kReplays = 21;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int launch = 0; launch < kLaunches; ++launch) {
    float* x = memory + launch * count % (total / 2);
    relu<float><<<(count + 2047) / 2048, 512, 0, stream>>>(x, x + total / 2, count);
  }
  cudaGraph_t graph;
  cudaGraphExec_t replay;
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&replay, graph));
  cudaEvent_t start, stop;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  std::vector<float> times_ms(kReplays);
  for (float& time_ms : times_ms) {
    check(cudaGraphLaunch(replay, stream));  // keeps the GPU busy while the timed one is enqueued
    check(cudaEventRecord(start, stream));
    check(cudaGraphLaunch(replay, stream));
    check(cudaEventRecord(stop, stream));
    check(cudaEventSynchronize(stop));
    check(cudaEventElapsedTime(&time_ms, start, stop));
  }
  std::sort(times_ms.begin(), times_ms.end());
  return times_ms[kReplays / 2] * 1000.0 / kLaunches;
}

int main(int argc, char** argv) {
  constexpr long kTotal = (2L << 30) / sizeof(float);
  float* memory;
  cudaStream_t stream;
  check(cudaMalloc(&memory, kTotal * sizeof(float)));
  check(cudaStreamCreate(&stream));
  scatter<<<1024, 256, 0, stream>>>(memory, kTotal);
  for (int i = 1; i < argc; ++i) {
    const long side = std::atol(argv[i]);
    std::printf("%ld %.4f\n", side, replay_us(memory, kTotal, side * side, stream));
  }
}
