#include "roofline/probes.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "base/cache.h"
#include "base/clock.h"
#include "base/embedded.h"
#include "roofline/store.h"

namespace kgauge {
namespace {

// A run this long hides a GPU's start and a processor's waking threads, and ends before a GPU's power limit bites.
constexpr double kRunUs = 2000;
constexpr int kTries = 4;
// A processor is shared with other programs, whose bursts last longer than one probe does.
constexpr int kProcessorPasses = 4;
constexpr double kMostGrowth = 32;

constexpr int64_t kGpuBlock = 256, kVectorBytes = 16;
// Memory needs every thread that fits. Arithmetic needs few, and all blocks then start at once.
constexpr int64_t kMemoryBlocksPerUnit = 8, kArithmeticBlocksPerUnit = 2;
// The smallest stream: what a GPU's unit loads in one step, and half of a core's first-level cache.
constexpr int64_t kLeastBytesPerUnit = 16 << 10;
// At most the cache's share of a stream can come from it. Host memory is slow to map, so a processor gets less.
constexpr int64_t kGpuCachesInStream = 64, kProcessorCachesInStream = 8, kMostStreamBytes = int64_t{4} << 30;

class ProbeRunner {
 public:
  ProbeRunner(Device& device, const Backend& backend, const Strings& flags)
      : device_(device), info_(device.info()), as_gpu_(info_.is_gpu || backend.probes_as_gpu), timer_(device.timer()) {
    Code code{.source = folder_.write(Path(backend.probes).filename(), embedded_source(backend.probes)),
              .folder = folder_.path(),
              .defines = {{"ON_GPU", as_gpu_ ? "1" : "0"}},
              .flags = flags};
    const int64_t wanted_bytes = info_.cache_bytes * (info_.is_gpu ? kGpuCachesInStream : kProcessorCachesInStream);
    data_ = Block(
        device,
        whole_steps(std::min({wanted_bytes, kMostStreamBytes, info_.memory_bytes / 8, info_.largest_buffer_bytes})));
    append(names_, as_gpu_ ? Strings{"write_once", "read_once", "copy_once"} : Strings{"write"});
    append(names_, backend.probed_units);
    for (const std::string& name : names_) code.launches.push_back(launch_of(name, backend.has_kernels));
    module_ = device.load(code, device.compile(code));
    job_ = Block(device, sizeof(Job));
    done_ = Block(device, info_.units * kMemoryBlocksPerUnit * kGpuBlock * static_cast<int64_t>(sizeof(float)));
  }

  [[nodiscard]] int64_t stream_bytes() const { return data_.size_bytes; }
  [[nodiscard]] int64_t least_bytes() const { return info_.units * kLeastBytesPerUnit; }
  [[nodiscard]] int64_t whole_steps(int64_t bytes) const {
    return std::max(bytes / kLeastBytesPerUnit / 2, int64_t{1}) * 2 * kLeastBytesPerUnit;
  }
  [[nodiscard]] std::string timer_name() const { return timer_->info().name; }

  double rate(const std::string& name, int64_t bytes) {
    const Call call = bind(name);
    std::vector<float> done(done_.size_bytes / sizeof(float));
    const auto run = [&](int64_t rounds) {
      const Job job{bytes, rounds, 1, info_.units};
      device_.write(job_, job.data());
      device_.set(done_, 0);
      const int64_t launches = name.ends_with("_once") ? rounds : 1;
      // Where a sample has a cost of its own, the launches share one.
      const int64_t batch = timer_->info().least_sample_us > 0 ? launches : 1;
      double time_us = 0;
      for (const Sample& sample : take_batches(call, launches / batch, batch)) time_us += sample.span_us;
      device_.read(done_, done.data());
      return ProbeRun{time_us, static_cast<double>(launches) * std::accumulate(done.begin(), done.end(), 0.0)};
    };
    return best_rate(run);
  }

  double dram_rate(const std::string& name) { return rate(as_gpu_ ? name + "_once" : name, stream_bytes()); }

  // For a device whose clock cannot be read.
  void ramp_up() {
    constexpr double kRampS = 0.25;
    for (const double end_s = now_s() + kRampS; now_s() < end_s;) rate("f32", 0);
  }

  double launch_us() {
    constexpr int kSamples = 32, kBatch = 256;
    const int batch = timer_->info().least_sample_us > 0 ? kBatch : 1;
    const Call call = bind("empty");
    double least_us = INFINITY;
    for (const Sample& sample : take_batches(call, kSamples, batch))
      least_us = std::min(least_us, sample.span_us / batch);
    return least_us;
  }

 private:
  using Job = std::array<int64_t, 4>;

  std::vector<Sample> take_batches(const Call& call, int64_t count, int64_t batch) {
    return take_samples(*timer_, count, [&](size_t) {
      timer_->sample([&] {
        for (int64_t i = 0; i < batch; ++i) call();
      });
    });
  }

