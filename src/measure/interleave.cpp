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

// A turn is one sample of every entrant. Beyond these limits, another process tells more than another turn does.
constexpr size_t kLeastTurns = 16, kMostTurns = 1024;
constexpr double kMostRoundS = 0.2;
// Turns are enqueued in runs of about this long, which fit the driver's queue.
constexpr double kRunUs = 10'000;
constexpr int64_t kMostSamplesInRun = 128;

// The mean of the middle half ignores interruptions as a median does, and can still resolve less than a timer's tick.
// Where times have two peaks and no interruptions, the mean of nearly all is the steadier.
Centre steadiest_centre(const std::vector<double>& values) {
  constexpr double kHeavyTrim = 0.25, kLightTrim = 0.03;
  const Centre heavy = trimmed_mean(values, kHeavyTrim);
  const Centre light = trimmed_mean(values, kLightTrim);
  return light.standard_error < heavy.standard_error ? light : heavy;
}

// The second half mirrors the first. So each entrant meets each place in a turn, and each copy, as often as its rival.
std::vector<size_t> mirrored_order(size_t entrants, int64_t half_turns, std::mt19937_64& random) {
  std::vector<size_t> turn(entrants);
  std::iota(turn.begin(), turn.end(), 0);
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

int64_t turns_in_half_run(const InterleavedSource& source) {
  const auto entrants = static_cast<int64_t>(source.estimates_us.size());
  const double turn_us = std::accumulate(source.estimates_us.begin(), source.estimates_us.end(), 0.001);
  const int64_t most = std::max<int64_t>(kMostSamplesInRun / 2 / entrants, 1);
  const int64_t wanted = std::clamp(static_cast<int64_t>(kRunUs / 2 / turn_us), int64_t{1}, most);
  // The mirror meets the same copies only after whole passes round the ring.
  const int64_t period = source.pass_samples / std::gcd(source.pass_samples, entrants);
  return period <= most ? std::max(wanted / period, int64_t{1}) * period : wanted;
}

}  // namespace

std::vector<double> interleave(const InterleavedSource& source, double precision, uint64_t seed) {
  constexpr double kShortestUs = 1e-6;  // a sample may end within one tick
  const size_t entrants = source.estimates_us.size();
  const int64_t half_turns = turns_in_half_run(source);
  std::mt19937_64 random(seed);
  std::vector<size_t> warm_up = mirrored_order(entrants, half_turns, random);
  warm_up.resize(warm_up.size() / 2);
  source.take_us(warm_up);

  // Logarithms: of the middle of each turn, and of each entrant's time over that.
  std::vector<double> levels;
  std::vector<std::vector<double>> offsets(entrants);
  const auto is_precise = [&](const std::vector<double>& values) {
    return 2 * steadiest_centre(values).standard_error <= precision;
  };
  const double start_s = source.now_s();
  do {
    const std::vector<size_t> order = mirrored_order(entrants, half_turns, random);
    const std::vector<double> times_us = source.take_us(order);
    for (size_t first = 0; first < order.size(); first += entrants) {
      std::vector<double> turn(entrants);
      for (size_t i = first; i < first + entrants; ++i) turn[order[i]] = std::log(std::max(times_us[i], kShortestUs));
      levels.push_back(median_of(turn));
      for (size_t entrant = 0; entrant < entrants; ++entrant) offsets[entrant].push_back(turn[entrant] - levels.back());
    }
    const bool precise = entrants == 1 ? is_precise(levels) : std::all_of(offsets.begin(), offsets.end(), is_precise);
    if (precise && levels.size() >= kLeastTurns) break;
  } while (levels.size() < kMostTurns && source.now_s() - start_s < kMostRoundS);

  const double level = steadiest_centre(levels).mean;
  std::vector<double> times_us;
  times_us.reserve(entrants);
  for (const std::vector<double>& own : offsets) times_us.push_back(std::exp(level + steadiest_centre(own).mean));
  return times_us;
}

}  // namespace kgauge
