#include "base/process_state.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <clocale>
#include <csignal>
#include <future>
#include <limits>

#include "base/process.h"
#include "base/shared_library.h"

namespace kgauge {
namespace {

template <typename T>
std::string raw_bytes(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

int64_t entries_in(const Path& folder) {
  std::error_code ignored;
  return std::distance(std::filesystem::directory_iterator(folder, ignored), {});
}

// Found by trial, since each processor keeps these modes elsewhere.
std::string float_mode() {
  volatile float least = std::numeric_limits<float>::min();
  volatile float subnormal = std::numeric_limits<float>::denorm_min();
  volatile float third = 1;
  least = least / 4;
  subnormal = subnormal * 0x1p30F;
  third = third / 3;
  return fmt::format("{} {:a} {:a} {:a}", std::fegetround(), float{least}, float{subnormal}, float{third});
}

// These settings belong to a thread, and a new thread has the defaults. So they can be judged even if the code under
// test is what loaded the runtime.
std::string openmp_changes() {
  std::string changed;
  for (const char* name : {"libgomp.so.1", "libomp.so.5", "libomp.so", "libiomp5.so", "libomp.dylib"}) {
    const std::optional<SharedLibrary> runtime = SharedLibrary::loaded(name);
    if (!runtime) continue;
    const auto settings = [&] {
      std::vector<int> values(2);
      runtime->required<void (*)(int*, int*)>("omp_get_schedule")(&values[0], &values[1]);
      for (const char* query : {"omp_get_max_threads", "omp_get_dynamic", "omp_get_max_active_levels"})
        values.push_back(runtime->required<int (*)()>(query)());
      return values;
    };
    if (settings() != std::async(std::launch::async, settings).get()) changed += name;
  }
  return changed;
}

std::string scheduling() {
  std::string state = std::to_string(::getpriority(PRIO_PROCESS, 0));
#ifdef __linux__
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  ::sched_getaffinity(0, sizeof(allowed), &allowed);
  state += raw_bytes(allowed) + raw_bytes(::sched_getscheduler(0));
#endif
  return state;
}

std::string signal_handling() {
  std::string state;
  sigset_t blocked;
  ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  // The C library keeps those above for its threads.
  constexpr int kStandardSignals = 32;
  for (int signal = 1; signal < kStandardSignals; ++signal) {
    struct sigaction action {};
    ::sigaction(signal, nullptr, &action);
    state += raw_bytes(action.sa_handler) + raw_bytes(sigismember(&blocked, signal));
  }
  for (const auto which : {ITIMER_REAL, ITIMER_VIRTUAL, ITIMER_PROF}) {
    itimerval timer{};
    ::getitimer(which, &timer);
    state += timerisset(&timer.it_value) ? '1' : '0';
  }
  return state;
}

std::string limits() {
  const mode_t mask = ::umask(0);
  ::umask(mask);
  std::string state = raw_bytes(mask);
  for (int resource = 0; resource < RLIM_NLIMITS; ++resource) {
    rlimit limit{};
    ::getrlimit(resource, &limit);
    state += raw_bytes(limit);
  }
  return state;
}

std::string standard_streams() {
  std::string state;
  for (int descriptor = 0; descriptor <= Child::kChannelDescriptor; ++descriptor) {
    struct stat status {};
    ::fstat(descriptor, &status);
    state += raw_bytes(status.st_dev) + raw_bytes(status.st_ino);
  }
  return state;
}

bool has_children() {
  siginfo_t info{};
  return ::waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

}  // namespace

ProcessState::ProcessState() : descriptors_(entries_in("/dev/fd")), threads_(entries_in("/proc/self/task")) {
  std::error_code ignored;
  parts_ = {{"the floating-point mode", float_mode()},
            {"OpenMP's settings", openmp_changes()},
            {"the affinity or the priority", scheduling()},
            {"the working folder", std::filesystem::current_path(ignored)},
            {"the environment", join(environment_with({}), "\n") + std::setlocale(LC_ALL, nullptr)},
            {"the handling of signals", signal_handling()},
            {"the limits of the process", limits()},
            {"the standard streams", standard_streams()},
            {"the child processes", raw_bytes(has_children())}};
}

std::string ProcessState::change_to(const ProcessState& now, bool with_threads) const {
  constexpr int64_t kDriversDescriptors = 16;
  for (const auto& [name, value] : parts_) {
    if (now.parts_.at(name) != value) return name;
  }
  if (now.descriptors_ > descriptors_ + kDriversDescriptors) return "the open descriptors";
  return with_threads && now.threads_ > threads_ ? "the running threads" : "";
}

}  // namespace kgauge
