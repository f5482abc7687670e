#include "measure/interleave.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "base/dtype.h"
#include "stats/change.h"
#include "stats/summary.h"

namespace kgauge {
namespace {

// In a turn, every candidate runs. For a ratio, another process tells more beyond these limits than another turn does.
constexpr size_t kLeastTurns = 16, kMostTurns = 1024;
constexpr double kMostTrialS = 0.2;
// Turns are enqueued in runs of about this long, which fit the driver's queue.
constexpr double kRunUs = 10'000;
constexpr int64_t kMostSamplesInRun = 128;
// A candidate that settles runs for about this long at a time. A launch that is too long to mind the cache is kept.
constexpr double kStayUs = 2000, kLongestDroppedUs = 20'000;
constexpr int64_t kMostInStay = 8;
// Where a turn ends in a wait for a thread pool, all stay for a share of that wait, or there would be little but waits.
// A pool that has gone to sleep takes a part of the stay to get up to speed.
constexpr double kStayShareOfWait = 0.25, kWakingShareOfStay = 0.25;
constexpr int64_t kMostInLongStay = 64, kLeastLongStays = 4;

// The mean of the middle half ignores interruptions as a median does, and can still resolve less than a timer's tick.
// Where times have two peaks and no interruptions, the mean of nearly all is the steadier.
Centre steadiest_centre(const std::vector<double>& values) {
  constexpr double kHeavyTrim = 0.25, kLightTrim = 0.03;
  const Centre heavy = trimmed_mean(values, kHeavyTrim);
  const Centre light = trimmed_mean(values, kLightTrim);
  return light.standard_error < heavy.standard_error ? light : heavy;
}

// The second half mirrors the first. So each candidate meets each place in a turn, and each copy, as often as its
// rival.
std::vector<size_t> mirrored_order(std::vector<size_t> turn, int64_t half_turns, std::mt19937_64& random) {
  std::vector<size_t> order;
  std::vector<size_t> mirror;
  for (int64_t i = 0; i < half_turns; ++i) {
    std::shuffle(turn.begin(), turn.end(), random);
    append(order, turn);
    mirror.insert(mirror.end(), turn.rbegin(), turn.rend());
  }
  append(order, mirror);
  return order;
}

class Turns {
 public:
  Turns(const TurnSource& source, const MeasureOptions& options, double ratio_interval, uint64_t seed)
      : source_(source), options_(options), ratio_interval_(ratio_interval), random_(seed) {
    double wait_us = 0;
    for (const Pace& pace : source.paces) wait_us = std::max(wait_us, pace.lingers_s * 1e6);
    const double stay_us = std::max(kStayUs, kStayShareOfWait * wait_us);
    for (const Pace& pace : source.paces) {
      const auto fitting = static_cast<int64_t>(stay_us / (pace.estimate_us * static_cast<double>(pace.pool)));
      Candidate& each = candidates_.emplace_back(Candidate{pace, 0, 1});
      if (!pace.settles) continue;
      each.kept = std::clamp(fitting, int64_t{1}, wait_us > 0 ? kMostInLongStay : kMostInStay);
      // A given number of samples must be spread over the same time for all.
      if (options.samples) each.kept = wait_us > 0 ? ceil_div(*options.samples, kLeastLongStays) : 1;
      const auto waking =
          static_cast<int64_t>(kWakingShareOfStay * static_cast<double>(std::min(fitting, kMostInLongStay)));
      if (pace.estimate_us < kLongestDroppedUs) each.dropped = 1 + (pace.lingers_s > 0 ? waking : 0);
    }
  }

  std::vector<Sampled> run() {
    if (ratio_interval_ > 0) warm_up_together();
    start_s_ = source_.now_s();
    do {
      take_run(running());
    } while (ratio_interval_ > 0 ? wants_ratios() : wants_medians());

    std::vector<Sampled> all;
    for (Candidate& each : candidates_) {
      if (options_.samples) each.samples.resize(*options_.samples);
      const bool stable = is_stable(each.samples, options_, each.resolution_us());
      const double paired_us = std::exp(steadiest_centre(levels_).mean + steadiest_centre(each.offsets).mean);
      all.push_back({.samples = std::move(each.samples), .stable = stable, .paired_us = paired_us});
    }
    return all;
  }

 private:
  struct Candidate {
    Pace pace;
    int64_t dropped, kept;  // launches and then samples, in each turn
    std::vector<Sample> samples;
    std::vector<double> offsets;  // logarithms of its time over the middle of each turn that all took
    double spent_s = 0;

    [[nodiscard]] int64_t launches() const { return dropped + kept * pace.pool; }
    [[nodiscard]] double resolution_us() const { return pace.resolution_us / static_cast<double>(pace.pool); }
  };

