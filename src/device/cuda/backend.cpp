#include "device/cuda/backend.h"

#include <array>
#include <atomic>
#include <future>

#include "base/cache.h"
#include "base/clock.h"
#include "base/embedded.h"
#include "device/cuda/clocks.h"
#include "device/cuda/module.h"
#include "device/cuda/profiling.h"
#include "device/cuda/quiet_faults.h"
#include "device/cuda/timers.h"
#include "device/cuda/toolkit.h"

namespace kgauge {
namespace {

constexpr int kRoutineThreads = 256;  // as in KG_ROUTINE and the product kernel

class CudaBuffer : public Buffer {
 public:
  explicit CudaBuffer(int64_t size_bytes) {
    CUdeviceptr address = 0;
    check_cuda(cuda().cuMemAlloc(&address, size_bytes), "allocate memory");
    memory_ = {address, cuda().cuMemFree};
  }
  [[nodiscard]] uintptr_t address() const override { return memory_.get(); }

 private:
  Handle<CUdeviceptr> memory_;
};

CUdevice cuda_device_at(int index) {
  CUdevice device = 0;
  check_cuda(cuda().cuDeviceGet(&device, index), "find the device");
  return device;
}

std::string bus_id_of(CUdevice device) {
  std::array<char, 64> bus{};
  cuda().cuDeviceGetPCIBusId(bus.data(), bus.size() - 1, device);
  return bus.data();
}

DeviceInfo describe_cuda_device(int index) {
  const CUdevice device = cuda_device_at(index);
  std::array<char, 256> name{};
  size_t memory_bytes = 0;
  int version = 0;
  check_cuda(cuda().cuDeviceGetName(name.data(), name.size() - 1, device), "name the device");
  check_cuda(cuda().cuDeviceTotalMem(&memory_bytes, device), "size the device");
  check_cuda(cuda().cuDriverGetVersion(&version), "name the driver");
  return {.id = fmt::format("cuda:{}", index),
          .name = name.data(),
          .driver = fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10),
          .is_gpu = true,
          .units = device_attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          .threads_per_unit = device_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
          .memory_bytes = static_cast<int64_t>(memory_bytes),
          .largest_buffer_bytes = static_cast<int64_t>(memory_bytes),
          .cache_bytes = device_attribute(device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
          .alignment_bytes = 512,
          .capability = device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 +
                        device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          .instance = digest({bus_id_of(device), cuda_driver_file(), environment("KGAUGE_CUDA_TIMER")})};
}

// A GPU in exclusive mode is busy until the worker before this one has gone.
CUcontext create_context(CUdevice device) {
  constexpr double kPatienceS = 3, kLookS = 0.05;
  CUcontext context = nullptr;
  for (const double end_s = now_s() + kPatienceS;; sleep_s(kLookS)) {
    const CUresult result = cuda().cuDevicePrimaryCtxRetain(&context, device);
    if ((result == CUDA_ERROR_DEVICE_UNAVAILABLE || result == CUDA_ERROR_OUT_OF_MEMORY) && now_s() < end_s) continue;
    check_cuda(result, "create a context");
    return context;
  }
}

CudaTarget target_of(const DeviceInfo& device, const DeviceOptions& options) {
  return {.capability = static_cast<int>(device.capability), .line_info = options.sanitize};
}

class CudaDevice : public ReferenceDevice {
 public:
  // The context takes a third of a second, so it starts in the background while the first kernels compile.
  CudaDevice(int index, const DeviceOptions& options)
      : device_(cuda_device_at(index)), info_(describe_cuda_device(index)) {
    target_ = target_of(info_, options);
    toolkit();  // which asks the driver, and so must not do that on another thread below
    support_ = std::async(std::launch::async, compile_cuda_routines, embedded_source("device/cuda/kernels/support.cu"),
                          target_);
    // CUPTI hooks itself into the driver, so no other thread may be in there meanwhile.
    start_cupti();
    starting_ = std::async(std::launch::async, create_context, device_);
    clock_reader_ = std::async(std::launch::async, open_clock_reader, bus_id_of(device_));
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  std::unique_ptr<Buffer> allocate(int64_t size_bytes) override {
    context();
    return std::make_unique<CudaBuffer>(size_bytes);
  }
  void write(const Span& to, const void* from) override {
    check_cuda(cuda().cuMemcpyHtoDAsync(to.address(), from, to.size_bytes, context().stream()), "copy to the device");
    check_cuda(cuda().cuStreamSynchronize(context().stream()), "copy to the device");
  }
  void read(const Span& from, void* to) override { context().read(from.address(), to, from.size_bytes); }
  void copy(const Span& from, const Span& to) override {
    check_cuda(cuda().cuMemcpyDtoDAsync(to.address(), from.address(), to.size_bytes, context().stream()), "copy");
  }
  void set(const Span& to, uint8_t byte) override {
    check_cuda(cuda().cuMemsetD8Async(to.address(), byte, to.size_bytes, context().stream()), "fill memory");
  }
  void finish() override {
    context();
    CudaContext::synchronize();
  }

  void evict_cache() override {
    constexpr int64_t kBytesPerThread = 16, kLineBytes = 128, kFirstWithPriorities = 80;
    const long long half = round_up(info_.cache_bytes, kLineBytes) / kBytesPerThread;
    if (eviction_.buffer == nullptr) eviction_ = Block(*this, 2 * half * kBytesPerThread);
    const void* data = eviction_.pointer();
    if (const long long lines = info_.cache_bytes / kLineBytes; info_.capability >= kFirstWithPriorities) {
      // In the half that is only written below, so that the other is still read from memory.
      const void* written = eviction_.pointer<char>() + half * kBytesPerThread;
      for (const char* kernel : {"claim_lines", "release_lines"})
        context().launch(context().support().function(kernel), ceil_div(lines, kRoutineThreads), kRoutineThreads,
                         {&written, &lines});
    }
    context().launch(context().support().function("evict"), ceil_div(half, kRoutineThreads), kRoutineThreads,
                     {&data, &half});
  }

  [[nodiscard]] Artifact compile(const Code& code) const override { return compile_for_cuda(code, target_); }
  std::unique_ptr<Module> load(const Code& code, const Artifact& artifact) override {
    return load_cuda_module(context(), code, cuda_binary_of(code, artifact));
  }
  std::string settings() override { return context().settings(); }
  QuietFaults* quiet_faults() override {
    // A sanitizer is slow on every access, and has its own ways.
    if (!quiet_faults_ && !target_.line_info) quiet_faults_ = make_quiet_faults(*this, context());
    return quiet_faults_.get();
  }
  std::unique_ptr<Timer> timer() override {
    return start_cupti().empty() ? make_cupti_timer(context()) : make_event_timer(context(), start_cupti());
  }
  std::unique_ptr<Timer> second_timer() override {
    return start_cupti().empty() ? make_event_timer(context(), "") : nullptr;
  }
  Profile profile(const ProfileRequest& request) override { return profile_on_cuda(context(), request); }
  Clocks clocks() override { return clock_reader_.get()(); }
  bool is_contended() override { return context().is_time_sliced(); }
  uintptr_t stream() override { return reinterpret_cast<uintptr_t>(context().stream()); }

  std::shared_ptr<void> borrow() override {
    static std::atomic<int> borrowers;
    CUcontext before = nullptr;
    check_cuda(cuda().cuCtxGetCurrent(&before), "find the context");
    check_cuda(cuda().cuCtxSetCurrent(context().get()), "use the context");
    ++borrowers;
    return {nullptr, [before](void*) {
              if (--borrowers == 0) stop_cupti();
              cuda().cuCtxSetCurrent(before);
            }};
  }

  Routines load_routines(const std::string& source) override {
    context();
    if (!routines_.contains(source)) routines_.emplace(source, CudaImage(compile_cuda_routines(source, target_)));
    return [this, &image = routines_.at(source)](const std::string& name, const void* params, int64_t count,
                                                 bool /*brief*/) {
      if (count == 0) return;
      context().launch(image.function(name), ceil_div(std::min(count, lanes()), kRoutineThreads), kRoutineThreads,
                       {params, &count});
    };
  }

  void multiply(const MatrixProduct& p) override {
    constexpr int64_t kTile = 128;
    const std::array<int, 4> numbers{static_cast<int>(p.m), static_cast<int>(p.n), static_cast<int>(p.k),
                                     p.accumulate ? 1 : 0};
    context().launch(context().support().function("multiply"), p.batch * ceil_div(p.m, kTile) * ceil_div(p.n, kTile),
                     kRoutineThreads, {&p.a, &p.b, &p.c, &numbers[0], &numbers[1], &numbers[2], &numbers[3]});
  }

  [[nodiscard]] int64_t lanes() const override { return info_.units * info_.threads_per_unit; }

 private:
  CudaContext& context() {
    if (!context_) {
      check_cuda(cuda().cuCtxSetCurrent(starting_.get()), "use the context");
      context_.emplace(device_, starting_.get(), support_.get());
    }
    return *context_;
  }

  CUdevice device_;
  DeviceInfo info_;
  CudaTarget target_;
  std::shared_future<CUcontext> starting_;
  std::shared_future<std::string> support_;
  std::shared_future<std::function<Clocks()>> clock_reader_;
  std::optional<CudaContext> context_;
  Block eviction_;
  std::unique_ptr<QuietFaults> quiet_faults_;
  std::map<std::string, CudaImage> routines_;
};

std::vector<DeviceInfo> cuda_devices() {
  int count = 0;
  check_cuda(cuda().cuDeviceGetCount(&count), "count the devices");
  if (count == 0) fail({}, "the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
  std::vector<DeviceInfo> all;
  all.reserve(count);
  for (int index = 0; index < count; ++index) all.push_back(describe_cuda_device(index));
  return all;
}

std::optional<int> current_cuda_device() {
  const std::optional<SharedLibrary> driver = SharedLibrary::loaded("libcuda.so.1");
  CUdevice device = 0;
  if (!driver || driver->required<CUresult (*)(CUdevice*)>("cuCtxGetDevice")(&device) != CUDA_SUCCESS) return {};
  return device;
}

Command compute_sanitizer(const std::string& tool) {
  const std::optional<Path> program = find_toolkit_program("compute-sanitizer");
  if (!program) fail({}, "compute-sanitizer is not installed; install it with the CUDA toolkit");
  Command command{.arguments = {*program, "--print-limit=5", "--show-backtrace=device"},
                  .variables = {"KGAUGE_CUDA_TIMER=events"}};
  // Padding keeps one buffer's overrun from landing in the next. Failed API calls are kgauge's own probing.
  append(command.arguments, tool.empty()
                                ? Strings{"--padding=1024", "--report-api-errors=no"}
                                : Strings{"--tool=" + tool, fmt::format("--error-exitcode={}", kToolFoundCode)});
  return command;
}

}  // namespace

Backend cuda_backend() {
  Backend backend = cuda_backend_outline();
  backend.overlaps_workers = true;
  backend.probes = "device/cuda/kernels/probes.cu";
  backend.probed_units = {"f64",        "f32",         "f16",        "tensor_f64", "tensor_tf32",
                          "tensor_f16", "tensor_bf16", "tensor_fp8", "tensor_int8"};
  backend.type_name = cuda_type_name;
  backend.devices = cuda_devices;
  backend.open = [](int index, const DeviceOptions& options) -> std::unique_ptr<Device> {
    return std::make_unique<CudaDevice>(index, options);
  };
  backend.compile = [](const Code& code, const DeviceInfo& device, const DeviceOptions& options) {
    return compile_for_cuda(code, target_of(device, options));
  };
  backend.compile_routines = [](const std::string& source, const DeviceInfo& device) {
    return compile_cuda_routines(source, target_of(device, {}));
  };
  backend.current = current_cuda_device;
  backend.sanitizer = compute_sanitizer;
  backend.further_tools = {{"racecheck", Cause::Race, "a race on shared memory"},
                           {"synccheck", Cause::Race, "a barrier that not all of its threads reach"},
                           {"initcheck", Cause::Uninitialised, "a read of global memory that nothing has written"}};
  return backend;
}

}  // namespace kgauge
