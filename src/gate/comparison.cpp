#include "gate/comparison.h"

#include <algorithm>
#include <cmath>

#include "spec/expand.h"
#include "stats/summary.h"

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
  if (speed == Speed::Slower) return {Verdict::Regression, growth};
  const std::string noise = speed == Speed::Unknown ? why_noisy(pair, options.threshold) : "";
  if (!growth.empty()) return {Verdict::Numerics, growth + (noise.empty() ? "" : "; as for the time, " + noise)};
  return {speed == Speed::Faster ? Verdict::Improvement
          : speed == Speed::Same ? Verdict::Neutral
                                 : Verdict::Noisy,
          noise};
}

Ruling rule_on(const Pair& pair, const GateOptions& options) {
  const Side& base = pair.base;
  const Side& head = pair.head;
  if (head.broken()) return {Verdict::Correctness, head.reason};
  if (!pair.unexplained.empty() && base.sound())
    return {Verdict::Correctness, "while both sides ran, and not again once they were parted, " + pair.unexplained};
  if (!head.sound() && !base.ran()) return {std::nullopt, (head.reason.empty() ? base : head).reason};
  if (!head.sound() || (!head.timed && base.timed && base.ran())) return {Verdict::Missing, why_untimed(head, "head")};
  if (base.broken()) return {Verdict::New, "base is broken: " + base.reason};
  if (!base.sound() || !base.timed) return {Verdict::New, why_untimed(base, "base")};
  if (const std::string difference = first_difference(base.problem, head.problem); !difference.empty())
    return {Verdict::New, difference + ", so the times are not compared"};
  if (pair.identical && !options.always_measure) return {Verdict::Unchanged};
  return rule_on_time(pair, options);
}

bool blocks(const Pair& pair, const GateOptions& options) {
  switch (pair.verdict.value_or(Verdict::Neutral)) {
    case Verdict::Correctness:
    case Verdict::Regression: return true;
    case Verdict::Missing: return options.allow_missing.empty() || !matches_filters(pair, options.allow_missing);
    // A larger error must not be a way round --fail-on-noisy.
    case Verdict::Numerics:
      return options.fail_on_numerics ||
             (options.fail_on_noisy && speed_of_pair(pair, options.threshold) == Speed::Unknown);
    case Verdict::Noisy: return options.fail_on_noisy;
    default: return false;
  }
}

bool is_quiet_check_shape(const Pair& pair) {
  const auto is_timed = [](const Side& side) { return side.state != Side::State::Absent && side.timed; };
  const bool lost = pair.head.state == Side::State::Skipped && pair.base.ran();
  return !is_timed(pair.base) && !is_timed(pair.head) && !pair.head.broken() && !lost &&
         !(pair.base.timed && pair.head.timed);
}

}  // namespace

std::string verdict_name(Verdict verdict) {
  constexpr std::array kNames{"CORRECTNESS", "MISSING",     "NEW",     "UNCHANGED", "REGRESSION",
                              "NUMERICS",    "IMPROVEMENT", "NEUTRAL", "NOISY"};
  return kNames.at(static_cast<size_t>(verdict));
}

std::string first_difference(const Facts& base, const Facts& head) {
  for (const Fact& before : base) {
    for (const Fact& after : head) {
      if (before.name != after.name || before.value == after.value) continue;
      return fmt::format("the {} changed{}", before.name,
                         before.readable ? fmt::format(" from {} to {}", before.value, after.value) : "");
    }
  }
  return "";
}

void Side::raise(State other, const std::string& why) {
  if (other <= state) return;
  state = other;
  reason = why;
}

void Side::absorb(const Side& other) {
  if (other.state == State::Absent) return;
  if (state == State::Absent || (other.sound() && !ran())) {
    *this = other;
    return;
  }
  raise(other.state, other.reason);
  append(times_us, other.times_us);
  for (const auto& [name, error] : other.errors) {
    if (Inaccuracy& worst = errors[name]; error.size >= worst.size) worst = error;
  }
}

bool Pair::is_open() const {
  return !change && !verdict && base.sound() && head.sound() && base.timed && head.timed &&
         first_difference(base.problem, head.problem).empty();
}

size_t Pair::trials() const {
  return pairing == Pairing::None ? std::min(base.times_us.size(), head.times_us.size()) : log_ratios.size();
}

double Pair::rounding_margin() const {
  double margin = 0;
  for (const Side* side : {&base, &head}) {
    if (!side->times_us.empty()) margin += side->resolution_us / 2 / median_of(side->times_us);
  }
  return margin;
}

std::optional<double> Pair::smallest_detectable() const {
  const double least = change ? std::expm1(change->estimate - change->low) : NAN;
  return std::isfinite(least) ? std::optional(least) : std::nullopt;
}

void conclude(Comparison& comparison) {
  std::erase_if(comparison.pairs, is_quiet_check_shape);
  for (Pair& pair : comparison.pairs) {
    Ruling ruling = rule_on(pair, comparison.options);
    pair.verdict = ruling.verdict;
    pair.reason = std::move(ruling.reason);
    pair.blocks = blocks(pair, comparison.options);
    // A wrong answer has no speed, and a change is given only where it was judged.
    if (!pair.base.sound()) pair.base.times_us.clear();
    if (!pair.head.sound() || pair.verdict == Verdict::Correctness) pair.head.times_us.clear();
    if (pair.verdict < Verdict::Regression) pair.change.reset();
    if (pair.verdict == Verdict::Unchanged) pair.base.times_us = pair.head.times_us = {};
  }
}

int exit_code(const Comparison& comparison) {
  const std::deque<Pair>& pairs = comparison.pairs;
  if (std::any_of(pairs.begin(), pairs.end(), [](const Pair& pair) { return pair.blocks; })) return 1;
  return std::any_of(pairs.begin(), pairs.end(), [](const Pair& pair) { return pair.verdict.has_value(); }) ? 0 : 3;
}

}  // namespace kgauge
