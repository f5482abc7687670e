#include "run/run_job.h"

#include <algorithm>
#include <mutex>

#include "base/parallel.h"
#include "explain/explain.h"
#include "run/ceilings.h"
#include "run/interrupt.h"
#include "run/scheduler.h"

namespace kgauge {

std::string repeat_command(const Job& job, const Case& c, const std::string& target) {
  const RunOptions& options = job.options();
  Strings words{"kgauge",
                options.timed && c.timed ? "run" : "check",
                target.starts_with('-') ? "./" + target : target,
                "--device",
                c.device,
                "--filter",
                c.id,
                "--seed",
                std::to_string(options.verify.seed)};
  if (c.implementation.hosting && is_program(target) && !is_script(target)) {
    words[2] = has_text(target, "/") ? target : "./" + target;
    words[0] = words[2];
  }
  if (target.empty() || words[0] != "kgauge") words.erase(words.begin() + 2);
  if (c.implementation.hosting && words[0] == "kgauge") append(words, hub_flags(job.selection().hub));
  for (const std::string& axis : job.selection().axes) {
    const std::string name(trim(split(split(axis, '=')[0], ',')[0]));
    if (find_value(c.axes, name) != nullptr || find_value(c.variant, name) != nullptr) append(words, {"--axis", axis});
  }
  if (const std::string& file = job.selection().winners.file(); !file.empty()) append(words, {"--winners", file});
  // On its own, a CPU would get the spec's [no_gpu] sizes.
  for (const auto& [name, value] : c.offload != Offload::No && c.timed ? c.axes : Scope{})
    append(words, {"--axis", name + "=" + format_value(value)});
  if (options.timed && c.timed && !options.measure.cold) append(words, {"--cache", "warm"});
  if (options.timeout_s != RunOptions{}.timeout_s) append(words, {"--timeout", fmt::format("{}", options.timeout_s)});
  if (options.verify.sanitize) words.emplace_back("--sanitize");
  std::transform(words.begin(), words.end(), words.begin(), shell_quote);
  return join(words, " ");
}

namespace {

class JobRun {
 public:
  JobRun(const Job& job, const RunHooks& hooks) : job_(job), hooks_(hooks), results_(job.cases().size()) {}

  JobResults run() {
    for (size_t i = 0; i < results_.size(); ++i) {
      results_[i] = hooks_.earlier(i);
      done_ += results_[i] ? 1 : 0;
      if (const Case& c = job_.cases()[i]; c.refusal && !results_[i]) enter(i, result_for(c, c.refusal), {});
    }
    // One device or pool at a time, so that no other competes with a timed kernel.
    const std::vector<DevicePool> pools = make_pools();
    for (const DevicePool& pool : pools) {
      if (interrupted() != 0) break;
      work_off(pool);
      // Last, so that the probes leave no heat and no spinning thread behind for a case.
      for (const Queue& queue : pool) {
        const std::optional<Ceilings> ceilings = job_.options().roofline ? place_under_roofs(queue) : std::nullopt;
        for (const size_t i : job_.options().explain ? queue.cases : std::vector<size_t>{}) {
          if (results_[i]) explain(job_.cases()[i], *results_[i], queue.supervisor->device().info, ceilings);
        }
        if (&pool != &pools.back()) queue.supervisor->stop();
      }
    }
    for (size_t i = 0; i < results_.size(); ++i) {
      if (!results_[i]) continue;
      outcome_.results.push_back(std::move(*results_[i]));
      outcome_.positions.push_back(job_.assignments()[i].position);
    }
    settle_unfit_variants(outcome_.results);
    return std::move(outcome_);
  }

 private:
  struct Queue {
    Supervisor* supervisor;
    std::vector<size_t> cases;
  };
  using DevicePool = std::vector<Queue>;  // a device that shares its cases with no other is a pool of one

  [[nodiscard]] std::vector<DevicePool> make_pools() const {
    std::map<int, DevicePool> pools;
    for (size_t i = 0; i < results_.size(); ++i) {
      const CaseAssignment& assignment = job_.assignments()[i];
      DevicePool& pool = pools[assignment.pool_number];
      auto queue =
          std::find_if(pool.begin(), pool.end(), [&](Queue& q) { return q.supervisor == assignment.supervisor; });
      if (queue == pool.end()) queue = pool.insert(queue, {assignment.supervisor});
      queue->cases.push_back(i);
    }
    std::vector<DevicePool> in_order;
    in_order.reserve(pools.size());
    for (auto& [number, pool] : pools) in_order.push_back(std::move(pool));
    return in_order;
  }

