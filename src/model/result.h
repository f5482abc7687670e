// A Result: all that was found out about one Case.
#pragma once

#include <array>

#include "model/case.h"
#include "model/finding.h"
#include "model/roofline.h"

namespace kgauge {

enum class Status { Ok, Unverified, Wrong, Crashed, Error, Skipped };
constexpr auto names_of(Status /*any*/) {
  return std::array{"ok", "unverified", "wrong", "crashed", "error", "skipped"};
}

Status status_of(Cause cause);
// Whether the process or its device may no longer be sound. A merely inaccurate kernel leaves them so.
bool may_damage_process(Cause cause);

// A note that is said once for a table, and not for each of its rows.
constexpr const char* kCutDownNote = "with no GPU the sweep is cut down, so that it ends soon; --axis sets other sizes";
// The note of a result whose counts are upper limits. Empty if they are not.
std::string upper_limit_note(const UpperLimits& at_most);
// Stands between a reason and its command.
constexpr const char* kRepeatWith = "\nrepeat with: ";
// The kernel of a case that times its benchmark's reference.
constexpr const char* kReferenceKernel = "reference";

// A check failed. The message says which, and what can be told of why.
class WrongAnswer : public std::runtime_error {
 public:
  WrongAnswer(Cause cause, const std::string& message) : std::runtime_error(message), cause_(cause) {}
  [[nodiscard]] Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

KGAUGE_FIELDS(KernelTime, name, count, time_us)

// What an independent timer read for one call, in agreement with the figure.
struct SecondOpinion {
  std::string timer;
  double time_us = 0;
};
KGAUGE_FIELDS(SecondOpinion, timer, time_us)

struct Timing {
  std::vector<double> samples_us;  // a launch each, whatever the batch
  double median_us = 0, mean_us = 0, min_us = 0, p10_us = 0;
  std::array<double, 2> ci_us{};
  double busy_us = 0;   // the median of the time in which something ran; median_us also holds the gaps
  bool stable = false;  // the interval is as narrow as was asked
  std::string timer;
  std::string cache;   // "cold" or "warm"
  std::string method;  // "rotation", "rotation+eviction", "flush" or "none"
  int64_t copies = 1, batch = 1, warmup = 0;
  double sustained_s = 0;
  double sampling_ms = 0;  // wall clock, from the first probe to the last sample
  Clocks clocks;
  std::optional<double> round_trip_us;  // with the copies from and to the host
  std::optional<double> paired_us;      // beside others in turn: without the drift that they all shared
  std::optional<double> host_us;        // that the host takes to enqueue one call
  std::optional<SecondOpinion> second_opinion;
  std::vector<KernelTime> kernels;  // of a call that has several operations
};

// Whether calls one after another would wait for the host, and not for the device.
bool is_host_bound(const Timing& timing);
// The standard deviation of the samples, which other tools' formats ask for.
double deviation_us(const Timing& timing);

struct ErrorSize {
  double max_abs = 0;
  double of_bound = 0;  // the largest error as a share of its element's bound
};

// What is planted in the expected values to see whether the check would catch it.
enum class Fault { Zeros, Factor, NoWork, Shift, LostBlock };
constexpr auto names_of(Fault /*any*/) { return std::array{"zeros", "factor", "no-work", "shift", "lost-block"}; }

struct Sensitivity {
  std::optional<double> scale;  // the least common factor, above 1, that every output would show
  std::vector<Fault> blind_to;
};
KGAUGE_FIELDS(Sensitivity, scale, blind_to)

// A few sums of an output's expected values under random signs. Two references that agree within the bound give sums
// that agree within a few times `reach`.
struct Sketch {
  std::array<double, 4> sums{};
  double reach = 0;
  int64_t not_finite = 0;
};
KGAUGE_FIELDS(Sketch, sums, reach, not_finite)

// What lets two runs of one tensor be compared, whatever it is called.
struct TensorFacts {
  std::string name, type;
  bool input = false, output = false;
  Strings fills;  // each in one spelling
  // The rest is of an output that has a reference, on the timed fill.
  double max_abs = 0;
  double error_floor = 0;  // errors below this differ by luck
  double mean_bound = 0;
  // First on inputs that are drawn by their names, then on inputs that are drawn by their order.
  std::vector<Sketch> sketches;
};
KGAUGE_FIELDS(TensorFacts, name, type, input, output, fills, max_abs, error_floor, mean_bound, sketches)

// Where an output is wrong. Its last dimension runs across, and all the others together run down.
struct WrongMap {
  std::string tensor;
  Shape shape;
  int64_t cell_rows = 1, cell_columns = 1;  // the elements that one cell covers
  // A character for each cell: '.' is sound, 'u' unwritten, 'n' not finite, 'z' zero and 'w' otherwise wrong. It is a
  // capital if every element in the cell is wrong.
  Strings cells;
};

// Any further figure. Every report that lists metrics shows it, with no code of its own.
struct Metric {
  std::string name;
  double value = 0;
  std::string unit;
};
KGAUGE_FIELDS(Metric, name, value, unit)

// A new member also goes into `fields`, in result.cpp, which does not compile without it.
struct Outcome {
  Status status = Status::Error;
  std::string reason;
  std::optional<Cause> cause;  // none if it is ok, and in files from before there were causes
  std::string repeat;          // for a failure, the command that shows it again
  Strings notes;
  Strings checks;  // those that passed
  std::optional<ErrorSize> error;
  std::optional<Sensitivity> sensitivity;
  std::optional<Timing> timing;
  std::optional<int> launches;
  std::optional<double> flops;
  double bytes = 0;
  UpperLimits at_most;
  Precision precision;
  std::optional<Tolerance> tolerance;
  std::string fill;  // the one that is timed
  uint64_t seed = 0;
  double verify_ms = 0;  // wall clock of all checks, references included
  std::vector<TensorFacts> tensors;
  std::string reference_digest;  // of the expected values on the timed fill, bit for bit
  uint64_t checksum = 0;         // of the kernel's outputs on that fill
  std::string code_digest;       // of the compiled code and its launches
  std::string shared_state;      // what it changes that other code in its process would meet
  Offload offload = Offload::No;
  std::optional<Roofline> roofline;
  std::optional<WrongMap> wrong_map;
  std::vector<Metric> metrics;
  std::vector<Resources> resources;  // of each kernel in a call
  // These two are of `explain` alone.
  std::optional<std::vector<Finding>> findings;  // the costliest first
  std::optional<Profile> profile;
  std::string pool;         // "cuda:all", if the devices shared the cases
  std::string device_name;  // merged results may have several for one device
  std::string fingerprint;  // of all that it depends on, for --resume
};

struct Result : CaseName, Outcome {
  [[nodiscard]] std::string full_reason() const { return repeat.empty() ? reason : reason + kRepeatWith + repeat; }
  // Results at one place are set side by side.
  [[nodiscard]] const std::string& place() const { return pool.empty() ? device : pool; }
  [[nodiscard]] bool failed() const {
    return status == Status::Wrong || status == Status::Crashed || status == Status::Error;
  }
  // Sets the status, its cause and its reason, and takes any time away.
  void set_failure(const Failure& failure);
  // Adds to the metric of that name.
  void add_metric(const std::string& name, double value, const std::string& unit);
};
void fields(Archive& archive, Result& result);

// A result that holds what is known of the case before it runs.
Result result_for(const Case& c, const std::optional<Failure>& failure = {});

// A variant that does not fit its device is skipped if another at the same point runs there, and is otherwise an error.
void settle_unfit_variants(std::vector<Result>& results);

}  // namespace kgauge
