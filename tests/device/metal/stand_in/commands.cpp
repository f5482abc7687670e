// Buffers, queues, command buffers and encoders. Work runs as late as Metal allows, so a missing wait gives stale data.
#include <cstring>
#include <deque>

#include "base/clock.h"
#include "device/backend.h"
#include "device/metal/stand_in/objects.h"

namespace stand_in {
namespace {

constexpr Word kSlots = 31, kMostInlineBytes = 4096, kMostUncompleted = 64;
enum Status : Word { kNotEnqueued = 0, kCommitted = 2, kCompleted = 4, kFailed = 5 };

struct Buffer : Object {
  explicit Buffer(Word size) : Object("MTLBuffer"), block(kgauge::host_device(), static_cast<int64_t>(size)) {}
  Word receive(const Message& m) override { return m == "contents" ? block.address() : kNotUnderstood; }
  [[nodiscard]] char* at(Word offset, Word length) const {
    require(offset + length <= static_cast<Word>(block.size_bytes), "a range must lie within its buffer");
    return block.pointer<char>() + offset;
  }
  kgauge::Block block;
};

struct CommandBuffer;

struct Queue : Object {
  explicit Queue(Object& its_device) : Object("MTLCommandQueue"), device(&its_device) {}
  Word receive(const Message& m) override;
  Held<Object> device;
  std::deque<Held<CommandBuffer>> committed;
  Word uncompleted = 0;
};

struct CommandBuffer : Object {
  explicit CommandBuffer(Queue& its_queue) : Object("MTLCommandBuffer"), queue(&its_queue) {
    require(++queue->uncompleted <= kMostUncompleted, "a queue blocks for good at 64 uncompleted command buffers");
  }
  ~CommandBuffer() override { queue->uncompleted -= status == kNotEnqueued ? 1 : 0; }
  Word receive(const Message& m) override;

  double receive_real(const Message& m) override {
    if (m != "GPUStartTime" && m != "GPUEndTime") return Object::receive_real(m);
    return m == "GPUStartTime" ? start_s : end_s;
  }

  void run() {
    static int runs = 0;
    const bool untimed = has_quirk("no_times") || (has_quirk("some_times") && ++runs % 3 == 0);
    const bool fails = dispatches && (has_quirk("page_fault") || has_quirk("out_of_memory") || has_quirk("watchdog"));
    const double before_s = kgauge::now_s();
    for (const std::function<void()>& command : fails ? decltype(commands){} : commands) command();
    commands.clear();
    // A microsecond more, as no real command buffer is quicker than that.
    if (!untimed) start_s = before_s, end_s = kgauge::now_s() + 1e-6;
    status = fails ? kFailed : kCompleted;
    --queue->uncompleted;
  }

  Held<Queue> queue;
  std::vector<std::function<void()>> commands;
  Status status = kNotEnqueued;
  bool encoding = false, dispatches = false;
  double start_s = 0, end_s = 0;
};

struct Encoder : Object {
  Encoder(const char* kind, CommandBuffer& its_owner) : Object(kind), owner(&its_owner) {
    require(owner->status == kNotEnqueued, "a command buffer takes no encoder once it is committed");
    require(!std::exchange(owner->encoding, true), "a command buffer has one encoder at a time");
  }
  ~Encoder() override { require(ended, "an encoder was released without endEncoding"); }

  Word receive(const Message& m) final {
    require(!ended, "an encoder was used after endEncoding");
    if (m == "device") return word_of(owner->queue->device.get());
    if (m != "endEncoding") return encode(m) ? 0 : kNotUnderstood;
    ended = true;
    owner->encoding = false;
    return 0;
  }
  virtual bool encode(const Message& m) = 0;

  Held<CommandBuffer> owner;
  bool ended = false;
};

struct BlitEncoder : Encoder {
  explicit BlitEncoder(CommandBuffer& its_owner) : Encoder("MTLBlitCommandEncoder", its_owner) {}

  bool encode(const Message& m) override {
    if (m == "fillBuffer:range:value:") {
      const Held<Buffer> buffer = &m.object<Buffer>(0);
      require(m.args[2] > 0 && (m.args[1] | m.args[2]) % 4 == 0, "on macOS, a fill's range must be multiples of 4");
      owner->commands.emplace_back([buffer, to = buffer->at(m.args[1], m.args[2]), args = m.args] {
        std::memset(to, static_cast<uint8_t>(args[3]), args[2]);
      });
      return true;
    }
    if (m != "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:") return false;
    const std::array<Held<Buffer>, 2> both{&m.object<Buffer>(0), &m.object<Buffer>(2)};
    const Word size = m.stack[0];
    require((m.args[1] | m.args[3] | size) % 4 == 0, "on macOS, a copy's offsets and size must be multiples of 4");
    const char* from = both[0]->at(m.args[1], size);
    char* to = both[1]->at(m.args[3], size);
    require(from + size <= to || to + size <= from, "a copy's two ranges must not overlap");
    owner->commands.emplace_back([both, from, to, size] { std::memcpy(to, from, size); });
    return true;
  }
};

struct ComputeEncoder : Encoder {
  explicit ComputeEncoder(CommandBuffer& its_owner) : Encoder("MTLComputeCommandEncoder", its_owner) {}

  struct Binding {
    Held<Buffer> buffer;
    Word offset = 0;
    std::vector<char> bytes;
  };

