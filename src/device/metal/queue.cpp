#include "device/metal/queue.h"

#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace kgauge {
namespace {

// A command buffer that grows without end would hold its encoder's memory, and never start.
constexpr int kMostUnsubmitted = 16384;

}  // namespace

MetalBuffer::MetalBuffer(MTL::Device& device, int64_t size_bytes) {
  const Pool pool;
  // Hazards are tracked, which is what orders one encoder's work after another's.
  if (static_cast<NS::UInteger>(size_bytes) <= device.maxBufferLength())
    buffer_ = NS::TransferPtr(device.newBuffer(size_bytes, MTL::ResourceStorageModeShared));
  if (!buffer_) fail({}, "Metal cannot allocate {}; use a smaller shape", human_bytes(static_cast<double>(size_bytes)));
  address_ = reinterpret_cast<uintptr_t>(buffer_->contents());
}

MetalQueue::MetalQueue(MTL::Device& device) {
  const Pool pool;
  queue_ = NS::TransferPtr(device.newCommandQueue());
  if (!queue_) fail({}, "Metal cannot make a command queue; close other programs that use the GPU");
}

MTL::CommandBuffer* MetalQueue::open_buffer() {
  if (!open_) open_ = NS::RetainPtr(queue_->commandBuffer());
  if (!open_) fail({}, "Metal cannot make a command buffer; close other programs that use the GPU");
  return open_.get();
}

void MetalQueue::end_encoding() {
  if (compute_) compute_->endEncoding();
  if (blit_) blit_->endEncoding();
  compute_.reset();
  blit_.reset();
}

MTL::ComputeCommandEncoder* MetalQueue::dispatch_encoder(bool counted) {
  const Pool pool;
  if (recording_ != nullptr) {
    ++recording_->counts.kernels;
    recording_->counts.uncounted |= !counted;
  } else if (++unsubmitted_ > kMostUnsubmitted) {
    submit();
  }
  if (!compute_) {
    end_encoding();
    // Its dispatches are serial: each sees what the one before wrote.
    compute_ = NS::RetainPtr(open_buffer()->computeCommandEncoder());
    if (!compute_) fail({}, "Metal cannot make an encoder; close other programs that use the GPU");
  }
  return compute_.get();
}

MTL::BlitCommandEncoder* MetalQueue::blit_encoder() {
  const Pool pool;
  if (!blit_) {
    end_encoding();
    blit_ = NS::RetainPtr(open_buffer()->blitCommandEncoder());
    if (!blit_) fail({}, "Metal cannot make an encoder; close other programs that use the GPU");
  }
  return blit_.get();
}

void MetalQueue::wait() {
  if (!running_) return;
  const Ref<MTL::CommandBuffer> done = std::exchange(running_, {});
  done->waitUntilCompleted();
  if (done->status() == MTL::CommandBufferStatusCompleted) return;
  const NS::Error* error = done->error();
  const auto code = static_cast<MTL::CommandBufferError>(error != nullptr ? error->code() : 0);
  if (code == MTL::CommandBufferErrorOutOfMemory)
    fail({}, "the GPU is out of memory; use a smaller shape, or close other programs that use it");
  // For the sake of the display it does so under the code of an internal error, which only its text tells apart.
  if (code == MTL::CommandBufferErrorTimeout || has_text(text_of(error), "ImpactingInteractivity"))
    fail_as(Cause::Timeout, {},
            "the watchdog of macOS ended the kernel: {}; look for an endless loop, or use a smaller shape",
            text_of(error));
  throw KernelFault(
      fmt::format("the kernel faulted: {}; run it with MTL_SHADER_VALIDATION=1 to find the line", text_of(error)));
}

void MetalQueue::submit() {
  if (!open_) return;
  const Pool pool;
  end_encoding();
  unsubmitted_ = 0;
  Ref<MTL::CommandBuffer> next = std::exchange(open_, {});
  wait();
  next->commit();
  if (recording_ != nullptr) recording_->buffers.push_back(next);
  running_ = std::move(next);
}

void MetalQueue::finish() {
  submit();
  const Pool pool;
  wait();
}

void MetalQueue::abandon() {
  const Pool pool;
  recording_ = nullptr;
  end_encoding();
  open_.reset();
  if (running_) running_->waitUntilCompleted();
  running_.reset();
}

}  // namespace kgauge
