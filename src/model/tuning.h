// What one search found: of one kernel, at one point of the axes, on one device.
#pragma once

#include "model/case.h"

namespace kgauge {

// The quick time of a variant that was the fastest so far.
struct Improvement {
  int64_t evaluated = 0;
  double time_us = 0;
};
KGAUGE_FIELDS(Improvement, evaluated, time_us)

struct Importance {
  std::string param;
  double share = 0;
};
KGAUGE_FIELDS(Importance, param, share)

// How many variants ended so: "timed", "identical", or a cause.
struct OutcomeCount {
  std::string outcome;
  int64_t count = 0;
};
KGAUGE_FIELDS(OutcomeCount, outcome, count)

struct Tuning {
  std::string benchmark, kernel, device, device_name;
  Scope axes;
  std::optional<Scope> best;  // none if no variant passed
  std::optional<double> time_us;
  bool verified = false;  // the winner is `ok`
  Strings finalists;      // the ids of the cases that passed the full check, the fastest first
  int64_t tied = 0;       // how many after the first cannot be told from it
  int64_t evaluated = 0;
  double space = 0;
  bool space_at_most = false;  // it was not listed, so `space` also counts what `where` excludes
  double search_s = 0;
  std::vector<OutcomeCount> outcomes;
  std::vector<Improvement> progress;
  std::vector<Importance> importance;  // the largest first

  // Counts one more variant. Infinity stands for no time.
  void count(const std::string& outcome, double quick_us);
  // Takes in another shard's search of the same space. The progress and the shares stay those of the winner's part.
  void join(Tuning other);
  // "gemm/tiled/n=2048"
  [[nodiscard]] std::string id() const { return case_id({.benchmark = benchmark, .kernel = kernel, .axes = axes}); }
};
void fields(Archive& archive, Tuning& tuning);

}  // namespace kgauge
