#include "device/cpu/backend.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <map>

#include "base/cache.h"
#include "base/parallel.h"
#include "base/process_state.h"
#include "device/build/toolchain.h"
#include "device/cpu/compiler.h"
#include "device/cpu/multiply.h"
#include "device/cpu/processor.h"
#include "device/cpu/profiling.h"
#include "device/host_code.h"

namespace kgauge {
namespace {

// Unmapped memory on both sides of a buffer, so that a wild access faults before it reaches kgauge's own data.
constexpr int64_t kMoatBytes = int64_t{16} << 20, kNarrowMoatBytes = int64_t{256} << 10;
constexpr int64_t kHugePageBytes = int64_t{2} << 20;
constexpr int64_t kCacheLineBytes = 64;

bool address_space_is_limited() {
  rlimit limit{};
  return ::getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

class HostBuffer : public Buffer {
 public:
  // AddressSanitizer watches only what comes from the heap.
  HostBuffer(int64_t size_bytes, bool from_heap) {
    if (from_heap) {
      if (::posix_memalign(&data_, processor_info().alignment_bytes, size_bytes) != 0) fail_to_allocate(size_bytes);
      owner_ = {data_, ::free};
      return;
    }
    // Under `ulimit -v`, the moats of many small buffers would use up the address space.
    const int64_t moat_bytes = address_space_is_limited() ? kNarrowMoatBytes : kMoatBytes;
    const int64_t alignment = size_bytes < kHugePageBytes ? std::min(moat_bytes, kHugePageBytes) : kHugePageBytes;
    const int64_t mapped_bytes = size_bytes + 2 * moat_bytes + alignment;
    void* base = ::mmap(nullptr, mapped_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED) fail_to_allocate(size_bytes);
    owner_ = {base, [mapped_bytes](void* start) { ::munmap(start, mapped_bytes); }};
    data_ = reinterpret_cast<void*>(round_up(reinterpret_cast<int64_t>(base) + moat_bytes, alignment));
    if (::mprotect(data_, size_bytes, PROT_READ | PROT_WRITE) != 0) fail_to_allocate(size_bytes);
#ifdef MADV_HUGEPAGE
    // Huge pages make a time depend less on which physical pages the system happened to hand out.
    ::madvise(data_, size_bytes, MADV_HUGEPAGE);
#endif
  }

  [[nodiscard]] uintptr_t address() const override { return reinterpret_cast<uintptr_t>(data_); }

 private:
  [[noreturn]] static void fail_to_allocate(int64_t size_bytes) {
    fail_as(Cause::OutOfMemory, {}, "cannot allocate {} of host memory; {}use a smaller shape",
            human_bytes(static_cast<double>(size_bytes)), address_space_is_limited() ? "raise `ulimit -v`, or " : "");
  }

  void* data_ = nullptr;
  Handle<void*> owner_;
};

class HostTimer : public Timer {
 public:
  [[nodiscard]] TimerInfo info() const override {
    // Two readings of the clock cost about 50 ns, which is 0.1% of this.
    constexpr double kLeastSampleUs = 50;
    return {.name = "host-clock", .resolution_us = 0.001, .least_sample_us = kLeastSampleUs, .is_host_clock = true};
  }

  void sample(const std::function<void()>& work) override {
    const auto start = std::chrono::steady_clock::now();
    work();
    const double time_us = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
    samples_.push_back({.span_us = time_us, .busy_us = time_us});
  }

  std::vector<Sample> collect() override { return std::exchange(samples_, {}); }

 private:
  std::vector<Sample> samples_;
};

class CpuDevice : public ReferenceDevice {
 public:
  explicit CpuDevice(const DeviceOptions& options)
      : info_(cpu_backend().devices().at(0)), sanitize_(options.sanitize) {}

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  std::unique_ptr<Buffer> allocate(int64_t size_bytes) override {
    return std::make_unique<HostBuffer>(size_bytes, sanitize_);
  }
  void write(const Span& to, const void* from) override { std::memcpy(to.pointer(), from, to.size_bytes); }
  void read(const Span& from, void* to) override { std::memcpy(to, from.pointer(), from.size_bytes); }
  void copy(const Span& from, const Span& to) override { write(to, from.pointer()); }
  void set(const Span& to, uint8_t byte) override { std::memset(to.pointer(), byte, to.size_bytes); }
  void finish() override {}

  // On every core, for their private caches. Half of the lines are left dirty, as a stream of kernels leaves them.
  void evict_cache() override {
    const int64_t share_bytes = round_up(info_.cache_bytes / info_.units, kCacheLineBytes);
    if (eviction_.buffer == nullptr) {
      eviction_ = Block(*this, 2 * share_bytes * info_.units);
      set(eviction_, 1);  // untouched pages would all be one page of zeros
    }
    parallel_for(info_.units, [&](int64_t core) {
      volatile char* data = eviction_.pointer<char>() + 2 * core * share_bytes;
      for (int64_t at = 0; at < share_bytes; at += kCacheLineBytes) data[share_bytes + at] = data[at];
    });
  }

  [[nodiscard]] Artifact compile(const Code& code) const override { return compile_for_cpu(code, sanitize_); }
  std::unique_ptr<Module> load(const Code& code, const Artifact& artifact) override {
    return std::make_unique<HostModule>(code, artifact.binary, 0);
  }
  std::unique_ptr<Timer> timer() override { return std::make_unique<HostTimer>(); }
  Profile profile(const ProfileRequest& request) override { return profile_on_cpu(request, info_.units); }
  Clocks clocks() override { return processor_clocks(); }
  bool is_contended() override { return processor_is_contended(); }

  Routines load_routines(const std::string& source) override {
    if (!routines_.contains(source)) routines_.emplace(source, SharedLibrary::load_fresh(compile_cpu_routines(source)));
    return [library = routines_.at(source), most_chunks = lanes()](const std::string& name, const void* params,
                                                                   int64_t count, bool brief) {
      const auto routine = library.required<void (*)(const void*, kg::i64, kg::i64)>(name.c_str());
      const int64_t chunks = std::min(count, brief ? 1 : most_chunks);
      const DefaultFloatMode mode;
      parallel_for(chunks,
                   [&](int64_t chunk) { routine(params, count * chunk / chunks, count * (chunk + 1) / chunks); });
    };
  }

  void multiply(const MatrixProduct& product) override {
    const DefaultFloatMode mode;
    multiply_on_cpu(product);
  }

  // Several chunks a core even out rows of unequal cost.
  [[nodiscard]] int64_t lanes() const override { return info_.units * 8; }

 private:
  DeviceInfo info_;
  bool sanitize_;
  Block eviction_;
  std::map<std::string, SharedLibrary> routines_;
};

std::vector<DeviceInfo> cpu_devices() {
  DeviceInfo info = processor_info();
  info.driver = split(compiler_version(system_compiler()), '\n').at(0);
  if (!has_openmp()) info.driver += ", without OpenMP";
  info.instance = digest({processor_identity()});
  return {info};
}

Command address_sanitizer(const std::string& /*tool*/) {
  Strings arguments = system_compiler();
  arguments.emplace_back("-print-file-name=libasan.so");
  const std::string runtime(trim(run_program({arguments}).output));
  if (!is_file(runtime)) fail({}, "the system compiler has no libasan.so; on Linux, set CXX to g++");
  // The C++ library is named too, or the sanitizer would not find its exception functions.
  return {.variables = {"LD_PRELOAD=" + runtime + ":libstdc++.so.6",
                        "ASAN_OPTIONS=detect_leaks=0:" + environment("ASAN_OPTIONS")}};
}

}  // namespace

Backend cpu_backend() {
  return {.name = "cpu",
          .extensions = {".c", ".cpp", ".cc", ".cxx", ".h", ".hpp"},
          .has_kernels = false,
          .has_host_functions = true,
          .has_lambdas = true,
          .has_python = true,
          .numbered = false,
          .opens_quickly = true,
          .probes = "device/cpu/kernels/probes.cpp",
          .probed_units = {"f64", "f32", "f16", "dot_bf16", "dot_int8"},
          .type_name = cpu_type_name,
          .devices = cpu_devices,
          .open = [](int, const DeviceOptions& options) -> std::unique_ptr<Device> {
            return std::make_unique<CpuDevice>(options);
          },
          .compile = [](const Code& code, const DeviceInfo&,
                        const DeviceOptions& options) { return compile_for_cpu(code, options.sanitize); },
          .compile_routines = [](const std::string& source, const DeviceInfo&) { return compile_cpu_routines(source); },
          .sanitizer = address_sanitizer};
}

}  // namespace kgauge