  [[nodiscard]] bool has_time(const Candidate& each) const {
    const int64_t count = std::ssize(each.samples);
    if (ratio_interval_ > 0 || count == 0) return true;
    if (options_.samples) return count < *options_.samples;
    return count < fewest_samples(each.spent_s / static_cast<double>(count), options_) ||
           (each.spent_s < options_.budget_s && count < kMostSamples);
  }

  [[nodiscard]] std::vector<size_t> running() const {
    std::vector<size_t> all;
    for (size_t i = 0; i < candidates_.size(); ++i) {
      if (has_time(candidates_[i])) all.push_back(i);
    }
    return all;
  }

  [[nodiscard]] bool wants_medians() const {
    return std::any_of(candidates_.begin(), candidates_.end(), [&](const Candidate& each) {
      return has_time(each) && (options_.samples || std::ssize(each.samples) < least_samples(each.pace.pool) ||
                                !is_stable(each.samples, options_, each.resolution_us()));
    });
  }

  [[nodiscard]] bool wants_ratios() const {
    const auto is_precise = [&](const std::vector<double>& values) {
      return 2 * steadiest_centre(values).standard_error <= ratio_interval_;
    };
    if (levels_.size() >= kMostTurns || source_.now_s() - start_s_ >= kMostTrialS) return false;
    if (levels_.size() < kLeastTurns) return true;
    return candidates_.size() == 1 ? !is_precise(levels_)
                                   : std::any_of(candidates_.begin(), candidates_.end(),
                                                 [&](const Candidate& each) { return !is_precise(each.offsets); });
  }

  [[nodiscard]] int64_t turns_in_half_run(const std::vector<size_t>& turn) const {
    int64_t launches = 0;
    double turn_us = 0.001;
    for (const size_t i : turn) {
      launches += candidates_[i].launches();
      turn_us +=
          static_cast<double>(candidates_[i].launches()) * (candidates_[i].pace.estimate_us + options_.pause_s * 1e6);
    }
    const int64_t most = std::max<int64_t>(kMostSamplesInRun / 2 / launches, 1);
    const int64_t wanted = std::clamp(static_cast<int64_t>(kRunUs / 2 / turn_us), int64_t{1}, most);
    // The mirror meets the same copies only after whole passes round the ring.
    const int64_t period = source_.pass_samples / std::gcd(source_.pass_samples, launches);
    return period <= most ? std::max(wanted / period, int64_t{1}) * period : wanted;
  }

  std::vector<Sample> take_in(const std::vector<size_t>& order) {
    std::vector<size_t> launches;
    for (const size_t i : order) launches.insert(launches.end(), candidates_[i].launches(), i);
    return source_.take(launches);
  }

  void warm_up_together() {
    std::vector<size_t> order = mirrored_order(running(), turns_in_half_run(running()), random_);
    order.resize(order.size() / 2);
    take_in(order);
  }

  void take_run(const std::vector<size_t>& turn) {
    constexpr double kShortestUs = 1e-6;  // a sample may end within one tick
    const std::vector<size_t> order = mirrored_order(turn, turns_in_half_run(turn), random_);
    const double before_s = source_.now_s();
    const std::vector<Sample> taken = take_in(order);
    // What the launches themselves did not take is shared out evenly among them.
    const auto count = static_cast<double>(taken.size());
    const double overhead_s = std::max((source_.now_s() - before_s) / count - mean_of(taken).span_us / 1e6, 0.0);
    std::span<const Sample> rest = taken;
    std::vector<double> logarithms(candidates_.size());
    for (size_t at = 0; at < order.size(); ++at) {
      Candidate& each = candidates_[order[at]];
      const std::span<const Sample> own = rest.first(each.launches());
      rest = rest.subspan(own.size());
      each.spent_s += static_cast<double>(own.size()) * (overhead_s + mean_of(own).span_us / 1e6);
      for (int64_t i = 0; i < each.kept; ++i)
        each.samples.push_back(mean_of(own.subspan(each.dropped + i * each.pace.pool, each.pace.pool)));
      logarithms[order[at]] = std::log(std::max(mean_of(own.subspan(each.dropped)).span_us, kShortestUs));
      if (turn.size() < candidates_.size() || (at + 1) % turn.size() != 0) continue;
      levels_.push_back(median_of(logarithms));
      for (size_t i = 0; i < turn.size(); ++i) candidates_[i].offsets.push_back(logarithms[i] - levels_.back());
    }
  }

  const TurnSource& source_;
  const MeasureOptions& options_;
  double ratio_interval_;
  std::mt19937_64 random_;
  std::vector<Candidate> candidates_;
  std::vector<double> levels_;  // the logarithm of the middle of each turn
  double start_s_ = 0;
};

}  // namespace

std::vector<Sampled> take_turns(const TurnSource& source, const MeasureOptions& options, double ratio_interval,
                                uint64_t seed) {
  return Turns(source, options, ratio_interval, seed).run();
}

}  // namespace kgauge