  bool encode(const Message& m) override {
    if (m == "setComputePipelineState:") {
      pipeline = &m.object<Pipeline>(0);
    } else if (m == "setBuffer:offset:atIndex:") {
      require(m.args[2] < kSlots && m.args[1] % 4 == 0, "a buffer needs an index below 31, and an aligned offset");
      bindings[m.args[2]] = {m.args[0] != 0 ? &m.object<Buffer>(0) : nullptr, m.args[1]};
    } else if (m == "setBytes:length:atIndex:") {
      require(m.args[2] < kSlots && m.args[1] <= kMostInlineBytes, "bytes need an index below 31, and 4 KiB at most");
      const auto* bytes = reinterpret_cast<const char*>(m.args[0]);
      bindings[m.args[2]] = {.bytes = {bytes, bytes + m.args[1]}};
    } else if (m == "setThreadgroupMemoryLength:atIndex:") {
      require(m.args[1] < kSlots && m.args[0] % 16 == 0, "threadgroup memory must be a multiple of 16 bytes");
      shared[m.args[1]].resize(m.args[0]);
    } else if (m == "dispatchThreadgroups:threadsPerThreadgroup:") {
      std::array<Word, 6> sizes = m.stack;
      for (size_t d = 0; d < 3; ++d) sizes.at(d) *= sizes.at(d + 3);
      dispatch(sizes);
    } else if (m == "dispatchThreads:threadsPerThreadgroup:") {
      dispatch(m.stack);
    } else {
      return false;
    }
    return true;
  }

  void dispatch(const std::array<Word, 6>& sizes) {
    require(pipeline.get() != nullptr, "a dispatch needs a pipeline");
    require(!kgauge::contains(sizes, Word{0}), "a dispatch has no size of zero");
    require(sizes[3] * sizes[4] * sizes[5] <= kMostThreads, "a threadgroup is larger than its pipeline allows");
    Word shared_bytes = 0;
    for (int i = 0; i < pipeline->kernel.count; ++i) {
      const shim::Parameter& parameter = pipeline->kernel.parameters[i];
      if (parameter.role == shim::kThreadgroup) {
        require(!shared[parameter.index].empty(), "threadgroup memory that a kernel takes must have a length");
        shared_bytes += shared[parameter.index].size();
      }
      if (parameter.role != shim::kBuffer) continue;
      require(bindings.contains(parameter.index), "a buffer that a kernel takes must be bound");
      const Binding& binding = bindings[parameter.index];
      require(binding.bytes.empty() || (binding.bytes.size() >= parameter.size_bytes && !parameter.writable),
              "bytes must be as many as their parameter has, and are read-only");
    }
    require(shared_bytes <= kThreadgroupBytes, "a threadgroup has more memory than the device allows");
    owner->dispatches = true;
    owner->commands.emplace_back([state = pipeline, bound = bindings, own = shared, sizes]() mutable {
      std::vector<void*> memory(state->kernel.count);
      for (size_t i = 0; i < memory.size(); ++i) {
        const shim::Parameter& parameter = state->kernel.parameters[i];
        if (parameter.role == shim::kThreadgroup) memory[i] = own[parameter.index].data();
        if (parameter.role != shim::kBuffer) continue;
        Binding& binding = bound[parameter.index];
        memory[i] = binding.buffer.get() != nullptr ? binding.buffer->at(binding.offset, 1) : binding.bytes.data();
      }
      const auto at = [&](size_t i) { return static_cast<unsigned>(sizes.at(i)); };
      run_threads({state->program, state->kernel, memory, {at(0), at(1), at(2)}, {at(3), at(4), at(5)}});
    });
  }

  Held<Pipeline> pipeline;
  std::map<Word, Binding> bindings;
  std::map<Word, std::vector<char>> shared;
};

Word Queue::receive(const Message& m) {
  return m == "commandBuffer" ? word_of(autoreleased(new CommandBuffer(*this))) : kNotUnderstood;
}

Word CommandBuffer::receive(const Message& m) {
  if (m == "computeCommandEncoder") return word_of(autoreleased(new ComputeEncoder(*this)));
  if (m == "blitCommandEncoder") return word_of(autoreleased(new BlitEncoder(*this)));
  if (m == "status") return status;
  if (m == "error") {
    if (status != kFailed) return 0;
    if (has_quirk("watchdog"))
      return word_of(
          error_of("Impacting Interactivity (0000000e:kIOGPUCommandBufferCallbackErrorImpactingInteractivity)", 1));
    return word_of(has_quirk("out_of_memory") ? error_of("Insufficient Memory", 8)
                                              : error_of("Caused GPU Address Fault Error"));
  }
  if (m == "commit") {
    require(status == kNotEnqueued && !encoding, "a command buffer is committed once, after its encoder has ended");
    status = kCommitted;
    queue->committed.emplace_back(this);
    return 0;
  }
  if (m != "waitUntilCompleted") return kNotUnderstood;
  require(status != kNotEnqueued, "waiting for a command buffer that is not committed never ends");
  for (const Held<Queue> own = queue; status == kCommitted; own->committed.pop_front()) own->committed.front()->run();
  return 0;
}

}  // namespace

Word new_buffer(const Message& m) {
  require(m.args[0] > 0 && m.args[1] == 0, "a buffer has a length, and here shared storage with tracked hazards");
  auto* buffer = new Buffer(m.args[0]);
  if (has_quirk("leak")) buffer->retain();
  return word_of(buffer);
}

Word new_queue(Object& device) { return word_of(new Queue(device)); }

}  // namespace stand_in