  [[nodiscard]] Launch launch_of(const std::string& name, bool with_grid) const {
    Launch launch{.entry = "probe_" + name};
    for (const DType type : {DType::I64, DType::U32, DType::F32}) {
      const auto place = static_cast<int>(launch.arguments.size());
      launch.arguments.push_back({.kind = Argument::Kind::Tensor, .dtype = type, .tensor = place, .slot = place});
    }
    if (!with_grid) return launch;
    const int64_t block = as_gpu_ && name != "empty" ? std::min(kGpuBlock, info_.threads_per_unit) : 1;
    const int64_t per_unit = name == "read" || name == "copy" ? kMemoryBlocksPerUnit : kArithmeticBlocksPerUnit;
    launch.block = {block};
    launch.grid = {name == "empty" ? 1 : info_.units * (as_gpu_ ? per_unit : 1)};
    if (name.ends_with("_once"))
      launch.grid = {stream_bytes() / (block * kVectorBytes) / (name == "copy_once" ? 2 : 1)};
    return launch;
  }

  Call bind(const std::string& name) {
    return module_->bind(std::find(names_.begin(), names_.end(), name) - names_.begin(), {job_, data_, done_});
  }

  Device& device_;
  const DeviceInfo& info_;
  bool as_gpu_;
  std::unique_ptr<Timer> timer_;
  TempFolder folder_;
  Strings names_{"empty", "read", "copy"};
  std::unique_ptr<Module> module_;
  Block job_, data_, done_;
};

Ceilings probe_each(ProbeRunner& prober, const DeviceInfo& info, const Backend& backend) {
  Ceilings found{.device = info.id, .name = info.name, .cache_bytes = static_cast<double>(info.cache_bytes)};
  // Writing comes first: it leaves the pattern that the others read, in pages near the core that will read them.
  found.write_gbps = prober.dram_rate("write");
  found.read_gbps = prober.dram_rate("read");
  found.copy_gbps = prober.dram_rate("copy");
  found.dram_gbps = std::max(found.read_gbps, found.copy_gbps);
  double gbps = found.dram_gbps;
  for (int64_t bytes = std::min(info.cache_bytes, prober.stream_bytes()) / 2; bytes >= prober.least_bytes();
       bytes /= 2) {
    const int64_t used_bytes = prober.whole_steps(bytes);
    gbps = std::max({gbps, prober.rate("read", used_bytes), prober.rate("copy", used_bytes)});
    found.caches.push_back({static_cast<double>(used_bytes), gbps});
  }
  for (const std::string& unit : backend.probed_units) {
    if (const double gflops = prober.rate(unit, 0); gflops > 0) found.units.push_back({unit, gflops});
  }
  if (found.read_gbps == 0 || found.units.empty())
    fail({}, "the probes gave wrong results on {}; check its driver", info.id);
  found.launch_us = prober.launch_us();
  return found;
}

}  // namespace

double best_rate(const std::function<ProbeRun(int64_t rounds)>& run) {
  double best = 0;
  int64_t rounds = 1;
  // A run that was slowed by something else counts as a try, and a later one can still ask for more rounds.
  for (int tries = 0; tries < kTries;) {
    const auto [time_us, work] = run(rounds);
    if (work <= 0) return 0;
    if (time_us < kRunUs) {
      const double growth = std::min(1.25 * kRunUs / time_us, kMostGrowth);
      if (static_cast<double>(rounds) * growth > 0x1p40) return 0;  // whatever it claims, it does no work
      rounds = static_cast<int64_t>(std::ceil(static_cast<double>(rounds) * growth));
      continue;
    }
    best = std::max(best, work / time_us / 1000);
    ++tries;
  }
  return best;
}

Ceilings measure_ceilings(Device& device, const Backend& backend, const Strings& flags) {
  const double start_s = now_s();
  const DeviceInfo& info = device.info();
  ProbeRunner prober(device, backend, flags);
  if (info.is_gpu && device.clocks().core_mhz == 0) prober.ramp_up();
  // The best of each rate is kept, so one pass between two quiet moments is enough.
  Ceilings found;
  bool busy = true;
  bool was_contended = device.is_contended();
  for (int pass = 0; pass < (info.is_gpu ? 1 : kProcessorPasses); ++pass) {
    const Ceilings fresh = probe_each(prober, info, backend);
    found = pass == 0 ? fresh : best_of(fresh, found);
    if (!busy) continue;
    const bool is_contended = device.is_contended();
    busy = std::exchange(was_contended, is_contended) || is_contended;
  }
  found.busy = busy;
  found.source = fmt::format("measured on {:%Y-%m-%d} by {}{}", fmt::gmtime(std::time(nullptr)), prober.timer_name(),
                             busy ? " while another process kept the device busy, so they may be too low" : "");
  found.probing_s = now_s() - start_s;
  return found;
}

std::string ceilings_key(const DeviceInfo& device, const Backend& backend) {
  return digest({KGAUGE_VERSION, device.id, device.name, device.driver, device.instance,
                 fmt::format("{} {} {}", device.units, device.memory_bytes, device.cache_bytes),
                 embedded_source(backend.probes)});
}

}  // namespace kgauge