  void work_off(const DevicePool& pool) {
    Builders builders(job_.spawner());
    const bool at_once = !job_.options().timed || pool[0].supervisor->device().info.is_gpu;
    parallel_for(
        std::ssize(pool), [&](int64_t i) { work_off(pool[i], builders); }, at_once ? static_cast<int>(pool.size()) : 1);
  }

  void work_off(const Queue& queue, Builders& builders) {
    std::deque<Pending> waiting;
    for (const size_t i : queue.cases) {
      const Case& c = job_.cases()[i];
      if (results_[i]) continue;
      if (!job_.assignments()[i].in_turn || waiting.empty() || waiting.back().cases[0]->benchmark != c.benchmark)
        waiting.emplace_back();
      waiting.back().cases.push_back(&c);
    }
    const auto next = [&]() -> std::optional<Pending> {
      if (waiting.empty()) return std::nullopt;
      Pending work = std::move(waiting.front());
      waiting.pop_front();
      return work;
    };
    const auto on_progress = [&](const Pending& work, bool running) {
      const std::scoped_lock lock(mutex_);
      hooks_.on_progress(!running               ? kCompiling
                         : job_.options().timed ? "running"
                                                : "checking",
                         done_, results_.size(), work.cases[0]->id);
    };
    const auto on_results = [&](const Pending& work, Results results, const Builds& builds) {
      const std::scoped_lock lock(mutex_);
      for (size_t i = 0; i < results.size(); ++i)
        enter(work.cases[i] - job_.cases().data(), std::move(results[i]), builds);
    };
    schedule({next, on_progress, on_results}, *queue.supervisor, builders);
  }

  void enter(size_t index, Result result, const Builds& builds) {
    const Case& c = job_.cases()[index];
    Supervisor& supervisor = *job_.assignments()[index].supervisor;
    result.pool = job_.assignments()[index].pool;
    result.device_name = supervisor.device().info.name;
    if (result.status == Status::Wrong || result.status == Status::Crashed)
      result.repeat = repeat_command(job_, c, job_.assignments()[index].target);
    if (job_.options().verify.sanitize && !supervisor.sanitizes() && !c.refusal) {
      result.notes.emplace_back(c.implementation.hosting ? kUnsanitizedNote
                                                         : "this backend has no sanitizer, so the usual checks ran");
    }
    for (const auto& build : builds)
      outcome_.inputs.insert(build->compiled.inputs.begin(), build->compiled.inputs.end());
    for (const std::string& file : data_files_of(c)) outcome_.inputs.insert(file);
    hooks_.on_result(index, result, digest_of(builds));
    results_[index] = std::move(result);
    ++done_;
  }

  std::optional<Ceilings> place_under_roofs(const Queue& queue) {
    std::vector<Placing> placings;
    for (const size_t i : queue.cases) {
      if (results_[i]) placings.push_back({job_.cases()[i], *results_[i]});
    }
    Prober prober = prober_in_worker(*queue.supervisor);
    prober.probe = [&] {
      hooks_.on_progress("probing", done_, results_.size(), prober.info.id);
      return queue.supervisor->probe();
    };
    std::optional<Ceilings> found = add_rooflines(prober, placings);
    if (found) add_unique_by(outcome_.ceilings, *found, &Ceilings::device);
    return found;
  }

  const Job& job_;
  const RunHooks& hooks_;
  std::mutex mutex_;
  std::vector<std::optional<Result>> results_;
  size_t done_ = 0;
  JobResults outcome_;
};

}  // namespace

JobResults run_job(const Job& job, const RunHooks& hooks) { return JobRun(job, hooks).run(); }

Strings build_digests(const Job& job, const std::vector<size_t>& cases) {
  Builders builders(job.spawner());
  std::vector<Builds> all;
  for (const size_t i : cases) {
    const Case& c = job.cases()[i];
    Supervisor& supervisor = *job.assignments()[i].supervisor;
    all.push_back(c.refusal || c.implementation.hosting
                      ? Builds{}
                      : builders.submit(c, supervisor.device().info, supervisor.sanitizes()));
  }
  Strings digests;
  for (const Builds& builds : all) {
    for (; !all_done(builds); throw_if_interrupted()) builders.wait_for(builds);
    digests.push_back(digest_of(builds));
  }
  return digests;
}

}  // namespace kgauge
