#include "measure/sampler.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "stats/summary.h"

namespace kgauge {
namespace {

// Warm-up compares the medians of successive windows of about this much work, and ends when they agree.
constexpr double kWindowUs = 1000;
constexpr int64_t kLeastWindow = 3, kMostWindow = 24;
constexpr double kSteadyChange = 0.01;
constexpr double kWarmupShareOfBudget = 0.25;
// Fewer samples give a narrow interval by luck too often.
constexpr int64_t kLeastSamples = 32, kLeastPooledSamples = 16;
// A kernel too slow for that still gets enough for an interval, if this many budgets allow it.
constexpr double kSlowKernelBudgets = 20;
constexpr int64_t kFewestSamples = 3;
// The driver's queue holds about a thousand launches, and a run must fit in it to go back to back.
constexpr int64_t kMostSamplesAtOnce = 128;
// A sustained run is enqueued in pieces long enough that the pauses between them cool nothing.
constexpr double kSustainedPieceS = 0.05;
constexpr size_t kMostSustainedSamples = 2048;

// An H100's memory stalls for 2 µs about every 100 µs. Where half of the launches meet a stall, their median falls
// between two peaks and never settles. The mean of a few launches has one peak. Shorter ones seldom meet a stall.
constexpr double kLeastPooledUs = 8, kPoolUs = 300;
constexpr int64_t kMostPooled = 8;
// A governor raises a clock in steps, tens of milliseconds apart. Between two steps the time looks steady.
constexpr double kRampWindowS = 0.01, kRampPatienceS = 0.1, kLongestRampS = 1.5, kRampGain = 0.02;

int64_t fitting_in(double seconds, double each_s) {
  return static_cast<int64_t>(std::clamp(seconds / std::max(each_s, 1e-9), 0.0, 1e9));
}

class Sampler {
 public:
  Sampler(const SampleSource& source, const MeasureOptions& options)
      : source_(source), options_(options), start_s_(source.now_s()) {}

  int64_t begin() {
    if (options_.warmup) {
      result_.warmup = static_cast<int64_t>(take(*options_.warmup).size());
    } else if (options_.sustained_s == 0) {
      warm_up();
    }
    return result_.warmup;
  }

  Sampled run() {
    begin();
    if (options_.sustained_s > 0) {
      sustain();
    } else if (options_.samples) {
      result_.samples = take(*options_.samples);
    } else {
      sample_until_narrow();
    }
    result_.stable = narrow();
    return std::move(result_);
  }

 private:
  [[nodiscard]] double elapsed_s() const { return source_.now_s() - start_s_; }
  [[nodiscard]] int64_t count() const { return static_cast<int64_t>(result_.samples.size()); }
  [[nodiscard]] double sample_us() const { return source_.estimate_us * static_cast<double>(source_.pool); }
  [[nodiscard]] double resolution_us() const { return source_.resolution_us / static_cast<double>(source_.pool); }

  // How many samples fit in this time, by what they have cost so far, overheads included.
  [[nodiscard]] int64_t affordable(double seconds) const { return fitting_in(seconds, cost_s()); }
  [[nodiscard]] double cost_s() const {
    return taken_ > 0 ? elapsed_s() / static_cast<double>(taken_) : sample_us() / 1e6;
  }

  std::vector<Sample> take(int64_t count, int64_t at_once = kMostSamplesAtOnce) {
    std::vector<Sample> samples;
    const int64_t step = std::max<int64_t>(at_once / source_.pool, 1);
    for (int64_t left = count; left > 0; left -= step) {
      const std::vector<Sample> taken = source_.take(std::min(left, step) * source_.pool);
      for (size_t first = 0; first < taken.size(); first += source_.pool)
        samples.push_back(mean_of(std::span(taken).subspan(first, source_.pool)));
    }
    taken_ += count;
    return samples;
  }

  [[nodiscard]] bool narrow() const { return is_stable(result_.samples, options_, resolution_us()); }

  void warm_up() {
    const double limit_s = kWarmupShareOfBudget * options_.budget_s;
    const int64_t window = std::clamp(static_cast<int64_t>(kWindowUs / sample_us()), kLeastWindow, kMostWindow);
    double previous_us = 0;
    while (affordable(limit_s - elapsed_s()) >= kLeastWindow) {
      const double median_us = median_of(times_of(take(std::min(window, affordable(limit_s - elapsed_s())))));
      const bool agrees =
          std::abs(median_us - previous_us) <= std::max(kSteadyChange * median_us, 1.5 * resolution_us());
      // The cache is in its steady state only after a pass round the ring.
      if (agrees && taken_ * source_.pool >= std::min(source_.pass_samples, kMostSamplesAtOnce)) break;
      previous_us = median_us;
    }
    result_.warmup = taken_;
  }

