// A Result: all that was found out about one Case.
#pragma once

#include <array>

#include "case/case.h"
#include "case/roofline.h"

namespace kgauge {

enum class Status { Ok, Unverified, Wrong, Crashed, Error, Skipped };
std::string status_name(Status status);

// A note that is said once for a table, and not for each of its rows.
constexpr const char* kCutDownNote = "with no GPU the sweep is cut down, so that it ends soon; --axis sets other sizes";

// Stands between a reason and its command.
constexpr const char* kRepeatWith = "\nrepeat with: ";

// The kernel of a case that times its benchmark's reference.
constexpr const char* kReferenceKernel = "reference";

// A check failed. The message says which, and what can be told of why.
class WrongAnswer : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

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
};

struct ErrorSize {
  double max_abs = 0;
  double of_bound = 0;  // the largest error as a share of its element's bound
};

// One output on the timed fill: what lets two runs be compared.
struct OutputFacts {
  uint64_t reference_digest = 0;  // of the expected values
  double max_abs = 0;
  double error_floor = 0;  // errors below this differ by luck
};

// Where an output is wrong. Its last dimension runs across, and all the others together run down.
struct WrongMap {
  std::string tensor;
  Shape shape;
  int64_t cell_rows = 1, cell_columns = 1;  // the elements that one cell covers
  // A character for each cell: '.' is sound, 'u' unwritten, 'n' not finite, 'z' zero and 'w' otherwise wrong. It is a
  // capital if every element in the cell is wrong.
  Strings cells;
};

struct Result : CaseName {
  Status status = Status::Error;
  std::string reason;
  std::string repeat;  // for a failure, the command that shows it again
  Strings notes;
  Strings checks;  // those that passed
  std::optional<ErrorSize> error;
  std::optional<Timing> timing;
  std::optional<int> launches;
  std::optional<double> flops;
  double bytes = 0;
  Precision precision;
  std::optional<Tolerance> tolerance;
  std::string fill;  // the one that is timed
  uint64_t seed = 0;
  double verify_ms = 0;  // wall clock of all checks, references included
  std::vector<OutputFacts> outputs;
  uint64_t checksum = 0;    // of the kernel's outputs on the timed fill
  std::string code_digest;  // of the compiled code and its launches
  Offload offload = Offload::No;
  std::optional<Roofline> roofline;
  std::optional<WrongMap> wrong_map;
  std::string pool;         // "cuda:all", if the devices shared the cases
  std::string device_name;  // merged results may have several for one device
  std::string fingerprint;  // of all that it depends on, for --resume

  [[nodiscard]] std::string full_reason() const { return repeat.empty() ? reason : reason + kRepeatWith + repeat; }
  // Results at one place are set side by side.
  [[nodiscard]] const std::string& place() const { return pool.empty() ? device : pool; }
  [[nodiscard]] bool failed() const {
    return status == Status::Wrong || status == Status::Crashed || status == Status::Error;
  }
};

// Equal for two results whose references gave the same values on the timed fill. Empty if none was compared.
std::string reference_digest(const Result& result);

// A result that holds what is known of the case before it runs.
Result result_for(const Case& c, Status status, const std::string& reason = "");

}  // namespace kgauge
