#include "model/comparison.h"

#include <algorithm>
#include <cmath>

#include "stats/summary.h"

namespace kgauge {
std::string first_difference(const Facts& base, const Facts& head) {
  for (const Fact& before : base) {
    for (const Fact& after : head) {
      if (before.name != after.name || before.value == after.value) continue;
      return fmt::format("the {} changed from {} to {}", before.name, before.value, after.value);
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
  std::vector<Variant> known = std::move(variants);
  for (const Variant& added : other.variants) {
    const auto same = std::find_if(known.begin(), known.end(),
                                   [&](const Variant& each) { return each.result.id == added.result.id; });
    if (same == known.end()) {
      known.push_back(added);
      continue;
    }
    if (added.result.failed() || same->result.status == Status::Skipped) same->result = added.result;
    append(same->times_us, added.times_us);
  }
  const bool replaces = other.state != State::Absent && (state == State::Absent || (other.sound() && !ran()));
  if (replaces) *this = other;
  variants = std::move(known);
  if (replaces || other.state == State::Absent) return;
  // Trailing zeros may have been left out of some.
  resolution_us = std::min(resolution_us, other.times_us.empty() ? resolution_us : other.resolution_us);
  raise(other.state, other.reason);
  append(times_us, other.times_us);
  for (const auto& [name, error] : other.errors) {
    if (Inaccuracy& worst = errors[name]; error.size >= worst.size) worst = error;
  }
}

bool Pair::is_open() const {
  return !change && !verdict && base.sound() && head.sound() && base.timed && head.timed && difference.empty();
}

size_t Pair::trials() const {
  return pairing == Pairing::None ? std::min(base.times_us.size(), head.times_us.size()) : log_ratios.size();
}

double Pair::rounding_margin() const {
  // One program prints both sides alike, and a side whose time ends in zeros may not show all of its digits.
  const double half_step_us = std::min(base.resolution_us, head.resolution_us) / 2;
  double margin = 0;
  for (const Side* side : {&base, &head}) {
    if (!side->times_us.empty()) margin -= std::log1p(-std::min(half_step_us / median_of(side->times_us), 0.5));
  }
  return margin;
}

std::optional<double> Pair::smallest_detectable() const {
  const double least = change ? std::expm1(change->estimate - change->low) : NAN;
  return std::isfinite(least) ? std::optional(least) : std::nullopt;
}

void fields(Archive& archive, Side& side) {
  archive.all("state, variant", side.state, side.variant);
  archive.derived("time_us", side.times_us.empty() ? std::nullopt : std::optional(median_of(side.times_us)));
  archive("times_us", side.times_us);
}

void fields(Archive& archive, Pair& pair) {
  constexpr uint64_t kMostTrials = 10'000;
  archive("id", pair.id);
  if (!archive.has("id")) fail({}, "a case has no `id`");
  archive.null_if_default("device", pair.device);
  archive("verdict", pair.verdict);
  if (archive.reading())
    pair.blocks = pair.verdict == Verdict::Regression || (pair.verdict && pair.verdict <= Verdict::Weakened);
  archive.all("blocks, reason, notes", pair.blocks, pair.reason, pair.notes);
  // JSON has no infinity, so an open end is null.
  std::optional<double> delta;
  std::optional<std::array<std::optional<double>, 2>> interval;
  uint64_t trials = pair.change ? pair.trials() : 0;
  if (pair.change) delta = std::expm1(pair.change->estimate);
  if (pair.smallest_detectable()) interval = {std::expm1(pair.change->low), std::expm1(pair.change->high)};
  archive.all("delta, ci", delta, interval);
  archive.derived("smallest_detectable", pair.smallest_detectable());
  archive.all("trials, pairing, base, head", trials, pair.pairing, pair.base, pair.head);
  if (!archive.reading() || !delta) return;
  const auto end = [&](size_t i, double open) {
    return interval && (*interval)[i] ? std::log1p(*(*interval)[i]) : open;
  };
  pair.change = Change{std::log1p(*delta), end(0, -INFINITY), end(1, INFINITY)};
  pair.log_ratios.assign(std::min(trials, kMostTrials), pair.change->estimate);  // only their number is saved
}

int exit_code(const Comparison& comparison) {
  const std::deque<Pair>& pairs = comparison.pairs;
  if (std::any_of(pairs.begin(), pairs.end(), [](const Pair& pair) { return pair.blocks; })) return 1;
  return std::any_of(pairs.begin(), pairs.end(), [](const Pair& pair) { return pair.verdict.has_value(); }) ? 0 : 3;
}

}  // namespace kgauge
