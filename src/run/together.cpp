#include "run/together.h"

#include <list>

#include "base/clock.h"
#include "measure/measure.h"
#include "verify/verifier.h"

namespace kgauge {
namespace {

// One entry on its way.
struct Runner {
  Runner(const Entry& its_entry, Result& its_result) : entry(its_entry), result(its_result) {}

  const Entry& entry;
  Result& result;
  std::optional<Kernel> kernel;
  std::optional<Verifier> verifier;
  std::optional<Measurement> measurement;
  std::optional<Timing> timing;
  bool failed = false;

  // Does nothing once it has failed. Returns whether it is still sound.
  bool attempt(const std::function<void()>& work) {
    if (failed) return false;
    const std::optional<Failure> failure = failure_of(entry.c, [&] {
      const std::shared_ptr<void> use = entry.device->borrow();
      work();
    });
    if (!failure) return true;
    result.status = failure->status;
    result.reason = failure->reason;
    failed = true;
    return false;
  }

  void check(const std::function<void()>& work) {
    const double start_s = now_s();
    attempt(work);
    result.verify_ms += (now_s() - start_s) * 1000;
  }
};

// Returns false if one failed, which leaves the others' samples out of step.
bool sample_together(std::list<Runner>& runners, const RunOptions& options) {
  struct Dropped {};
  std::vector<Runner*> sound;
  std::vector<SampleSource> sources;
  for (Runner& runner : runners) {
    if (runner.failed) continue;
    sound.push_back(&runner);
    SampleSource& source = sources.emplace_back(runner.measurement->source());
    source.take = [&runner, take = source.take](int64_t count) {
      std::vector<Sample> samples;
      if (!runner.attempt([&] { samples = take(count); })) throw Dropped{};
      return samples;
    };
  }
  try {
    std::vector<Sampled> sampled = run_samplers(sources, options.measure, options.verify.seed);
    for (size_t i = 0; i < sound.size(); ++i)
      sound[i]->attempt([&] { sound[i]->timing = sound[i]->measurement->finish(std::move(sampled[i])); });
    return true;
  } catch (const Dropped&) {
    return false;
  }
}

void time_together(std::list<Runner>& runners, const RunOptions& options) {
  // One tick of a GPU's timer is 1.5% of a short kernel, which is too coarse for a ratio.
  constexpr int64_t kLeastPoolForRatios = 4;
  MeasureOptions measure = options.measure;
  if (runners.size() > 1) measure.least_pool = kLeastPoolForRatios;
  for (Runner& runner : runners) {
    runner.attempt([&] {
      runner.measurement.emplace(
          runner.entry.c, *runner.entry.device, *runner.kernel,
          [&runner]() -> Copies& { return runner.verifier->stage_for_timing(); }, measure,
          [&runner](auto&&... written) { runner.verifier->check_timed(written...); }, runner.result.notes);
    });
  }
  while (!sample_together(runners, options)) {
  }
  for (Runner& runner : runners) runner.measurement.reset();
}

}  // namespace

std::vector<Result> run_together(const std::vector<Entry>& entries, const RunOptions& options,
                                 const OnPhase& on_phase) {
  std::vector<Result> results;
  // Held throughout, so that tracing does not stop and start between the steps. The last one taken goes first.
  std::shared_ptr<void> uses;
  for (const Entry& entry : entries) {
    results.push_back(result_for(entry.c, Status::Error));
    results.back().seed = options.verify.seed;
    uses = std::make_shared<std::array<std::shared_ptr<void>, 2>>(std::array{uses, entry.device->borrow()});
  }
  std::list<Runner> runners;
  on_phase(Phase::Verify);
  for (size_t i = 0; i < entries.size(); ++i) {
    Runner& runner = runners.emplace_back(entries[i], results[i]);
    runner.check([&] {
      const auto& [c, device] = runner.entry;
      runner.verifier.emplace(c, *device, runner.kernel.emplace(c, *device), options.verify, runner.result,
                              reference_phases(on_phase));
      runner.verifier->check_first_fill();
    });
  }
  if (options.timed) {
    on_phase(Phase::Time);
    time_together(runners, options);
    on_phase(Phase::Verify);
  }
  for (Runner& runner : runners) {
    runner.check([&] {
      runner.verifier->check_other_values();
      runner.verifier->conclude();
      runner.result.timing = std::move(runner.timing);
    });
  }
  return results;
}

Timing time_closure(Device& device, std::shared_ptr<Callable> callable, const MeasureOptions& options, Strings& notes) {
  Case c;
  c.callable = std::move(callable);
  c.rotate = false;
  const std::shared_ptr<void> use = device.borrow();
  Kernel kernel(c, device);
  Copies none(device, {}, 1);
  return measure(
      c, device, kernel, [&]() -> Copies& { return none; }, options, [](auto&&...) {}, notes);
}

}  // namespace kgauge
