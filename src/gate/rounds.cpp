#include "gate/rounds.h"

#include <algorithm>

#include "stats/sequential.h"

namespace kgauge {

void run_rounds(Comparison& comparison, const std::vector<RoundSource>& sources, const std::function<double()>& now_s) {
  const GateOptions& options = comparison.options;
  const double start_s = now_s();
  bool last = false;
  for (int round = 0; !last; ++round) {
    bool ran = false;
    for (const RoundSource& source : sources) ran |= source(round);
    // Rounds that end before the first look would have been for nothing, so the budget gives way to it.
    const bool spent = round + 1 >= kFirstLook && now_s() - start_s >= options.budget_s;
    last = !ran || spent || round + 1 >= options.most_rounds;
    const auto tested = std::count_if(comparison.pairs.begin(), comparison.pairs.end(),
                                      [](const Pair& pair) { return !pair.log_ratios.empty(); });
    // Shards share the suite's false alarms equally.
    const int shards = comparison.shard ? comparison.shard->count : 1;
    const SuitePlan plan{std::max(static_cast<int>(tested), 1) * shards, options.most_rounds};
    for (Pair& pair : comparison.pairs) {
      if (!pair.is_open()) continue;
      pair.change =
          look_at(pair.log_ratios, {kSuiteFalseAlarms, options.threshold, pair.rounding_margin()}, plan, last);
    }
  }
}

}  // namespace kgauge
