// An open OpenCL device: what its buffers, programs and timer share.
#pragma once

#include <vector>

#include "base/handle.h"
#include "device/device.h"
#include "device/opencl/api.h"

namespace kgauge {

using ClHandle = Handle<cl::Object>;

struct ClEvent {
  ClHandle event;
  std::string_view entry;
};

struct ClContext {
  cl::Object device = nullptr;
  std::string identity;  // the device and its driver, for cache keys
  ClHandle context, queue;
  // While a sample is being taken, each launch leaves its event here.
  std::vector<ClEvent>* events = nullptr;
};

class ClBuffer : public Buffer {
 public:
  ClBuffer(cl::Object memory, int64_t size_bytes)
      : memory_(memory, cl::api().clReleaseMemObject), size_bytes_(size_bytes) {}
  [[nodiscard]] uintptr_t address() const override { return 0; }
  static cl::Object of(const Span& span) { return static_cast<ClBuffer*>(span.buffer)->memory_.get(); }
  static bool is_whole(const Span& span) { return span.size_bytes == static_cast<ClBuffer*>(span.buffer)->size_bytes_; }

 private:
  ClHandle memory_;
  int64_t size_bytes_;
};

}  // namespace kgauge
