#include "measure/measure.h"

#include <algorithm>
#include <cmath>

#include "base/clock.h"
#include "device/host_clock.h"
#include "measure/idle_threads.h"
#include "stats/summary.h"

namespace kgauge {
namespace {

constexpr int64_t kMostBatch = 4096;
// Kernels on one ring get the same batch, which must not make a slow one's samples endless.
constexpr double kLongestBatchUs = 20'000;
// One tick of a GPU's timer is 1.5% of a short kernel, which is too coarse for a ratio of medians.
constexpr int64_t kLeastPoolForRatios = 4;
// No unit of a device moves more, even from its first-level cache. A kernel that seems to touches less than is counted.
constexpr double kMostBytesPerUsAndUnit = 200e3;
// A reading for a second opinion is of about this much work, in a number of launches that any driver can queue.
constexpr double kReadingUs = 1000;
constexpr int64_t kMostOperationsInReading = 128, kMostSamplesInReading = 5;
// The host's clock settles a disagreement only if its own costs are at most this share of what it reads.
constexpr double kMostExcessShare = 0.05;

int operations_in(const Sample& sample) { return sample.kernels + sample.device_copies + sample.host_copies; }

std::vector<std::unique_ptr<Timer>> timers_of(Device& device) {
  std::vector<std::unique_ptr<Timer>> timers;
  timers.push_back(device.timer());
  if (std::unique_ptr<Timer> second = device.second_timer()) timers.push_back(std::move(second));
  if (!timers.back()->info().is_host_clock) timers.push_back(make_host_clock_timer(device));
  return timers;
}

// How many launches in a sample hide the timer's own cost.
int64_t batch_for(const TimerInfo& timer, const std::vector<double>& launches_us) {
  const auto [fastest_us, slowest_us] = std::minmax_element(launches_us.begin(), launches_us.end());
  const double wanted = std::min(std::ceil(timer.least_sample_us / *fastest_us), kLongestBatchUs / *slowest_us);
  return std::clamp(static_cast<int64_t>(wanted), int64_t{1}, kMostBatch);
}

}  // namespace

Measurement::Measurement(const Setup& setup, const MeasureOptions& options)
    : device_(setup.device),
      options_(options),
      is_first_timing_(setup.earlier.empty()),
      footprint_(setup.footprint),
      observations_(setup.kernels.size()) {
  const bool on_gpu = device_.info().is_gpu;
  // The reference's BLAS leaves threads spinning.
  if (is_first_timing_ && !on_gpu) wait_for_idle_threads();
  // Whatever reads the clocks has started after this, and will not do so during the samples.
  const bool may_ramp = is_first_timing_ && device_.clocks().core_mhz == 0 && on_gpu;
  timers_ = timers_of(device_);
  start_s_ = now_s();
  for (const Placed& placed : setup.kernels)
    stateful_ |= placed.kernel->callable() != nullptr && placed.kernel->callable()->is_stateful();
  // Kernels in turn need one timer, and it must be true of them all.
  for (const auto& [launch_us, name] : setup.earlier) {
    launches_us_.push_back(launch_us);
    for (size_t i = chosen_; i < timers_.size(); ++i) chosen_ = timers_[i]->info().name == name ? i : chosen_;
  }
  if (is_first_timing_) probe(setup);
  arrange(setup);
  if (may_ramp && !options.warmup && options.pause_s == 0 && options.sustained_s == 0) ramp_up(source(0));
  if (is_first_timing_) check_timer(setup);
  if (one_by_one_) pool_ = options.batch.value_or(1);
  if (one_by_one_ && is_first_timing_ && !options.batch && on_gpu && options.pause_s == 0)
    pool_ = pool_for(source(0).take, launches_us_[0], setup.beside_others ? kLeastPoolForRatios : 1);
}

// The time of one launch, roughly. The fastest of a few counts, unless one launch is already slow.
void Measurement::probe(const Setup& setup) {
  constexpr int kProbes = 3;
  constexpr double kSlowUs = 1000;
  for (const Placed& kernel : setup.kernels) {
    Ring ring(footprint_, device_, {kernel}, setup.stage(), {});
    double& least_us = launches_us_.emplace_back(INFINITY);
    for (int probe = 0; probe < kProbes && (probe == 0 || least_us < kSlowUs); ++probe) {
      const Sample sample = take_samples(timer(), 1, [&](size_t) { ring.sample(timer()); })[0];
      least_us = std::min(least_us, sample.span_us);
      operations_ = operations_in(sample);
      side_stream_ |= sample.side_stream;
    }
  }
  if (!side_stream_) return;
  for (const std::unique_ptr<Timer>& each : timers_) each->isolate();
}

void Measurement::arrange(const Setup& setup) {
  timer_info_ = timer().info();
  for (double& launch_us : launches_us_) launch_us = std::max(launch_us, 0.001);
  footprint_.traffic_at_most |=
      footprint_.traffic_bytes > kMostBytesPerUsAndUnit * static_cast<double>(device_.info().units) *
                                     *std::min_element(launches_us_.begin(), launches_us_.end());
  // Where each launch is timed on its own, a batch is their mean, which leaves out the gaps between them.
  one_by_one_ = timer_info_.least_sample_us == 0 || stateful_ || side_stream_;
  const int64_t wanted_batch = one_by_one_ ? 1 : options_.batch.value_or(batch_for(timer_info_, launches_us_));
  rotation_ = plan_rotation(footprint_, device_.info(), options_.cold, wanted_batch);
  if (options_.batch && rotation_.batch != wanted_batch)
    notes_.push_back(
        fmt::format("the batch is {}, because each of its launches needs a copy of the tensors", rotation_.batch));
  ring_.reset();
  // Staged again, or the copies would start with the right answer that the probe has left.
  ring_.emplace(footprint_, device_, setup.kernels, setup.stage(), rotation_, setup.redraw);
}

Reading Measurement::read(Timer& timer) {
  const TimerInfo info = timer.info();
  const auto wanted = static_cast<int64_t>(std::max(kReadingUs, info.least_sample_us) / launches_us_[0]);
  const int64_t most = stateful_ || side_stream_ ? 1 : kMostOperationsInReading / std::max(operations_, 1);
  const bool in_batches = info.least_sample_us > 0;
  const int64_t batches = in_batches ? std::max(std::min(wanted, most) / rotation_.batch, int64_t{1}) : 1;
  std::vector<Reading> readings;
  const auto take_readings = [&](int64_t count) {
    std::vector<int64_t> calls(count);
    const std::vector<Sample> samples =
        take_samples(timer, count, [&](size_t i) { calls[i] = ring_->sample(timer, 0, batches); });
    readings.clear();
    for (size_t i = 0; i < samples.size(); ++i) {
      const Sample& sample = samples[i];
      const auto each = static_cast<double>(calls[i]);
      readings.push_back({sample.span_us / each, sample.busy_us / each, sample.host_us / each, calls[i],
                          static_cast<int>(operations_in(sample) / calls[i]), sample.host_paced, sample.side_stream});
    }
    std::sort(readings.begin(), readings.end(),
              [](const Reading& a, const Reading& b) { return a.span_us < b.span_us; });
    return readings[readings.size() / 2];
  };
  const Reading first = take_readings(in_batches ? 1 : std::clamp(wanted, int64_t{1}, kMostSamplesInReading));
  // A timer can keep the host's time out only once it has seen a call.
  if (!first.host_paced || info.is_host_clock) return first;
  Reading second = take_readings(1);
  second.host_us =
      std::min(first.host_us, second.host_us);  // a call that waits for the device has waited for the hold too
  return second;
}

void Measurement::check_timer(const Setup& setup) {
  while (chosen_ + 1 < timers_.size()) {
    Timer& other = *timers_[chosen_ + 1];
    const TimerInfo info = other.info();
    const Opinion opinion =
        ask_second_opinion([&] { return read(timer()); }, [&] { return read(other); }, info, device_.info().is_gpu);
    host_us_ = std::min(host_us_.value_or(INFINITY), opinion.host_us);
    second_opinion_ = {info.name, opinion.second.span_us};
    if (opinion.agrees) return;
    // A batch takes the longer for another process's work, which a timer of single launches rightly leaves out.
    if (opinion.first.span_us > 0 && opinion.second.span_us > opinion.first.span_us && device_.is_contended()) {
      second_opinion_.reset();
      notes_.emplace_back("the device was too busy with another process for a second opinion on the time");
      return;
    }
    const std::string finding = fmt::format("{} read {:.4g} µs where {} read {:.4g}", timer_info_.name,
                                            opinion.first.span_us, info.name, opinion.second.span_us);
    notes_.push_back(fmt::format("{}, so it is timed by {}, which includes the gap between calls", finding, info.name));
    missed_work_ |= opinion.second.span_us > opinion.first.span_us;
    second_opinion_.reset();
    ++chosen_;
    launches_us_ = {opinion.second.span_us};
    arrange(setup);
    Reading sampled = opinion.second;
    sampled.calls = rotation_.batch;
    if (info.is_host_clock && known_excess_us(sampled, info) > kMostExcessShare * sampled.span_us)
      doubt_ = finding + ", and the host's clock is too coarse to settle it; time a larger shape";
  }
}

std::vector<Sample> Measurement::take(const std::vector<size_t>& order) {
  std::vector<Sample> samples;
  const size_t at_once = options_.pause_s > 0 ? 1 : order.size();
  for (size_t taken = 0; taken < order.size(); taken += at_once) {
    if (options_.pause_s > 0) sleep_s(options_.pause_s);
    append(samples, take_samples(timer(), at_once, [&](size_t i) { ring_->sample(timer(), order[taken + i]); }));
  }
  for (size_t i = 0; i < samples.size(); ++i) {
    require_device_work(samples[i], timer_info_, "in a timed call");
    observations_[order[i]].add(samples[i], rotation_.batch);
  }
  return samples;
}

SampleSource Measurement::source(size_t kernel) {
  return {.take = [this, kernel](int64_t count) { return take(std::vector<size_t>(count, kernel)); },
          .now_s = now_s,
          .estimate_us = launches_us_[kernel] * static_cast<double>(rotation_.batch),
          .resolution_us = timer_info_.resolution_us,
          .pass_samples = ceil_div(rotation_.copies, rotation_.batch),
          .pool = pool_};
}

Timing Measurement::finish(size_t kernel, Sampled sampled, Strings& notes) {
  const double sampling_ms = (now_s() - start_s_) * 1000;
  const Clocks clocks = is_first_timing_ ? device_.clocks() : Clocks{};
  append(notes, notes_);
  append(notes, observations_[kernel].notes());
  const bool shared = is_first_timing_ && device_.info().is_gpu && device_.is_contended();
  if (shared) notes.emplace_back("another process is using this GPU, and its time slices may be in the figure");
  if (!timer_info_.caveat.empty()) add_unique(notes, timer_info_.caveat);
  if (!clocks.throttling.empty()) {
    notes.push_back(fmt::format("the clock was held {} by: {}",
                                clocks.core_mhz > 0 ? fmt::format("to {} MHz", clocks.core_mhz) : "down",
                                join(clocks.throttling, ", ")));
  }
  if (options_.pause_s > 0) notes.push_back(fmt::format("it rested for {:g} s before each sample", options_.pause_s));
  const auto batch = static_cast<double>(rotation_.batch);
  // Both are divided before the median is taken, so that rounding cannot put the busy time above the span.
  for (Sample& sample : sampled.samples) {
    sample.span_us /= batch;
    sample.busy_us /= batch;
  }
  std::vector<double> samples_us = times_of(sampled.samples);
  const Summary summary = summarize(samples_us);
  return {.samples_us = std::move(samples_us),
          .median_us = summary.median,
          .mean_us = summary.mean,
          .min_us = summary.min,
          .p10_us = summary.p10,
          .ci_us = summary.ci,
          .busy_us = median_of(times_of(sampled.samples, &Sample::busy_us)),
          .stable = sampled.stable && !shared,
          .timer = timer_info_.name,
          .cache = options_.cold ? "cold" : "warm",
          .method = options_.cold ? rotation_.method() : "none",
          .copies = rotation_.copies,
          .batch = rotation_.batch * pool_,
          .warmup = sampled.warmup,
          .sustained_s = options_.sustained_s,
          .sampling_ms = sampling_ms,
          .clocks = clocks,
          .paired_us = sampled.paired_us ? std::optional(*sampled.paired_us / batch) : std::nullopt,
          .host_us = host_us_,
          .second_opinion = second_opinion_,
          .kernels = observations_[kernel].kernels()};
}

}  // namespace kgauge
