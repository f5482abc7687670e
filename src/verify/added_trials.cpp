// The verifier's trials on fills of its own, and the lost blocks that it plants to see what they are worth.
#include <algorithm>

#include "formula/emit.h"
#include "verify/verifier.h"

namespace kgauge {

bool Verifier::would_show(const LostTerms& lost) {
  const Implementation& implementation = case_.implementation;
  const std::string key = fmt::format("{} {} {} {} {} {}", trial_.key, lost.stage, lost.start, lost.count,
                                      packed(implementation.precision), packed(implementation.tolerance));
  return open_.fact(key, [&] {
    on_phase_(Phase::Reference);
    const std::vector<Expected> planted = evaluate_formula_with(
        lost, open_.job_for(trial_, inputs_, implementation.precision, on_phase_), own_reference());
    on_phase_(Phase::Verify);
    for (size_t i = 0; i < planted.size(); ++i) {
      const Block& values = planted[i].values;
      if (values.buffer == nullptr) continue;
      const kg::Shown shown = context_.plant({.expected = own_reference()[i].values.pointer<kg::Bounded>(),
                                              .planted = values.pointer<kg::Bounded>(),
                                              .elements = values.size_bytes / int64_t{sizeof(kg::Bounded)},
                                              .accuracy = accuracy_of(i)});
      if (shown.planted > 0) return true;
    }
    return false;
  });
}

void Verifier::measure_without_combs(const AddedFills& fills) {
  for (const LongReduction& reduction : fills.reductions()) {
    if (reduction.tensor >= 0) continue;
    const int64_t block = reduction.extent / blocks_in(reduction.extent);
    // Under a causal mask the first rows have only the first terms.
    if (would_show({reduction.stage, reduction.extent / 2, block}) || would_show({reduction.stage, 0, block})) continue;
    // The maximum that a softmax takes off cancels, and can lose anything.
    if (reduction.is_sum || would_show({reduction.stage, 1, reduction.extent})) meter_.miss_lost_block();
  }
}

bool Verifier::check_added(const Trial& trial) {
  try {
    begin(trial);
  } catch (const OutsideDomain&) {
    on_phase_(Phase::Verify);
    return false;
  }
  launch_and_judge(0);
  add_unique(result_.checks, trial.check);
  return true;
}

void Verifier::check_combs(const AddedFills& fills, bool of_sums) {
  const CombFills combs = fills.combs(of_sums);
  if (combs.trials.empty()) return;
  const bool defined = check_added(combs.trials[0]);
  bool worthwhile = fills.reductions().empty();
  for (const LongReduction& reduction : fills.reductions()) {
    if (reduction.is_sum != of_sums || reduction.tensor < 0) continue;
    // The first trial has a tooth at the start of the first row.
    const bool shows = defined && would_show({reduction.stage, 0, 1});
    worthwhile |= shows;
    if (shows ? !combs.covered.contains(reduction.tensor) : of_sums) meter_.miss_lost_block();
  }
  // Even a maximum that cancels must see both ends, or the exponential overflows.
  const size_t count = worthwhile ? combs.trials.size() : std::min<size_t>(combs.trials.size(), defined ? 2 : 0);
  for (size_t i = 1; i < count; ++i) check_added(combs.trials[i]);
}

void Verifier::check_added_fills(const AddedFills& fills) {
  for (const bool of_sums : {true, false}) check_combs(fills, of_sums);
  const auto is_stable = [&](const Trial& trial) {
    return open_.fact(trial.key, [&] {
      begin(trial);
      for (size_t i = 0; i < tensors_.size(); ++i) {
        if (expected_[i].values.buffer == nullptr) continue;
        OutputCheck check = output(i, launcher_.staged(), 0, 1);
        check.lenient = false;
        if (check.tally().not_finite > 0) return false;
      }
      return true;
    });
  };
  for (const Trial& trial : fills.other_scales_and_signs(is_stable)) check_added(trial);
  for (const Trial& trial : fills.of_given_arrays()) check_added(trial);
  for (const Trial& trial : fills.last_resorts()) {
    if (!meter_.why_too_weak().empty()) check_added(trial);
  }
}

}  // namespace kgauge
