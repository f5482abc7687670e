#include "run/scheduler.h"

#include <algorithm>

#include "run/interrupt.h"

namespace kgauge {
namespace {

// The variants of a problem run together, so that its expected values need not be kept for long. One that takes longer
// than this to compile no longer holds up the later problems.
constexpr double kSlowBuildS = 2;

class Scheduler {
 public:
  Scheduler(const WorkSource& source, Supervisor& supervisor, Builders& builders)
      : source_(source), supervisor_(supervisor), builders_(builders) {}

  void run() {
    for (refill(); !window_.empty() && interrupted() == 0 && !source_.gives_up(); refill()) {
      const auto ready = choose();
      if (ready == window_.end()) {
        source_.on_progress(window_.front().work, false);
        builders_.wait_for(window_.front().builds);
        continue;
      }
      const Entry entry = std::move(*ready);
      window_.erase(ready);
      run_entry(entry);
    }
  }

 private:
  struct Entry {
    Pending work;
    Builds builds;
    [[nodiscard]] const Problem* problem() const { return work.cases[0]->problem.get(); }
  };
  struct Open {
    std::string key;
    size_t waiting = 0;
  };

  void refill() {
    static std::atomic<int64_t> problems;
    while (window_.size() < source_.most_ahead && interrupted() == 0) {
      std::optional<Pending> work = source_.next();
      if (!work) return;
      Entry& entry = window_.emplace_back(Entry{std::move(*work)});
      const Case& c = *entry.work.cases[0];
      // A host's few routines are compiled in its own worker.
      if (!c.implementation.hosting)
        entry.builds = builders_.submit(c, supervisor_.device().info, supervisor_.sanitizes());
      Open& open = open_[entry.problem()];
      if (open.waiting++ == 0) open.key = fmt::format("problem-{}", ++problems);
    }
  }

  std::list<Entry>::iterator choose() {
    const auto is_due = [](const auto& build) { return !build->done && build->running_s < kSlowBuildS; };
    const Problem* awaited = nullptr;
    for (auto entry = window_.begin(); entry != window_.end() && (awaited == nullptr || entry->problem() == awaited);
         ++entry) {
      if (all_done(entry->builds)) return entry;
      if (std::any_of(entry->builds.begin(), entry->builds.end(), is_due)) awaited = entry->problem();
    }
    return window_.end();
  }

  void run_entry(const Entry& entry) {
    Open& open = open_.at(entry.problem());
    const bool more = --open.waiting > 0;
    const Path folder = supervisor_.spawner().folder.path() / open.key;
    Task task{.problem_key = open.key};
    for (const Case* c : entry.work.cases) task.cases.push_back(*c);
    const bool alone = supervisor_.needs_own_process(task);
    // A function may take minutes, and so is worth saving for the worker that follows a crash.
    const bool saves = alone || entry.problem()->reference.kind == Reference::Kind::Function;
    task.retention = {.in_memory = more && !alone, .folder = folder, .saves = more && saves};

    source_.on_progress(entry.work, true);
    std::optional<Results> results = source_.before_run(task, entry.builds);
    if (!results) results = run_quietly(std::move(task));
    if (results && results->size() > 1 && results->back().status == Status::Crashed &&
        results->front().status == Status::Crashed) {
      // One may have taken the others with it.
      for (auto c = entry.work.cases.rbegin(); c != entry.work.cases.rend(); ++c) {
        window_.push_front({{{*c}}, entry.builds});
        ++open_[(*c)->problem.get()].waiting;
      }
      return;
    }
    if (results) source_.on_results(entry.work, std::move(*results), entry.builds);
    if (more) return;
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
    open_.erase(entry.problem());
  }

  // No compiler competes with a timed kernel. On the processor, one would slow its checks and its threads' start too.
  // A search's rough times on a GPU are not worth idle compilers.
  std::optional<Results> run_quietly(Task task) {
    const bool timed = supervisor_.options().timed && task.cases[0].timed;
    const bool on_processor = !supervisor_.device().info.is_gpu;
    std::shared_ptr<void> quiet = timed && on_processor ? builders_.suspend() : nullptr;
    const bool is_rough = task.screening.has_value();
    return supervisor_.run(std::move(task), [&](Phase phase) {
      if (!on_processor && !is_rough) quiet = phase == Phase::Time ? builders_.suspend() : nullptr;
    });
  }

  const WorkSource& source_;
  Supervisor& supervisor_;
  Builders& builders_;
  std::list<Entry> window_;
  std::map<const Problem*, Open> open_;
};

}  // namespace

void schedule(const WorkSource& source, Supervisor& supervisor, Builders& builders) {
  Scheduler(source, supervisor, builders).run();
}

}  // namespace kgauge
