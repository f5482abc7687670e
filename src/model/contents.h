// All that one command has to report, and the document that holds it.
#pragma once

#include "model/comparison.h"
#include "model/tuning.h"

namespace kgauge {

// Of the JSON, which docs/results.md describes.
constexpr int kSchema = 1;

struct Report {
  std::vector<Result> results;
  std::vector<DeviceInfo> devices;
  std::string baseline;  // a kernel's name, or empty
  bool timed = true;     // false for `check`
  size_t not_run = 0;    // cases that an interrupt cut off
  std::vector<Ceilings> ceilings;
  std::optional<Shard> shard;
  std::vector<Machine> machines;  // empty unless it was read from files
  std::string pairing;            // "interleaved", for Python callables that took turns
  std::vector<Exclusion> exclusions;
  std::vector<Tuning> tunings;
};

// These are without the cases, which are many and so are written and read one at a time.
void heading_fields(Archive& archive, Report& report);
void heading_fields(Archive& archive, Comparison& comparison);

// Empty if the device is absent.
std::string device_name(const Result& result, const Report& report);

// A run, a comparison, or for `kgauge report` both.
struct Contents {
  std::optional<Report> run;
  std::optional<Comparison> comparison;
};

}  // namespace kgauge
