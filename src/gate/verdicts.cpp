#include "gate/verdicts.h"
#include "base/cache.h"
#include "gate/resource_changes.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace kgauge {
namespace {

struct Ruling {
  std::optional<Verdict> verdict;
  std::string reason;
};

// Why a side that is not broken gave no time.
std::string why_untimed(const Side& side, const std::string& who) {
  if (side.sound()) return who + " only checks it";
  const char* what = side.state == Side::State::Skipped ? "skips it" : "does not have it";
  return fmt::format("{} {}{}{}", who, what, side.reason.empty() ? "" : ": ", side.reason);
}

std::string error_growth(const Pair& pair, double factor) {
  for (const auto& [name, head] : pair.head.errors) {
    const auto base = pair.base.errors.find(name);
    if (base != pair.base.errors.end() && head.size > factor * std::max(base->second.size, base->second.floor))
      return fmt::format("{} grew from {:.2g} to {:.2g}", name, base->second.size, head.size);
  }
  return "";
}

std::string why_noisy(const Pair& pair, double threshold) {
  const bool saved = pair.pairing == Pairing::None;
  const size_t trials = pair.trials();
  const std::optional<double> least = pair.smallest_detectable();
  const std::string seen =
      least ? fmt::format("the smallest change that could have been seen is {:.1f}%", 100 * std::max(*least, threshold))
            : "";
  if (trials >= kLeastTrials && least) return seen + (saved ? "; save more trials" : "; raise --trials and --budget");
  return fmt::format("too few trials to decide ({} a side){}{}; take at least five", trials, least ? ", and " : "",
                     seen);
}

Speed speed_of_pair(const Pair& pair, double threshold) {
  return pair.change ? speed_of(*pair.change, threshold) : Speed::Unknown;
}

Ruling rule_on_time(const Pair& pair, const GateOptions& options) {
  const Speed speed = speed_of_pair(pair, options.threshold);
  const std::string growth = pair.identical ? "" : error_growth(pair, options.error_factor);
  if (speed == Speed::Slower) {
    const std::string changes = resource_changes(pair);
    return {Verdict::Regression, changes + (changes.empty() || growth.empty() ? "" : "; ") + growth};
  }
  const std::string noise = speed == Speed::Unknown ? why_noisy(pair, options.threshold) : "";
  if (!growth.empty()) return {Verdict::Numerics, growth + (noise.empty() ? "" : "; as for the time, " + noise)};
  return {speed == Speed::Faster ? Verdict::Improvement
          : speed == Speed::Same ? Verdict::Neutral
                                 : Verdict::Noisy,
          noise};
}

bool is_allowed(const Pair& pair, const Strings& globs) { return !globs.empty() && matches_filters(pair, globs); }

// A [check] shape goes with the timed cases that it was derived from.
bool is_allowed_weaker(const Pair& pair, const GateOptions& options) {
  return is_allowed(pair, options.allow_weakened) || (!pair.head.ran() && is_allowed(pair, options.allow_missing));
}

bool blocks(const Pair& pair, std::optional<Verdict> verdict, const GateOptions& options) {
  switch (verdict.value_or(Verdict::Neutral)) {
    case Verdict::Correctness:
    case Verdict::Regression: return true;
    case Verdict::Missing: return !is_allowed(pair, options.allow_missing);
    case Verdict::Weakened: return !is_allowed_weaker(pair, options);
    case Verdict::New: return options.fail_on_new;
    // A larger error must not be a way round --fail-on-noisy.
    case Verdict::Numerics:
      return options.fail_on_numerics ||
             (options.fail_on_noisy && speed_of_pair(pair, options.threshold) == Speed::Unknown);
    case Verdict::Noisy: return options.fail_on_noisy;
    default: return false;
  }
}

// Of a head that is sound.
Ruling rule_on_comparison(const Pair& pair, const GateOptions& options) {
  const Side& base = pair.base;
  if (base.broken()) return {Verdict::New, "base is broken: " + base.reason};
  if (!base.sound() || !base.timed) return {Verdict::New, why_untimed(base, "base")};
  if (!pair.difference.empty()) return {Verdict::New, pair.difference + ", so the times are not compared"};
  if (!pair.identical || options.always_measure) return rule_on_time(pair, options);
  // Saved runs may be compared for the sake of a new driver or another machine.
  const Speed speed = speed_of_pair(pair, options.threshold);
  if (speed != Speed::Slower && speed != Speed::Faster) return {Verdict::Unchanged};
  return {rule_on_time(pair, options).verdict, "the compiled code is identical, so something else has changed"};
}

Ruling rule_on(const Pair& pair, const GateOptions& options) {
  const Side& base = pair.base;
  const Side& head = pair.head;
  if (head.broken()) return {Verdict::Correctness, head.reason};
  if (!pair.unexplained.empty() && base.sound())
    return {Verdict::Correctness, "while both sides ran, and not again once they were parted, " + pair.unexplained};
  if (pair.silent) return {Verdict::Missing, "it printed no measurement that kgauge can read; see docs/gate.md"};
  if (!head.sound() && !base.ran()) return {std::nullopt, (head.reason.empty() ? base : head).reason};
  if (!head.sound() && !pair.weakening.empty()) return {Verdict::Weakened, pair.weakening};
  if (!head.sound() || (!head.timed && base.timed && base.ran())) return {Verdict::Missing, why_untimed(head, "head")};
  Ruling compared = rule_on_comparison(pair, options);
  // Allowing a weaker check does not allow a slower kernel.
  const bool outranks = head.timed && is_allowed_weaker(pair, options) && blocks(pair, compared.verdict, options);
  return pair.weakening.empty() || outranks ? std::move(compared) : Ruling{Verdict::Weakened, pair.weakening};
}

// Where a whole kernel is gone, or its timed cases are weakened too, those say all that there is to say.
void mark_lost_check_shapes(Comparison& comparison) {
  const auto kernel_of = [](const Pair& pair) { return Strings{pair.benchmark, pair.kernel, pair.device}; };
  std::set<Strings> in_head;
  std::set<Strings> missing;
  std::set<Strings> weakened;
  for (const Pair& pair : comparison.pairs) {
    if (pair.head.ran()) in_head.insert(kernel_of(pair));
    if (pair.base.timed && pair.base.ran() && !pair.head.ran()) missing.insert(kernel_of(pair));
    if (pair.head.timed && !pair.weakening.empty()) weakened.insert({digest(kernel_of(pair)), pair.weakening});
  }
  for (Pair& pair : comparison.pairs) {
    if (!pair.head.timed && weakened.contains({digest(kernel_of(pair)), pair.weakening})) pair.weakening.clear();
    const bool lost = !pair.base.timed && pair.base.ran() && pair.head.state == Side::State::Absent;
    if (lost && (in_head.contains(kernel_of(pair)) || !missing.contains(kernel_of(pair))))
      pair.weakening = "head no longer checks this shape";
  }
}

bool is_quiet_check_shape(const Pair& pair) {
  const auto is_timed = [](const Side& side) { return side.state != Side::State::Absent && side.timed; };
  const bool lost = pair.head.state == Side::State::Skipped && pair.base.ran();
  return !is_timed(pair.base) && !is_timed(pair.head) && !pair.head.broken() && !lost && pair.weakening.empty() &&
         !(pair.base.timed && pair.head.timed);
}

}  // namespace

bool may_be_timed(const Pair& pair, const GateOptions& options) {
  return pair.weakening.empty() || is_allowed_weaker(pair, options);
}

void conclude(Comparison& comparison) {
  mark_lost_check_shapes(comparison);
  std::erase_if(comparison.pairs, is_quiet_check_shape);
  for (Pair& pair : comparison.pairs) {
    Ruling ruling = rule_on(pair, comparison.options);
    pair.verdict = ruling.verdict;
    pair.reason = std::move(ruling.reason);
    pair.blocks = blocks(pair, pair.verdict, comparison.options);
    // A wrong answer has no speed, and a change is given only where it was judged.
    if (!pair.base.sound()) pair.base.times_us.clear();
    if (!pair.head.sound() || pair.verdict == Verdict::Correctness) pair.head.times_us.clear();
    if (pair.verdict < Verdict::Weakened || pair.verdict == Verdict::New) pair.change.reset();
    if (pair.verdict == Verdict::Unchanged && !pair.change) pair.base.times_us = pair.head.times_us = {};
  }
}

}  // namespace kgauge
