#include "device/cpu/processor.h"

#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

#include <array>
#include <ctime>
#include <map>
#include <numeric>

#include "base/clock.h"
#include "base/dtype.h"
#include "base/error.h"
#include "base/files.h"
#include "base/parallel.h"

namespace kgauge {
namespace {

// Where the system does not say. Too large a guess costs only memory; too small a one would time a warm cache.
constexpr int64_t kAssumedCacheBytes = int64_t{64} << 20;

#ifdef __APPLE__

int64_t system_number(const std::string& name) {
  int64_t value = 0;  // the low end is first, so a 32-bit answer does too
  size_t size = sizeof(value);
  return ::sysctlbyname(name.c_str(), &value, &size, nullptr, 0) == 0 ? value : 0;
}

std::string processor_model() {
  std::array<char, 256> name{};
  size_t size = name.size() - 1;
  ::sysctlbyname("machdep.cpu.brand_string", name.data(), &size, nullptr, 0);
  return name.data();
}
std::string processor_features() { return std::to_string(system_number("hw.cpufamily")); }
int current_mhz() { return 0; }
int64_t total_memory_bytes() { return system_number("hw.memsize"); }

// Each cluster of cores has a second level of its own. The system-level cache behind them is not reported.
int64_t total_cache_bytes() {
  int64_t total = has_text(processor_model(), "Ultra") ? 2 * kAssumedCacheBytes : kAssumedCacheBytes;
  for (int64_t level = 0; level < system_number("hw.nperflevels"); ++level) {
    const auto of = [&](const char* what) { return system_number(fmt::format("hw.perflevel{}.{}", level, what)); };
    total += of("l2cachesize") * ceil_div(of("physicalcpu"), std::max(of("cpusperl2"), int64_t{1}));
  }
  return total;
}

#else

std::string cpuinfo_field(const Strings& names) {
  for (const std::string& line : split(try_read_file("/proc/cpuinfo").value_or(""), '\n')) {
    const size_t colon = line.find(':');
    if (colon != std::string::npos && contains(names, trim(line.substr(0, colon))))
      return std::string(trim(line.substr(colon + 1)));
  }
  return "";
}

int64_t number_in(const Path& path) { return std::atoll(try_read_file(path).value_or("").c_str()); }

// The sum over the distinct caches of our cores. The second level counts too: on many processors the third holds
// only what the second has let go.
int64_t total_cache_bytes() {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof(allowed), &allowed) != 0) return kAssumedCacheBytes;
  std::map<std::pair<int64_t, std::string>, int64_t> caches;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    for (int index = 0; CPU_ISSET(cpu, &allowed); ++index) {
      const Path folder = fmt::format("/sys/devices/system/cpu/cpu{}/cache/index{}", cpu, index);
      const int64_t level = number_in(folder / "level");
      if (level == 0) break;
      if (level > 1)
        caches[{level, try_read_file(folder / "shared_cpu_list").value_or("")}] = number_in(folder / "size") * 1024;
    }
  }
  int64_t total = 0;
  for (const auto& cache : caches) total += cache.second;
#ifdef _SC_LEVEL3_CACHE_SIZE
  if (total == 0) total = ::sysconf(_SC_LEVEL3_CACHE_SIZE);
#endif
  return total > 0 ? total : kAssumedCacheBytes;
}

int64_t total_memory_bytes() {
  int64_t bytes = int64_t{::sysconf(_SC_PHYS_PAGES)} * ::sysconf(_SC_PAGESIZE);
  for (const char* limit : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (const int64_t allowed = number_in(limit); allowed > 0) bytes = std::min(bytes, allowed);
  }
  return bytes;
}

std::string processor_model() { return cpuinfo_field({"model name"}); }
std::string processor_features() { return cpuinfo_field({"CPU part"}) + cpuinfo_field({"flags", "Features"}); }

int current_mhz() {
  const int64_t khz =
      number_in(fmt::format("/sys/devices/system/cpu/cpu{}/cpufreq/scaling_cur_freq", ::sched_getcpu()));
  return khz > 0 ? static_cast<int>(khz / 1000) : std::atoi(cpuinfo_field({"cpu MHz"}).c_str());
}

#endif

}  // namespace

const DeviceInfo& processor_info() {
  static const DeviceInfo info = [] {
    utsname system{};
    ::uname(&system);
    const std::string model = processor_model();
    return DeviceInfo{.id = "cpu",
                      .name = model.empty() ? system.machine : model,
                      .units = usable_cores(),
                      .memory_bytes = total_memory_bytes(),
                      .largest_buffer_bytes = total_memory_bytes(),
                      .cache_bytes = total_cache_bytes()};
  }();
  return info;
}

const std::string& processor_identity() {
  static const std::string identity = processor_info().name + processor_features();
  return identity;
}

Clocks processor_clocks() { return {.core_mhz = current_mhz()}; }

bool processor_is_contended() {
  // Several of the scheduler's slices. One busy process beside ours costs a quarter of two cores, and little of many.
  constexpr double kLookS = 0.03, kLeastShare = 0.85;
  const auto own_time_s = [] {
    timespec time{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
  };
  const auto share_of_cores = [&] {
    std::vector<double> shares(usable_cores());
    // Each thread looks from its own start, since starting many takes a while.
    parallel_for(usable_cores(), [&](int64_t core) {
      const double before_s = own_time_s();
      const double start_s = now_s();
      while (now_s() - start_s < kLookS) {
      }
      shares[core] = (own_time_s() - before_s) / (now_s() - start_s);
    });
    return std::accumulate(shares.begin(), shares.end(), 0.0) / usable_cores();
  };
  // Our own pools may still be spinning at the first look, and the scheduler may not have spread the threads yet.
  constexpr int kLooks = 3;
  for (int look = 0; look < kLooks; ++look) {
    if (share_of_cores() >= kLeastShare) return false;
  }
  return true;
}

}  // namespace kgauge
