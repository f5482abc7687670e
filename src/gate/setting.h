// What every way of comparing two sides is given.
#pragma once

#include "model/comparison.h"
#include "run/run_job.h"
#include "run/split.h"

namespace kgauge {

struct Setting {
  const Spawner& spawner;
  Selection selection;
  RunOptions run;
  double program_timeout_s = 300;  // for one run of a benchmark program
  GateOptions gate;
  Sharder* sharder = nullptr;  // under --shard
  OnProgress on_progress = [](auto&&...) {};
};

// Something that each side has one of.
template <typename T>
struct Both {
  T base, head;
  T& of(bool is_head) { return is_head ? head : base; }
  [[nodiscard]] const T& of(bool is_head) const { return is_head ? head : base; }
};

inline Side& side_of(Pair& pair, bool is_head) { return is_head ? pair.head : pair.base; }

}  // namespace kgauge
