#include "gate/spec_sides.h"

#include <algorithm>

#include "gate/recording.h"
#include "run/interrupt.h"

namespace kgauge {
namespace {

// These runs verify. Their times only rank the variants and size the rounds.
constexpr double kRoughBudgetS = 0.02, kRoughInterval = 0.05;

class SidesRun {
 public:
  SidesRun(SpecSides sides, const Setting& setting, Comparison& comparison)
      : sides_(std::move(sides)), setting_(setting), comparison_(comparison) {}

  std::set<std::string> run() {
    const Strings& devices = setting_.selection.devices;
    const bool splits = setting_.sharder != nullptr || std::any_of(devices.begin(), devices.end(), pool_backend);
    // Head comes first, so that a mistake in its specs is reported at once.
    for (const bool is_head : {true, false}) {
      if (!is_head && sides_.before_base) sides_.before_base(inputs_.head, sides_.targets.base);
      if (sides_.targets.of(is_head).empty()) continue;
      Job& job = jobs_.of(is_head).emplace(setting_.spawner, selection_for(is_head), rough_options());
      for (const Case& c : job.cases()) {
        for (const std::string& file : data_files_of(c)) inputs_.of(is_head).insert(file);
      }
      if (!splits) verify(is_head);
      job.stop_workers();
    }
    if (splits) split_and_verify();

    if (sides_.one_benchmark && !recordings_.head.names().empty()) {
      recordings_.base.rename([&](CaseName& name) {
        name.benchmark = recordings_.head.names()[0].benchmark;
        name.id = case_id(name);
      });
    }
    recordings_.base.adopt_names(recordings_.head);
    for (const CaseName& name : names_in(recordings_))
      comparison_.pairs.emplace_back(pair_of(name, recordings_)).pairing = Pairing::SharedWorker;
    return inputs_.base;
  }

 private:
  [[nodiscard]] Selection selection_for(bool is_head) const {
    Selection selection = setting_.selection;
    selection.targets = sides_.targets.of(is_head);
    selection.hub = {};
    if (!is_head && sides_.tolerant) {
      selection.on_mistake = [&](const std::string& message) {
        add_unique(comparison_.warnings, "a spec of the base's does not load, so its cases count as NEW: " + message);
      };
    }
    return selection;
  }

  [[nodiscard]] RunOptions rough_options() const {
    RunOptions options = setting_.run;
    options.roofline = false;
    options.measure.budget_s = kRoughBudgetS;
    options.measure.interval = kRoughInterval;
    return options;
  }

  // A case that the other side lacks may be there under another name, so all such cases of a kernel stay together.
  void split_and_verify() {
    const auto key_of = [&](const Case& c) {
      CaseName name{.benchmark = sides_.one_benchmark ? "" : c.benchmark, .kernel = c.kernel, .axes = c.axes};
      name.id = case_id(name);
      return pair_key(name);
    };
    std::vector<Job*> jobs;
    Both<std::set<std::string>> keys;
    for (const bool is_head : {true, false}) {
      if (!jobs_.of(is_head)) continue;
      for (const Case& c : jobs.emplace_back(&*jobs_.of(is_head))->cases()) keys.of(is_head).insert(key_of(c));
    }
    Both<std::set<std::string>> with_unmatched;  // kernels
    for (const Job* job : jobs) {
      for (const Case& c : job->cases()) {
        for (const bool is_head : {true, false}) {
          if (!keys.of(!is_head).contains(key_of(c))) with_unmatched.of(is_head).insert(c.kernel);
        }
      }
    }
    const auto group_of = [&](const Case& c) {
      const bool matched = keys.base.contains(key_of(c)) && keys.head.contains(key_of(c));
      return matched || !with_unmatched.base.contains(c.kernel) || !with_unmatched.head.contains(c.kernel) ? key_of(c)
                                                                                                           : c.kernel;
    };
    split_jobs(jobs, {group_of}, setting_.sharder);
    for (const bool is_head : {true, false}) {
      if (!jobs_.of(is_head)) continue;
      verify(is_head);
      jobs_.of(is_head)->stop_workers();
    }
  }

  void verify(bool is_head) {
    Job& job = *jobs_.of(is_head);
    for (const DeviceInfo& device : job.devices()) add_unique_by(comparison_.devices, device, &DeviceInfo::id);
    const OnProgress on_progress = [&](std::string_view stage, size_t done, size_t total, const std::string& item) {
      setting_.on_progress(fmt::format("{}: {}", is_head ? "head" : "base", stage), done, total, item);
    };
    JobResults ran = run_job(job, {on_progress});
    throw_if_interrupted();
    inputs_.of(is_head).merge(ran.inputs);
    for (size_t i = 0; i < ran.results.size(); ++i) {
      Variant variant{std::move(ran.results[i])};
      // The least time is the one that a busy machine disturbs least.
      if (variant.result.timing) variant = {variant.result, {variant.result.timing->min_us}, job.cases()[i]};
      recordings_.of(is_head).add(std::move(variant));
    }
  }

  SpecSides sides_;
  const Setting& setting_;
  Comparison& comparison_;
  Both<std::optional<Job>> jobs_;
  Both<Recording> recordings_;
  Both<std::set<std::string>> inputs_;
};

}  // namespace

std::set<std::string> pair_specs(SpecSides sides, const Setting& setting, Comparison& comparison) {
  return SidesRun(std::move(sides), setting, comparison).run();
}

}  // namespace kgauge
