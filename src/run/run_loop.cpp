#include "run/run_loop.h"

#include <algorithm>
#include <mutex>

#include "base/parallel.h"
#include "run/ceilings.h"
#include "run/interrupt.h"

namespace kgauge {
namespace {

std::string repeat_command(const Job& job, size_t index) {
  const Case& c = job.cases()[index];
  const std::string& target = job.posts()[index].target;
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
  if (c.hosting && is_program(target) && !is_script(target)) {
    words[2] = has_text(target, "/") ? target : "./" + target;
    words[0] = words[2];
  }
  if (target.empty() || words[0] != "kgauge") words.erase(words.begin() + 2);
  if (c.hosting && words[0] == "kgauge") append(words, hub_flags(job.selection().hub));
  for (const std::string& axis : job.selection().axes) {
    const std::string name(trim(split(split(axis, '=')[0], ',')[0]));
    if (find_value(c.axes, name) != nullptr || find_value(c.variant, name) != nullptr) append(words, {"--axis", axis});
  }
  // On its own, a CPU would get the spec's [no_gpu] sizes.
  for (const auto& [name, value] : c.offload != Offload::No && c.timed ? c.axes : Scope{})
    append(words, {"--axis", name + "=" + format_value(value)});
  if (options.timed && c.timed && !options.measure.cold) append(words, {"--cache", "warm"});
  if (options.timeout_s != RunOptions{}.timeout_s) append(words, {"--timeout", fmt::format("{}", options.timeout_s)});
  if (options.verify.sanitize) words.emplace_back("--sanitize");
  std::transform(words.begin(), words.end(), words.begin(), shell_quote);
  return join(words, " ");
}

class RunLoop {
 public:
  RunLoop(const Job& job, const RunHooks& hooks) : job_(job), hooks_(hooks), results_(job.cases().size()) {}

  Outcome run() {
    for (size_t i = 0; i < results_.size(); ++i) {
      results_[i] = hooks_.earlier(i);
      done_ += results_[i] ? 1 : 0;
    }
    // One device or pool at a time, and all of its compiling first, so that nothing of ours competes with a timed
    // kernel.
    const std::vector<Team> teams = make_teams();
    for (const Team& team : teams) {
      if (interrupted() != 0) break;
      for (const Queue& queue : team) build(queue);
      const bool at_once = !job_.options().timed || team[0].supervisor->device().info.is_gpu;
      parallel_for(
          std::ssize(team), [&](int64_t i) { work_off(team[i]); }, at_once ? static_cast<int>(team.size()) : 1);
      // Last, so that the probes leave no heat and no spinning thread behind for a case.
      for (const Queue& queue : team) {
        if (job_.options().roofline) place_under_roofs(queue);
        if (&team != &teams.back()) queue.supervisor->stop();
      }
    }
    for (size_t i = 0; i < results_.size(); ++i) {
      if (!results_[i]) continue;
      outcome_.results.push_back(std::move(*results_[i]));
      outcome_.positions.push_back(job_.posts()[i].position);
    }
    return std::move(outcome_);
  }

 private:
  struct Queue {
    Supervisor* supervisor;
    std::vector<size_t> cases;
  };
  using Team = std::vector<Queue>;  // more than one only in a pool

  [[nodiscard]] std::vector<Team> make_teams() const {
    std::map<int, Team> teams;
    for (size_t i = 0; i < results_.size(); ++i) {
      const Post& post = job_.posts()[i];
      Team& team = teams[post.team];
      auto queue = std::find_if(team.begin(), team.end(), [&](Queue& q) { return q.supervisor == post.supervisor; });
      if (queue == team.end()) queue = team.insert(queue, {post.supervisor});
      queue->cases.push_back(i);
    }
    std::vector<Team> in_order;
    in_order.reserve(teams.size());
    for (auto& [number, team] : teams) in_order.push_back(std::move(team));
    return in_order;
  }

  void build(const Queue& queue) {
    std::vector<Case> runnable;
    size_t builds = 0;
    for (const size_t i : queue.cases) {
      if (results_[i] || !job_.cases()[i].skip_reason.empty()) continue;
      runnable.push_back(job_.cases()[i]);
      builds += runnable.back().codes.size() + 2;  // and the verifier's routines, and the reference
    }
    if (runnable.empty()) return;
    size_t built = 0;
    queue.supervisor->build(std::move(runnable), [&] {
      hooks_.on_progress("compiling", ++built, builds, queue.supervisor->device().info.id);
    });
  }

  void work_off(const Queue& queue) {
    Supervisor& supervisor = *queue.supervisor;
    for (const size_t i : queue.cases) {
      if (results_[i]) continue;
      const Case& c = job_.cases()[i];
      std::unique_lock lock(mutex_);
      hooks_.on_progress(job_.options().timed ? "running" : "checking", done_, results_.size(), c.id);
      lock.unlock();
      std::optional<Result> result =
          c.skip_reason.empty() ? supervisor.run(c) : result_for(c, Status::Skipped, c.skip_reason);
      if (!result) return;
      result->pool = job_.posts()[i].pool;
      result->device_name = supervisor.device().info.name;
      if (result->status == Status::Wrong || result->status == Status::Crashed)
        result->repeat = repeat_command(job_, i);
      if (job_.options().verify.sanitize && !supervisor.sanitizes() && c.skip_reason.empty()) {
        result->notes.emplace_back(c.hosting ? "no sanitizer can see into this code, so the usual checks ran"
                                             : "this backend has no sanitizer, so the usual checks ran");
      }
      lock.lock();
      hooks_.on_result(i, *result);
      results_[i] = std::move(result);
      ++done_;
    }
  }

  void place_under_roofs(const Queue& queue) {
    std::vector<Placing> placings;
    for (const size_t i : queue.cases) {
      if (results_[i]) placings.push_back({job_.cases()[i], *results_[i]});
    }
    Prober prober = prober_in_worker(*queue.supervisor);
    prober.probe = [&] {
      hooks_.on_progress("probing", done_, results_.size(), prober.info.id);
      return queue.supervisor->probe();
    };
    if (const auto found = add_rooflines(prober, placings)) add_unique_by(outcome_.ceilings, *found, &Ceilings::device);
  }

  const Job& job_;
  const RunHooks& hooks_;
  std::mutex mutex_;
  std::vector<std::optional<Result>> results_;
  size_t done_ = 0;
  Outcome outcome_;
};

}  // namespace

Outcome run_job(const Job& job, const RunHooks& hooks) { return RunLoop(job, hooks).run(); }

}  // namespace kgauge
