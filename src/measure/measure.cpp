#include "measure/measure.h"

#include <algorithm>
#include <cmath>
#include <ctime>

#include "base/clock.h"
#include "stats/summary.h"

namespace kgauge {
namespace {

constexpr int64_t kMostBatch = 4096;

// The reference's BLAS leaves threads spinning for a while, and they would take cores from the kernel.
void wait_for_idle_threads() {
  constexpr double kLookS = 0.01;
  constexpr int kMostLooks = 40;
  for (int look = 0; look < kMostLooks; ++look) {
    const std::clock_t before = std::clock();
    sleep_s(kLookS);
    if (static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC < kLookS / 2) return;
  }
}

// The time of one launch, roughly. The fastest of a few counts, unless one launch is already slow.
double probe_us(const Case& c, Device& device, const Ring::Binder& kernel, Copies& staged, Timer& timer) {
  constexpr int kProbes = 3;
  constexpr double kSlowUs = 1000;
  Ring ring(c, device, {kernel}, staged, {});
  double least_us = std::numeric_limits<double>::max();
  for (int probe = 0; probe < kProbes && (probe == 0 || least_us < kSlowUs); ++probe) {
    least_us = std::min(least_us, take_samples(timer, 1, [&](size_t) { ring.sample(timer); })[0].span_us);
  }
  return std::max(least_us, 0.001);
}

void note_sample(const Sample& sample, int first_launches, Strings& notes) {
  if (sample.side_stream)
    add_unique<std::string>(notes, "it works on a side stream; that is timed in full, one call at a time");
  if (sample.host_copies > 0)
    add_unique<std::string>(notes, "it copies to or from the host, and the time includes that");
  if (sample.kernels != first_launches)
    add_unique<std::string>(notes, "the number of launches changes from call to call");
}

}  // namespace

int64_t batch_for(const TimerInfo& timer, double launch_us) {
  return std::clamp(static_cast<int64_t>(std::ceil(timer.least_sample_us / launch_us)), int64_t{1}, kMostBatch);
}

Measurement::Measurement(const Case& c, Device& device, Kernel& kernel, const StageTensors& stage,
                         const MeasureOptions& options, TimedOutputs check, Strings& notes)
    : device_(device), kernel_(kernel), options_(options), check_(std::move(check)), notes_(notes) {
  if (!device.info().is_gpu) wait_for_idle_threads();
  device.clocks();  // whatever reads them has started by now, and will not do so during the samples
  timer_ = device.timer();
  timer_info_ = timer_->info();
  start_s_ = now_s();
  const Ring::Binder binder = [&](const Copies& copies, int64_t copy) { return kernel.bind(copies.slot(copy)); };
  launch_us_ = probe_us(c, device, binder, stage(), *timer_);
  // Where each launch is timed on its own, a batch is their mean, which leaves out the gaps between them.
  const bool one_by_one = timer_info_.least_sample_us == 0 || (c.callable && c.callable->is_stateful());
  const int64_t wanted_batch = one_by_one ? 1 : options.batch.value_or(batch_for(timer_info_, launch_us_));
  rotation_ = plan_rotation(c, device.info(), options.cold, wanted_batch);
  if (options.batch && rotation_.batch != wanted_batch) {
    notes.push_back(
        fmt::format("the batch is {}, because each of its launches needs a copy of the tensors", rotation_.batch));
  }
  // Staged again, or the copies would start with the right answer that the probe has left.
  ring_.emplace(c, device, std::vector{binder}, stage(), rotation_);
  if (one_by_one) pool_ = options.batch.value_or(1);
  if (one_by_one && !options.batch && device.info().is_gpu && options.pause_s == 0)
    pool_ = pool_for([this](int64_t count) { return take(count); }, launch_us_, options.least_pool);
}

std::vector<Sample> Measurement::take(int64_t count) {
  std::vector<Sample> samples;
  const int64_t at_once = options_.pause_s > 0 ? 1 : count;
  for (int64_t taken = 0; taken < count; taken += at_once) {
    if (options_.pause_s > 0) sleep_s(options_.pause_s);
    append(samples, take_samples(*timer_, at_once, [&](size_t) { ring_->sample(*timer_); }));
  }
  for (const Sample& sample : samples) {
    require_device_work(sample, timer_info_, "in a timed call");
    if (!launches_) launches_ = sample.kernels;
    note_sample(sample, *launches_, notes_);
  }
  return samples;
}

SampleSource Measurement::source() {
  return {.take = [this](int64_t count) { return take(count); },
          .now_s = now_s,
          .estimate_us = launch_us_ * static_cast<double>(rotation_.batch),
          .resolution_us = timer_info_.resolution_us,
          .pass_samples = ceil_div(rotation_.copies, rotation_.batch),
          .pool = pool_};
}

Timing Measurement::finish(Sampled sampled) {
  const double sampling_ms = (now_s() - start_s_) * 1000;
  const Clocks clocks = device_.clocks();
  kernel_.gather();
  for (const auto& [first, count] : ring_->written()) check_(ring_->copies(), first, count);

  if (!timer_info_.caveat.empty()) add_unique(notes_, timer_info_.caveat);
  if (!clocks.throttling.empty()) {
    notes_.push_back(fmt::format("the clock was held {} by: {}",
                                 clocks.core_mhz > 0 ? fmt::format("to {} MHz", clocks.core_mhz) : "down",
                                 join(clocks.throttling, ", ")));
  }
  if (options_.pause_s > 0) notes_.push_back(fmt::format("it rested for {:g} s before each sample", options_.pause_s));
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
          .stable = sampled.stable,
          .timer = timer_info_.name,
          .cache = options_.cold ? "cold" : "warm",
          .method = options_.cold ? rotation_.method() : "none",
          .copies = rotation_.copies,
          .batch = rotation_.batch * pool_,
          .warmup = sampled.warmup,
          .sustained_s = options_.sustained_s,
          .sampling_ms = sampling_ms,
          .clocks = clocks};
}

Timing measure(const Case& c, Device& device, Kernel& kernel, const StageTensors& stage, const MeasureOptions& options,
               const TimedOutputs& check, Strings& notes) {
  Measurement measurement(c, device, kernel, stage, options, check, notes);
  return measurement.finish(run_sampler(measurement.source(), options));
}

}  // namespace kgauge
