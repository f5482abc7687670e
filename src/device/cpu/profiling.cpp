#include "device/cpu/profiling.h"

#include <execinfo.h>
#include <sys/time.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <ctime>
#include <span>

#include "base/clock.h"
#include "base/handle.h"

namespace kgauge {
namespace {

// The system samples at its own tick, which is every 1 to 10 ms.
constexpr size_t kEnoughStacks = 100, kMostStacks = 4096;
constexpr double kLongestSamplingS = 0.5, kCountingS = 0.15;

// Whole stacks, so that time in a library's function goes to the line that called it.
using Stack = std::array<void*, 24>;
std::atomic<Stack*> sampled_stacks = nullptr;
std::atomic<size_t> stack_count = 0;

void take_stack(int /*signal*/) {
  const int saved = errno;
  Stack* stacks = sampled_stacks;
  if (const size_t at = stacks != nullptr ? stack_count++ : kMostStacks; at < kMostStacks)
    ::backtrace(stacks[at].data(), std::tuple_size_v<Stack>);
  errno = saved;
}

Handle<int> start_sampling() {
  ::backtrace(Stack().data(), 1);  // its first call loads the unwinder, which a handler must not do
  struct sigaction action {};
  struct sigaction old_action {};
  action.sa_handler = take_stack;
  action.sa_flags = SA_RESTART;
  ::sigaction(SIGPROF, &action, &old_action);
  const itimerval every_millisecond{{0, 1000}, {0, 1000}};
  itimerval old_timer{};
  ::setitimer(ITIMER_PROF, &every_millisecond, &old_timer);
  return {0, [old_action, old_timer](int) {
            sampled_stacks = nullptr;
            ::setitimer(ITIMER_PROF, &old_timer, nullptr);
            std::signal(SIGPROF, SIG_IGN);  // which drops one that is pending, and would end the process
            ::sigaction(SIGPROF, &old_action, nullptr);
          }};
}

double seconds_on(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

// By the innermost frame that is in the kernel's code.
std::map<const CompiledFunction*, PcSamples> samples_in(std::span<const Stack> stacks,
                                                        const std::vector<LoadedCode>& all) {
  std::map<const CompiledFunction*, PcSamples> samples;
  const auto add = [&](const void* frame) {
    for (const auto& [listing, address] : all) {
      const uint64_t offset = reinterpret_cast<uintptr_t>(frame) - address;
      for (const CompiledFunction& function : listing.functions) {
        const std::vector<Instruction>& code = function.instructions;
        if (code.empty() || offset < code.front().offset || offset > code.back().offset || code.back().where.line == 0)
          continue;
        ++samples[&function][offset].running;
        return true;
      }
    }
    return false;
  };
  for (const Stack& stack : stacks) static_cast<void>(std::any_of(stack.begin(), stack.end(), add));
  return samples;
}

// Apart from the sampling, whose timer makes Linux advance the process's clock only at each tick.
std::optional<double> count_busy_cores(const ProfileRequest& request, double cores) {
  double wall_s = 0;
  double process_s = 0;
  double thread_s = 0;
  const double end_s = now_s() + kCountingS;
  do {
    request.replay_within([&](const std::function<void()>& work) {
      const std::array before{now_s(), seconds_on(CLOCK_THREAD_CPUTIME_ID), seconds_on(CLOCK_PROCESS_CPUTIME_ID)};
      work();
      process_s += seconds_on(CLOCK_PROCESS_CPUTIME_ID) - before[2];
      thread_s += seconds_on(CLOCK_THREAD_CPUTIME_ID) - before[1];
      wall_s += now_s() - before[0];
    });
  } while (now_s() < end_s);
  // The caller's own time stands in for the wall's, which grows when other processes take the cores.
  const double span_s = thread_s > process_s / (2 * cores) ? std::min(thread_s, wall_s) : wall_s;
  return process_s > 0 && span_s > 0 ? std::optional(std::min(process_s / span_s, cores)) : std::nullopt;
}

std::vector<Stack> sample_stacks(const ProfileRequest& request) {
  std::vector<Stack> stacks(kMostStacks);
  stack_count = 0;
  {
    const Handle<int> sampling = start_sampling();
    const double end_s = now_s() + kLongestSamplingS;
    do {
      request.replay_within([&](const std::function<void()>& work) {
        sampled_stacks = stacks.data();
        work();
        sampled_stacks = nullptr;
      });
    } while (stack_count < kEnoughStacks && now_s() < end_s);
  }
  stacks.resize(std::min(stack_count.load(), kMostStacks));
  return stacks;
}

}  // namespace

Profile profile_on_cpu(const ProfileRequest& request, int64_t cores) {
  Profile profile{.cores_busy = count_busy_cores(request, static_cast<double>(cores))};
  if (request.code.empty()) return profile;
  for (const LoadedCode& code : request.code) {
    append(profile.remarks, code.listing.remarks);
    if (!code.listing.absence.empty()) add_unique(profile.gaps, code.listing.absence);
  }
  for (const auto& [function, samples] : samples_in(sample_stacks(request), request.code))
    add_sites(profile.kernel("").sites, *function, samples);
  return profile;
}

}  // namespace kgauge
