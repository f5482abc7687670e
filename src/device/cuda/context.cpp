#include "device/cuda/context.h"

#include <array>

#include "base/clock.h"
#include "base/error.h"

namespace kgauge {
namespace {

// A later kernel may get the handle of an unloaded one, and CUPTI then calls it by the old name.
void unload_if_memory_is_short(CUmodule module) {
  size_t free_bytes = 0;
  size_t all_bytes = 0;
  cuda().cuMemGetInfo(&free_bytes, &all_bytes);
  if (free_bytes < all_bytes / 2) cuda().cuModuleUnload(module);
}

}  // namespace

CudaImage::CudaImage(const std::string& image) {
  std::array<char, 4096> log{};
  std::array<CUjit_option, 2> options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
  CUmodule module = nullptr;
  const CUresult result =
      cuda().cuModuleLoadDataEx(&module, image.c_str(), options.size(), options.data(), values.data());
  if (result != CUDA_SUCCESS) {
    CudaContext::synchronize();
    fail_as(Cause::Build, {},
            "the driver refuses the code: {}; build it for this GPU, with a toolkit no newer than the driver\n{}",
            describe_cuda_result(result), log.data());
  }
  module_ = {module, unload_if_memory_is_short};
}

CUfunction CudaImage::function(const std::string& name) {
  CUfunction& function = functions_[name];
  if (function == nullptr) check_cuda(cuda().cuModuleGetFunction(&function, get(), name.c_str()), "find a kernel");
  return function;
}

CudaContext::CudaContext(CUdevice device, CUcontext context, const std::string& support)
    : device_(device), context_(context), support_(support) {
  // A blocking stream keeps order with the default stream, which most launchers use.
  CUstream stream = nullptr;
  check_cuda(cuda().cuStreamCreate(&stream, CU_STREAM_DEFAULT), "create a stream");
  stream_ = {stream, cuda().cuStreamDestroy};
}

void CudaContext::read(CUdeviceptr from, void* to, size_t size_bytes) const {
  check_cuda(cuda().cuMemcpyDtoHAsync(to, from, size_bytes, stream()), "copy to the host");
  check_cuda(cuda().cuStreamSynchronize(stream()), "copy to the host");
}

void CudaContext::launch(CUfunction function, int64_t blocks, int threads, std::initializer_list<const void*> arguments,
                         int shared_bytes) const {
  launch_on(stream(), function, blocks, threads, arguments, shared_bytes);
}

void CudaContext::launch_on(CUstream stream, CUfunction function, int64_t blocks, int threads,
                            std::initializer_list<const void*> arguments, int shared_bytes) {
  check_cuda(cuda().cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, shared_bytes, stream,
                                   const_cast<void**>(arguments.begin()), nullptr),
             "launch one of kgauge's kernels");
}

std::string CudaContext::settings() const {
  CUcontext current = nullptr;
  CUfunc_cache cache = CU_FUNC_CACHE_PREFER_NONE;
  unsigned flags = 0;
  CUstreamAttrValue policy{};
  cuda().cuCtxGetCurrent(&current);
  cuda().cuCtxGetCacheConfig(&cache);
  cuda().cuCtxGetFlags(&flags);
  cuda().cuStreamGetAttribute(stream(), CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW, &policy);
  std::string text = fmt::format("{} {} {} {}", current == context_, static_cast<int>(cache), flags,
                                 policy.accessPolicyWindow.num_bytes);
  // The driver itself raises the size of the stack, for any kernel that needs more.
  for (const CUlimit limit : {CU_LIMIT_PRINTF_FIFO_SIZE, CU_LIMIT_MALLOC_HEAP_SIZE, CU_LIMIT_MAX_L2_FETCH_GRANULARITY,
                              CU_LIMIT_PERSISTING_L2_CACHE_SIZE}) {
    size_t value = 0;
    cuda().cuCtxGetLimit(&value, limit);
    text += fmt::format(" {}", value);
  }
  return text;
}

volatile CudaContext::Flags& CudaContext::flags() {
  if (!flags_) {
    void* memory = nullptr;
    check_cuda(cuda().cuMemAllocHost(&memory, sizeof(Flags)), "allocate host memory");
    flags_ = {new (memory) Flags{}, cuda().cuMemFreeHost};
  }
  return *static_cast<Flags*>(flags_.get());
}

void CudaContext::hold_stream(CUstream held, double limit_s) {
  const auto limit_ns = static_cast<unsigned long long>(limit_s * 1e9);
  const volatile unsigned* tickets = &flags().released;
  ++ticket_;
  launch_on(held, support_.function("hold"), 1, 1, {&tickets, &ticket_, &limit_ns});
}

void CudaContext::release_stream() { flags().released = ticket_; }

Pacer::Stream CudaContext::paced_stream() {
  return {.hold = [this](double limit_s) { hold_stream(timed_stream(), limit_s); },
          .release = [this] { release_stream(); },
          .gave_up = [this] { return flags().gave_up == ticket_; },
          .now_s = now_s};
}

bool CudaContext::is_time_sliced() {
  // A slice lasts about 2 ms. A change of clock stops the units for far less than the least absence.
  constexpr unsigned long long kWatchNs = 3'000'000, kLeastAbsenceNs = 200'000;
  constexpr int kWatches = 2;
  volatile unsigned long long* longest_ns = &flags().longest_absence_ns;
  for (int watch = 0; watch < kWatches; ++watch) {
    launch(support_.function("watch"), 1, 1, {&longest_ns, &kWatchNs});
    synchronize();
    if (*longest_ns < kLeastAbsenceNs) return false;
  }
  return true;
}

}  // namespace kgauge
