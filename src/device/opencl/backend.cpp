#include "device/opencl/backend.h"

#include <algorithm>

#include "base/embedded.h"
#include "device/cpu/processor.h"
#include "device/opencl/program.h"
#include "device/opencl/timer.h"

namespace kgauge {
namespace {

// GPU drivers misreport their cache: NVIDIA's gives the sum of the first level. No GPU's last level is larger than
// this but for a few data-centre parts, and too large a guess costs only memory.
constexpr int64_t kLeastGpuCacheBytes = int64_t{128} << 20;

struct FoundDevice {
  cl::Object device;
  DeviceInfo info;
};

FoundDevice describe_cl_device(cl::Object platform, cl::Object device) {
  const auto get = cl::api().clGetDeviceInfo;
  const auto number = [&](uint32_t what) { return cl::query<int64_t>(get, device, what); };
  const auto type = cl::query<uint64_t>(get, device, cl::kDeviceType);
  DeviceInfo info{.name = std::string(trim(cl::query_text(get, device, cl::kDeviceName))),
                  .driver = cl::query_text(cl::api().clGetPlatformInfo, platform, cl::kPlatformName) + " " +
                            cl::query_text(get, device, cl::kDriverVersion),
                  .is_gpu = (type & cl::kTypeGpu) != 0,
                  .units = cl::query<uint32_t>(get, device, cl::kComputeUnits),
                  .threads_per_unit = number(cl::kMaxWorkGroupSize),
                  .memory_bytes = number(cl::kMemorySize),
                  .largest_buffer_bytes = number(cl::kMaxAllocation),
                  .cache_bytes = (type & cl::kTypeCpu) != 0 ? processor_info().cache_bytes
                                                            : std::max(number(cl::kCacheSize), kLeastGpuCacheBytes)};
  info.alignment_bytes =
      std::max<int64_t>(info.alignment_bytes, cl::query<uint32_t>(get, device, cl::kBaseAlignmentBits) / 8);
  return {device, info};
}

// GPUs come first, so that opencl:0 is the best device there is.
std::vector<FoundDevice> find_cl_devices() {
  constexpr uint32_t kMost = 64;
  std::vector<FoundDevice> found;
  std::vector<cl::Object> platforms(kMost);
  uint32_t count = 0;
  platforms.resize(cl::api().clGetPlatformIDs(kMost, platforms.data(), &count) == 0 ? std::min(count, kMost) : 0);
  for (cl::Object platform : platforms) {
    std::vector<cl::Object> devices(kMost);
    devices.resize(cl::api().clGetDeviceIDs(platform, cl::kTypeAll, kMost, devices.data(), &count) == 0
                       ? std::min(count, kMost)
                       : 0);
    for (cl::Object device : devices) found.push_back(describe_cl_device(platform, device));
  }
  if (found.empty())
    fail({}, "no OpenCL platform has a device; for OpenCL on the CPU, run: apt install pocl-opencl-icd");
  std::stable_partition(found.begin(), found.end(), [](const FoundDevice& each) { return each.info.is_gpu; });
  for (size_t i = 0; i < found.size(); ++i) found[i].info.id = fmt::format("opencl:{}", i);
  return found;
}

class ClDevice : public Device {
 public:
  explicit ClDevice(const FoundDevice& found) : info_(found.info) {
    context_.device = found.device;
    context_.identity =
        info_.name + info_.driver + cl::query_text(cl::api().clGetDeviceInfo, found.device, cl::kDeviceVersion);
    cl::Status status = 0;
    cl::Object context = cl::api().clCreateContext(nullptr, 1, &found.device, nullptr, nullptr, &status);
    cl::check(status, "create a context");
    context_.context = {context, cl::api().clReleaseContext};
    cl::Object queue = cl::api().clCreateCommandQueue(context, found.device, cl::kProfiling, &status);
    cl::check(status, "create a queue");
    context_.queue = {queue, cl::api().clReleaseCommandQueue};
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  std::unique_ptr<Buffer> allocate(int64_t size_bytes) override {
    cl::Status status = 0;
    cl::Object memory = cl::api().clCreateBuffer(context_.context.get(), cl::kReadWrite, size_bytes, nullptr, &status);
    cl::check(status != 0 ? cl::kAllocationFailure : 0, "allocate");
    return std::make_unique<ClBuffer>(memory, size_bytes);
  }
  void write(const Span& to, const void* from) override {
    cl::check_completion(cl::api().clEnqueueWriteBuffer(queue(), ClBuffer::of(to), 1, to.offset_bytes, to.size_bytes,
                                                        from, 0, nullptr, nullptr));
  }
  void read(const Span& from, void* to) override {
    cl::check_completion(cl::api().clEnqueueReadBuffer(queue(), ClBuffer::of(from), 1, from.offset_bytes,
                                                       from.size_bytes, to, 0, nullptr, nullptr));
  }
  void copy(const Span& from, const Span& to) override {
    cl::check_completion(cl::api().clEnqueueCopyBuffer(queue(), ClBuffer::of(from), ClBuffer::of(to), from.offset_bytes,
                                                       to.offset_bytes, to.size_bytes, 0, nullptr, nullptr));
  }
  void set(const Span& to, uint8_t byte) override {
    // Drivers fill one pattern at a time, so the longest that divides the span is the fastest.
    const std::vector<uint8_t> pattern(128, byte);
    size_t length = pattern.size();
    while ((to.offset_bytes | to.size_bytes) % length != 0) length /= 2;
    cl::check_completion(cl::api().clEnqueueFillBuffer(queue(), ClBuffer::of(to), pattern.data(), length,
                                                       to.offset_bytes, to.size_bytes, 0, nullptr, nullptr));
  }
  void finish() override { cl::check_completion(cl::api().clFinish(queue())); }

  void evict_cache() override {
    if (!evict_) prepare_eviction();
    evict_();
  }

  [[nodiscard]] Artifact compile(const Code& code) const override { return compile_for_opencl(context_, code); }
  std::unique_ptr<Module> load(const Code& code, const Artifact& artifact) override {
    return load_opencl_module(context_, code, artifact.binary);
  }
  std::unique_ptr<Timer> timer() override {
    if (!tick_ns_) tick_ns_ = profiling_tick_ns(context_, Block(*this, 1));
    return make_opencl_timer(context_, *tick_ns_);
  }
  Clocks clocks() override { return info_.is_gpu ? Clocks{} : processor_clocks(); }
  bool is_contended() override { return !info_.is_gpu && processor_is_contended(); }

 private:
  [[nodiscard]] cl::Object queue() const { return context_.queue.get(); }

  void prepare_eviction() {
    constexpr int64_t kThreads = 64;
    constexpr int64_t kBytesPerThread = 32;  // 16 read and 16 written
    const int64_t groups = std::min(2 * info_.cache_bytes, info_.largest_buffer_bytes) / (kThreads * kBytesPerThread);
    eviction_ = Block(*this, groups * kThreads * kBytesPerThread);
    set(eviction_, 1);
    const TempFolder folder;
    const Launch launch{.entry = "evict",
                        .grid = {groups},
                        .block = {kThreads},
                        .arguments = {{.kind = Argument::Kind::Tensor, .dtype = DType::U8, .tensor = 0}}};
    const Code code{.source = folder.write("evict.cl", embedded_source("device/opencl/kernels/evict.cl")),
                    .launches = {launch}};
    eviction_module_ = load(code, compile(code));
    evict_ = eviction_module_->bind(0, {eviction_});
  }

  DeviceInfo info_;
  ClContext context_;
  std::optional<double> tick_ns_;
  Block eviction_;
  std::unique_ptr<Module> eviction_module_;
  Call evict_;
};

std::vector<DeviceInfo> opencl_devices() {
  std::vector<DeviceInfo> all;
  for (const FoundDevice& found : find_cl_devices()) all.push_back(found.info);
  return all;
}

}  // namespace

Backend opencl_backend() {
  return {.name = "opencl",
          .extensions = {".cl"},
          .has_fast_math =
              [](const Code& code) {
                return contains(code.flags, "-cl-fast-relaxed-math") ||
                       contains(code.flags, "-cl-unsafe-math-optimizations");
              },
          .probes = "device/opencl/kernels/probes.cl",
          .probed_units = {"f64", "f32", "f16"},
          .type_name = opencl_type_name,
          .devices = opencl_devices,
          .open = [](int index, const DeviceOptions&) -> std::unique_ptr<Device> {
            return std::make_unique<ClDevice>(find_cl_devices().at(index));
          }};
}

}  // namespace kgauge
