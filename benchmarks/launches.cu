// Launches that a trace of single kernels gets wrong. With -DYARDSTICK it is a program that times them back to back by
// events, with none of kgauge's code.
#include <cooperative_groups.h>

#include <chrono>
#include <cstdio>

enum Way { kPlain, kDependent, kFullGrid, kGridBarriers, kLoopInGraph, kWays };

__device__ void wait_ns(long length_ns) {
  long start_ns, now_ns;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start_ns));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now_ns));
  } while (now_ns - start_ns < length_ns);
}

__global__ void waits(long length_ns) {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
  wait_ns(length_ns);
}

__global__ void meets(int barriers) {
  for (int i = 0; i < barriers; ++i) cooperative_groups::this_grid().sync();
}

__device__ int passes;
__global__ void loop_body(cudaGraphConditionalHandle again) {
  wait_ns(20480);
  cudaGraphSetConditional(again, ++passes % 5);
}

static cudaGraphExec_t make_loop() {
  cudaGraph_t graph;
  cudaGraphCreate(&graph, 0);
  cudaGraphNodeParams loop{cudaGraphNodeTypeConditional};
  cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1, cudaGraphCondAssignDefault);
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  cudaGraphNode_t node;
  cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop);
  void* arguments[] = {&loop.conditional.handle};
  const cudaKernelNodeParams body{reinterpret_cast<void*>(loop_body), 1, 1, 0, arguments};
  cudaGraphAddKernelNode(&node, loop.conditional.phGraph_out[0], nullptr, 0, &body);
  cudaGraphExec_t ready;
  cudaGraphInstantiate(&ready, graph);
  return ready;
}

void unusual(int way, int units, cudaStream_t stream) {
  if (way == kLoopInGraph) {
    static const cudaGraphExec_t loop = make_loop();
    cudaGraphLaunch(loop, stream);
    return;
  }
  cudaLaunchAttribute attribute{way == kDependent ? cudaLaunchAttributeProgrammaticStreamSerialization
                                                  : cudaLaunchAttributeCooperative};
  // The two attributes keep their switch in one place.
  attribute.val.cooperative = way == kDependent || way == kGridBarriers;
  const cudaLaunchConfig_t config{(way >= kFullGrid ? 8 : 1) * units, 256, 0, stream, &attribute, 1};
  way == kGridBarriers ? cudaLaunchKernelEx(&config, meets, 20) : cudaLaunchKernelEx(&config, waits, 51200L);
}

// The host spends `pause_us` after each launch.
void chain(int launches, int pause_us, cudaStream_t stream) {
  for (int i = 0; i < launches; ++i) {
    waits<<<1, 1, 0, stream>>>(0);
    const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(pause_us);
    while (std::chrono::steady_clock::now() < end) {
    }
  }
}

#ifdef YARDSTICK
int main() {
  constexpr int kCalls = 200;
  int units = 0;
  cudaDeviceGetAttribute(&units, cudaDevAttrMultiProcessorCount, 0);
  cudaStream_t stream;
  cudaEvent_t start, stop;
  cudaStreamCreate(&stream);
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  for (int way = 0; way < kWays; ++way) {
    for (int call = -kCalls; call < kCalls; ++call) {
      if (call == 0) cudaEventRecord(start, stream);
      unusual(way, units, stream);
    }
    cudaEventRecord(stop, stream);
    cudaEventSynchronize(stop);
    float time_ms = 0;
    cudaEventElapsedTime(&time_ms, start, stop);
    std::printf("%.3f\n", time_ms * 1000 / kCalls);
  }
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
#endif