  void sample_until_narrow() {
    const int64_t fewest = fewest_samples(cost_s(), options_);
    for (int64_t wanted = least_samples(source_.pool);; wanted = std::min(count() * 3 / 2, kMostSamples)) {
      const int64_t more =
          std::max(std::min(wanted - count(), affordable(options_.budget_s - elapsed_s())), fewest - count());
      if (more <= 0) return;
      append(result_.samples, take(more));
      if (narrow()) return;
    }
  }

  // The first half brings the clock and the temperature to where they stay. The second half is the figure.
  void sustain() {
    // Pieces start short, because restoring and evicting may cost far more than the launches.
    const auto piece = [&] {
      const int64_t count =
          std::clamp(affordable(kSustainedPieceS), int64_t{1}, std::min(8 * taken_ + 8, kMostSamples));
      return take(count, count * source_.pool);
    };
    const double begin_s = elapsed_s();
    while (elapsed_s() - begin_s < options_.sustained_s / 2) result_.warmup += static_cast<int64_t>(piece().size());
    // Every `stride`th sample is kept, and the stride doubles as the list fills, so that the whole half is covered.
    size_t stride = 1;
    size_t seen = 0;
    std::vector<Sample>& kept = result_.samples;
    while (kept.empty() || elapsed_s() - begin_s < options_.sustained_s) {
      for (const Sample& sample : piece()) {
        if (seen++ % stride == 0) kept.push_back(sample);
        if (kept.size() < kMostSustainedSamples) continue;
        for (size_t i = 0; i < kept.size() / 2; ++i) kept[i] = kept[2 * i];
        kept.resize(kept.size() / 2);
        stride *= 2;
      }
    }
  }

  const SampleSource& source_;
  const MeasureOptions& options_;
  double start_s_;
  int64_t taken_ = 0;
  Sampled result_;
};

}  // namespace

int64_t pool_for(const std::function<std::vector<Sample>(int64_t count)>& take, double warm_us, int64_t least) {
  if (warm_us >= kPoolUs) return 1;
  // From a cold cache a launch may take twice as long, and it is those that are sampled.
  const double launch_us = median_of(times_of(take(kMostPooled)));
  return launch_us < kLeastPooledUs ? least
                                    : std::min(static_cast<int64_t>(std::ceil(kPoolUs / launch_us)), kMostPooled);
}

Sampled run_sampler(const SampleSource& source, const MeasureOptions& options) {
  return Sampler(source, options).run();
}

int64_t warm_up(const SampleSource& source, const MeasureOptions& options) { return Sampler(source, options).begin(); }

void ramp_up(const SampleSource& source) {
  const double start_s = source.now_s();
  double best_us = INFINITY;
  double gained_at_s = start_s;
  int64_t count = 1;
  for (double now = start_s; now - gained_at_s < kRampPatienceS && now - start_s < kLongestRampS;) {
    const double time_us = median_of(times_of(source.take(count)));
    const double took_s = source.now_s() - now;
    now += took_s;
    if (time_us < best_us * (1 - kRampGain)) std::tie(best_us, gained_at_s) = std::pair{time_us, now};
    count = std::clamp(fitting_in(kRampWindowS, took_s / static_cast<double>(count)), int64_t{1}, kMostSamplesAtOnce);
  }
}

int64_t least_samples(int64_t pool) { return pool > 1 ? kLeastPooledSamples : kLeastSamples; }

int64_t fewest_samples(double sample_s, const MeasureOptions& options) {
  return std::clamp<int64_t>(fitting_in(kSlowKernelBudgets * options.budget_s, sample_s), kFewestSamples,
                             kLeastSamplesForInterval);
}

bool is_stable(const std::vector<Sample>& samples, const MeasureOptions& options, double resolution_us) {
  return samples.size() >= kLeastSamplesForInterval &&
         is_narrow(summarize(times_of(samples)), options.interval, resolution_us);
}

Sample mean_of(std::span<const Sample> samples) {
  Sample mean;
  for (const Sample& sample : samples) {
    mean.span_us += sample.span_us / static_cast<double>(samples.size());
    mean.busy_us += sample.busy_us / static_cast<double>(samples.size());
  }
  return mean;
}

std::vector<double> times_of(const std::vector<Sample>& samples, double Sample::*which) {
  std::vector<double> times;
  times.reserve(samples.size());
  for (const Sample& sample : samples) times.push_back(sample.*which);
  return times;
}

}  // namespace kgauge
