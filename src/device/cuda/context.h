// An open CUDA device: the context, the one stream that kgauge uses, and its own kernels.
#pragma once

#include <map>

#include "base/handle.h"
#include "device/cuda/driver.h"
#include "device/cuda/pacer.h"

namespace kgauge {

// A module in the current context.
class CudaImage {
 public:
  explicit CudaImage(const std::string& image);
  [[nodiscard]] CUmodule get() const { return module_.get(); }
  CUfunction function(const std::string& name);

 private:
  Handle<CUmodule> module_;
  std::map<std::string, CUfunction> functions_;
};

class CudaContext {
 public:
  // `context` must be current, and `support` is the cubin of kernels/support.cu.
  CudaContext(CUdevice device, CUcontext context, const std::string& support);

  [[nodiscard]] CUdevice device() const { return device_; }
  [[nodiscard]] CUcontext get() const { return context_; }
  [[nodiscard]] CUstream stream() const { return stream_.get(); }
  CudaImage& support() { return support_; }

  // Waits for every stream, the user's included.
  static void synchronize() { check_cuda(cuda().cuCtxSynchronize(), "wait for the GPU"); }
  void read(CUdeviceptr from, void* to, size_t size_bytes) const;
  void launch(CUfunction function, int64_t blocks, int threads, std::initializer_list<const void*> arguments,
              int shared_bytes = 0) const;

  // Those of the context and of the stream that bear on a later kernel's time, and which context is current.
  [[nodiscard]] std::string settings() const;

  // Where the timers put their holds and events: with the work that they time. On another stream, they make each
  // launch on the default stream over 1 µs longer in a process that CUPTI has traced.
  [[nodiscard]] CUstream timed_stream() const { return times_default_stream_ ? nullptr : stream(); }
  void time_default_stream(bool wanted) { times_default_stream_ = wanted; }

  // Launches that are enqueued between these two run back to back, with no wait for the host.
  void hold_stream(CUstream held, double limit_s);
  void release_stream();
  Pacer::Stream paced_stream();

  // Whether the GPU is taken away from a kernel that spins, as it is for another process's time slice.
  bool is_time_sliced();

 private:
  // In host memory that the GPU can see. The first two are as `hold` has them.
  struct Flags {
    unsigned released, gave_up;
    unsigned long long longest_absence_ns;
  };
  volatile Flags& flags();
  static void launch_on(CUstream stream, CUfunction function, int64_t blocks, int threads,
                        std::initializer_list<const void*> arguments, int shared_bytes = 0);

  CUdevice device_;
  CUcontext context_;
  Handle<CUstream> stream_;
  CudaImage support_;
  Handle<void*> flags_;
  unsigned ticket_ = 0;
  bool times_default_stream_ = false;
};

}  // namespace kgauge
