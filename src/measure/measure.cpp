#include "measure/measure.h"

#include <algorithm>
#include <cmath>
#include <ctime>

#include "base/clock.h"
#include "stats/summary.h"

namespace kgauge {
namespace {

constexpr int64_t kMostBatch = 4096;
// Kernels on one ring get the same batch, which must not make a slow one's samples endless.
constexpr double kLongestBatchUs = 20'000;
// One tick of a GPU's timer is 1.5% of a short kernel, which is too coarse for a ratio of medians.
constexpr int64_t kLeastPoolForRatios = 4;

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
double probe_us(const Measurement::Setup& setup, const Placed& kernel, Timer& timer) {
  constexpr int kProbes = 3;
  constexpr double kSlowUs = 1000;
  Ring ring(setup.footprint, setup.device, {kernel}, setup.stage(), {});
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

// How many launches in a sample hide the timer's own cost.
int64_t batch_for(const TimerInfo& timer, const std::vector<double>& launches_us) {
  const auto [fastest_us, slowest_us] = std::minmax_element(launches_us.begin(), launches_us.end());
  const double wanted = std::min(std::ceil(timer.least_sample_us / *fastest_us), kLongestBatchUs / *slowest_us);
  return std::clamp(static_cast<int64_t>(wanted), int64_t{1}, kMostBatch);
}

}  // namespace

Measurement::Measurement(const Setup& setup, const MeasureOptions& options)
    : device_(setup.device), options_(options), reads_clocks_(setup.estimates_us.empty()) {
  const bool known = !setup.estimates_us.empty();
  if (!known && !device_.info().is_gpu) wait_for_idle_threads();
  if (reads_clocks_) device_.clocks();  // whatever reads them has started by now, and will not do so during the samples
  timer_ = device_.timer();
  timer_info_ = timer_->info();
  start_s_ = now_s();
  // Where each launch is timed on its own, a batch is their mean, which leaves out the gaps between them.
  bool one_by_one = timer_info_.least_sample_us == 0;
  std::vector<double> launches_us;
  for (const Placed& placed : setup.kernels) {
    launches_us.push_back(known ? std::max(setup.estimates_us.at(seen_.size()), 0.001)
                                : probe_us(setup, placed, *timer_));
    seen_.push_back({launches_us.back()});
    one_by_one |= placed.kernel->callable() != nullptr && placed.kernel->callable()->is_stateful();
  }
  const int64_t wanted_batch = one_by_one ? 1 : options.batch.value_or(batch_for(timer_info_, launches_us));
  rotation_ = plan_rotation(setup.footprint, device_.info(), options.cold, wanted_batch);
  if (options.batch && rotation_.batch != wanted_batch) {
    for (Seen& seen : seen_)
      seen.notes.push_back(
          fmt::format("the batch is {}, because each of its launches needs a copy of the tensors", rotation_.batch));
  }
  // Staged again, or the copies would start with the right answer that the probe has left.
  ring_.emplace(setup.footprint, device_, setup.kernels, setup.stage(), rotation_);
  if (one_by_one) pool_ = options.batch.value_or(1);
  if (one_by_one && !known && !options.batch && device_.info().is_gpu && options.pause_s == 0)
    pool_ = pool_for(source(0).take, launches_us[0], setup.beside_others ? kLeastPoolForRatios : 1);
}

std::vector<Sample> Measurement::take(const std::vector<size_t>& order) {
  std::vector<Sample> samples;
  const size_t at_once = options_.pause_s > 0 ? 1 : order.size();
  for (size_t taken = 0; taken < order.size(); taken += at_once) {
    if (options_.pause_s > 0) sleep_s(options_.pause_s);
    append(samples, take_samples(*timer_, at_once, [&](size_t i) { ring_->sample(*timer_, order[taken + i]); }));
  }
  for (size_t i = 0; i < samples.size(); ++i) {
    Seen& seen = seen_[order[i]];
    require_device_work(samples[i], timer_info_, "in a timed call");
    if (!seen.launches) seen.launches = samples[i].kernels;
    note_sample(samples[i], *seen.launches, seen.notes);
  }
  return samples;
}

SampleSource Measurement::source(size_t kernel) {
  return {.take = [this, kernel](int64_t count) { return take(std::vector<size_t>(count, kernel)); },
          .now_s = now_s,
          .estimate_us = seen_[kernel].launch_us * static_cast<double>(rotation_.batch),
          .resolution_us = timer_info_.resolution_us,
          .pass_samples = ceil_div(rotation_.copies, rotation_.batch),
          .pool = pool_};
}

Timing Measurement::finish(size_t kernel, Sampled sampled, Strings& notes) {
  const double sampling_ms = (now_s() - start_s_) * 1000;
  const Clocks clocks = reads_clocks_ ? device_.clocks() : Clocks{};
  append(notes, seen_[kernel].notes);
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
          .stable = sampled.stable,
          .timer = timer_info_.name,
          .cache = options_.cold ? "cold" : "warm",
          .method = options_.cold ? rotation_.method() : "none",
          .copies = rotation_.copies,
          .batch = rotation_.batch * pool_,
          .warmup = sampled.warmup,
          .sustained_s = options_.sustained_s,
          .sampling_ms = sampling_ms,
          .clocks = clocks,
          .paired_us = sampled.paired_us ? std::optional(*sampled.paired_us / batch) : std::nullopt};
}

}  // namespace kgauge
