#include "gate/spec_matches.h"

#include <algorithm>

#include "run/interrupt.h"

namespace kgauge {
namespace {

// These runs verify. Their times only rank the variants and size the rounds.
constexpr double kRoughBudgetS = 0.02, kRoughInterval = 0.05;

std::string sorted_scope(Scope scope) {
  std::sort(scope.begin(), scope.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  return format_scope(scope);
}

Facts problem_of(const Contender& contender) {
  Strings shapes;
  Strings fills;
  for (const Tensor& tensor : contender.c.tensors) {
    if (tensor.input || tensor.output)
      shapes.push_back(fmt::format("{} {}{}", tensor.name, dtype_name(tensor.dtype), format_shape(tensor.shape)));
    if (tensor.input && tensor.fill(0).kind != Fill::Kind::File)
      fills.push_back(tensor.name + " " + tensor.fill(0).text);
  }
  for (Strings* list : {&shapes, &fills}) std::sort(list->begin(), list->end());
  Facts facts{{"shape", join(shapes, ", ")}};
  // Two spellings of one fill give the same reference, so the spelling counts only where there is none.
  if (contender.result.outputs.empty()) facts.push_back({"fill", join(fills, ", ")});
  facts.push_back({"reference, or the fill that it is given,", reference_digest(contender.result), false});
  return facts;
}

std::string standard_of(const Result& result) {
  if (result.tolerance) return fmt::format("rtol {}, atol {}", result.tolerance->rtol, result.tolerance->atol);
  return fmt::format("{} accumulating in {}", result.precision.arithmetic, result.precision.accumulate);
}

class Matcher {
 public:
  Matcher(const SpecSides& sides, const Setting& setting, Comparison& comparison)
      : sides_(sides), setting_(setting), comparison_(comparison) {}

  std::vector<Match> run() {
    const Strings& devices = setting_.selection.devices;
    const bool splits = setting_.sharder != nullptr || std::any_of(devices.begin(), devices.end(), pool_backend);
    Both<std::optional<Job>> jobs;
    std::vector<Job*> waiting;
    // Head comes first, so that a mistake in its specs is reported at once.
    for (const bool is_head : {true, false}) {
      if (sides_.targets.of(is_head).empty()) continue;
      Job& job = jobs.of(is_head).emplace(setting_.program, selection_for(is_head), rough_options());
      if (splits) {
        waiting.push_back(&job);
      } else {
        verify(job, is_head);
      }
      job.stop_workers();
    }
    if (splits) split_jobs(waiting, {[&](const Case& c) { return pair_key(c); }}, setting_.sharder);
    for (Job* job : waiting) {
      verify(*job, jobs.head && job == &*jobs.head);
      job->stop_workers();
    }
    for (Match& match : matches_) describe(match);
    return std::move(matches_);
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
    options.digest_code = true;
    options.roofline = false;
    options.measure.budget_s = kRoughBudgetS;
    options.measure.interval = kRoughInterval;
    return options;
  }

  void verify(Job& job, bool is_head) {
    for (const DeviceInfo& device : job.devices()) add_unique_by(comparison_.devices, device, &DeviceInfo::id);
    const OnProgress on_progress = [&](std::string_view stage, size_t done, size_t total, const std::string& item) {
      setting_.on_progress(fmt::format("{}: {}", is_head ? "head" : "base", stage), done, total, item);
    };
    std::vector<Result> results = run_job(job, {on_progress}).results;
    throw_if_interrupted();
    for (size_t i = 0; i < results.size(); ++i) enter(job.cases()[i], std::move(results[i]), is_head);
  }

  [[nodiscard]] std::string pair_key(const Case& c) const {
    return join({sides_.one_benchmark ? "" : c.benchmark, c.kernel, sorted_scope(c.axes)}, "\n");
  }

  Match& match_for(const Case& c) {
    const auto [place, added] = places_.try_emplace({pair_key(c), c.device}, matches_.size());
    if (!added) return matches_[place->second];
    Pair& pair = comparison_.pairs.emplace_back(
        Pair{{.benchmark = c.benchmark, .kernel = c.kernel, .device = c.device, .axes = c.axes}});
    pair.id = case_id(pair);
    pair.pairing = Pairing::SharedWorker;
    return matches_.emplace_back(Match{&pair});
  }

  void enter(const Case& c, Result result, bool is_head) {
    Match& match = match_for(c);
    Side& side = side_of(*match.pair, is_head);
    side.timed = c.timed;
    match.pooled = !result.pool.empty();
    if (result.status == Status::Skipped) return side.raise(Side::State::Skipped, result.reason);
    if (!result.failed()) return match.contenders.of(is_head).push_back({c, std::move(result)});
    side.raise(Side::State::Broken, fmt::format("{}{}: {}", status_name(result.status),
                                                c.variant.empty() ? "" : " with " + format_scope(c.variant),
                                                is_head ? result.full_reason() : result.reason));
  }

  static void describe(Match& match) {
    Pair& pair = *match.pair;
    for (const bool is_head : {true, false}) {
      std::vector<Contender>& contenders = match.contenders.of(is_head);
      Side& side = side_of(pair, is_head);
      // One broken variant condemns the head. The base is as good as its sound ones.
      if (contenders.empty() || (is_head && side.broken())) continue;
      side.state = Side::State::Sound;
      side.reason.clear();
      if (!side.timed) continue;
      // The least time is the one that a busy machine disturbs least.
      std::stable_sort(contenders.begin(), contenders.end(), [](const Contender& a, const Contender& b) {
        return a.result.timing->min_us < b.result.timing->min_us;
      });
      represent(side, contenders[0]);
      if (contenders[0].result.status == Status::Unverified)
        add_unique(pair.notes, "not verified: " + contenders[0].result.reason);
    }
    if (!pair.is_open()) return;
    const std::string before = standard_of(match.contenders.base[0].result);
    const std::string after = standard_of(match.contenders.head[0].result);
    if (before != after) pair.notes.push_back(fmt::format("head is held to {}, and base to {}", after, before));
  }

  const SpecSides& sides_;
  const Setting& setting_;
  Comparison& comparison_;
  std::vector<Match> matches_;
  std::map<Strings, size_t> places_;
};

}  // namespace

std::vector<Match> match_specs(const SpecSides& sides, const Setting& setting, Comparison& comparison) {
  return Matcher(sides, setting, comparison).run();
}

void represent(Side& side, const Contender& contender) {
  side.variant = format_scope(contender.c.variant);
  side.problem = problem_of(contender);
  side.times_us = contender.times_us;
  side.errors.clear();
  auto facts = contender.result.outputs.begin();
  for (const Tensor& tensor : contender.c.tensors) {
    if (!tensor.output || facts == contender.result.outputs.end()) continue;
    side.errors["the largest error of " + tensor.name] = {facts->max_abs, facts->error_floor};
    ++facts;
  }
}

}  // namespace kgauge
