#include "base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace kgauge {

int usable_cores() {
  static const int cores = [] {
#ifdef __linux__
    cpu_set_t allowed;
    if (::sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
#endif
    return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  }();
  return cores;
}

void parallel_for(int64_t count, const std::function<void(int64_t)>& work, int threads) {
  std::atomic<int64_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr first_failure;
  const auto drain = [&] {
    try {
      for (int64_t i = next++; i < count && !failed; i = next++) work(i);
    } catch (...) {
      if (!failed.exchange(true)) first_failure = std::current_exception();
    }
  };
  std::vector<std::future<void>> helpers;
  for (int64_t i = 1; i < std::min<int64_t>(count, threads); ++i)
    helpers.push_back(std::async(std::launch::async, drain));
  drain();
  for (std::future<void>& helper : helpers) helper.get();
  if (first_failure) std::rethrow_exception(first_failure);
}

}  // namespace kgauge
