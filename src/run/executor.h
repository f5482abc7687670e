// The one path that every case takes: build, load, verify, time in turn, and verify again.
#pragma once

#include "measure/measure.h"
#include "run/options.h"
#include "verify/open_problem.h"

namespace kgauge {

// What an earlier task found of a case.
struct Verified {
  std::string code_digest;
  uint64_t checksum = 0;
  Earlier timing;
  double bytes = 0;
  UpperLimits at_most;
};
KGAUGE_FIELDS(Verified, code_digest, checksum, timing, bytes, at_most)

// The short look that a search takes at each variant: the first fill, and a few launches.
struct Screening {
  std::optional<double> best_us;  // so far. One that is far behind in its checked launches is not timed further
  Strings known_code;             // digests of code that has been screened, and so is not run again
  std::optional<double> timeout_s;
};
KGAUGE_FIELDS(Screening, best_us, known_code, timeout_s)

// Cases that are timed in turn. `run` gives one at a time, the gate the variants of both sides, and `kgauge.compare`
// its callables.
struct Task {
  std::vector<Case> cases;
  RunOptions options;
  // For a paired trial, one for each case. They then share their buffers, are checked by their checksums, and are timed
  // until their ratios are known to within `ratio_interval`.
  std::vector<Verified> verified;
  double ratio_interval = 0;
  uint64_t order_seed = 0;
  // Tasks that have one key have one problem.
  std::string problem_key;
  Retention retention;
  std::optional<Screening> screening;  // of one case
};
KGAUGE_FIELDS(Task, cases, options, verified, ratio_interval, order_seed, problem_key, retention, screening)

bool needs_python(const Task& task);

class Executor {
 public:
  // There is a device for each case, and a result. One that fails on buffers of its own costs the others nothing. A
  // fault that the process does not survive is the supervisor's to report, by the last phase.
  std::vector<Result> run(
      const Task& task, const std::vector<Device*>& devices, const OnPhase& on_phase = [](Phase) {});

 private:
  std::string open_key_;
  std::shared_ptr<OpenProblem> open_;
};

// What `work` throws, if anything, as it is reported for the case.
std::optional<Failure> failure_of(const Case& c, const std::function<void()>& work);

// Times a callable that has no tensors and is not checked. Whatever it throws is passed on.
Timing time_unchecked(Device& device, std::shared_ptr<Callable> callable, const MeasureOptions& options,
                      Strings& notes);

}  // namespace kgauge
