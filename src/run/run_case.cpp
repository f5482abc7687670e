#include "run/run_case.h"

#include <mutex>
#include <numeric>

#include "base/clock.h"
#include "base/parallel.h"
#include "measure/measure.h"
#include "measure/round_trip.h"
#include "verify/verifier.h"

namespace kgauge {
namespace {

void verify_and_measure(const Case& c, Device& device, const RunOptions& options, const OnPhase& on_phase,
                        Result& result) {
  on_phase(Phase::Build);
  Kernel kernel(c, device);
  if (options.digest_code) result.code_digest = code_digest(c, device);
  device.finish();
  const double start_s = now_s();
  Verifier verifier(c, device, kernel, options.verify, result, reference_phases(on_phase));
  on_phase(Phase::Verify);
  verifier.check_first_fill();
  std::optional<Timing> timing;
  double timing_s = 0;
  if (options.timed && c.timed && !options.verify.sanitize) {
    on_phase(Phase::Time);
    const auto check = [&](const Copies& copies, int64_t first, int64_t count) {
      const double before_s = now_s();
      verifier.check_timed(copies, first, count);
      timing_s -= now_s() - before_s;
    };
    const auto stage = [&]() -> Copies& { return verifier.stage_for_timing(); };
    timing_s -= now_s();
    timing = measure(c, device, kernel, stage, options.measure, check, result.notes);
    if (c.offload == Offload::Device) {
      const Copies& staged = stage();
      timing->round_trip_us = round_trip_us(c, device, kernel, staged, options.measure.budget_s / 2);
      check(staged, 0, 1);
    }
    timing_s += now_s();
    on_phase(Phase::Verify);
  }
  verifier.check_other_values();
  verifier.conclude();
  result.verify_ms = (now_s() - start_s - timing_s) * 1000;
  result.timing = std::move(timing);  // only now, so that no failure carries a speed
}

}  // namespace

std::optional<Failure> failure_of(const Case& c, const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const WrongAnswer& wrong) {
    return Failure{Status::Wrong, wrong.what()};
  } catch (const KernelFault& fault) {
    return Failure{Status::Crashed, fault.what()};
  } catch (const Error& error) {
    return Failure{Status::Error, (error.located() ? "" : c.where().prefix()) + error.what()};
  } catch (const std::exception& thrown) {
    return Failure{Status::Crashed, fmt::format("an exception was thrown: {}", thrown.what())};
  }
}

Result run_case(const Case& c, Device& device, const RunOptions& options, const OnPhase& on_phase) {
  Result result = result_for(c, Status::Error);
  result.seed = options.verify.seed;
  if (const std::optional<Failure> failure =
          failure_of(c, [&] { verify_and_measure(c, device, options, on_phase, result); })) {
    result.status = failure->status;
    result.reason = failure->reason;
  }
  return result;
}

void build_cases(const std::vector<Case>& cases, Device& device, const std::function<void()>& on_progress) {
  std::vector<std::function<void()>> builds;
  for (const Case& c : cases) {
    for (const Code& code : c.codes) builds.emplace_back([&device, &code] { (void)device.compile(code); });
    append(builds, verifier_builds(c, device));
  }
  // Neighbours often share a build, and would all wait for the one thread that does it. A stride parts them.
  const auto count = static_cast<int64_t>(builds.size());
  int64_t stride = count / usable_cores() + 1;
  while (std::gcd(stride, count) > 1) ++stride;
  std::mutex reporting;
  parallel_for(count, [&](int64_t i) {
    try {
      builds[i * stride % count]();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the cache remembers it for the case to report
    }
    const std::scoped_lock lock(reporting);
    on_progress();
  });
}

}  // namespace kgauge
