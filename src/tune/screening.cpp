#include "tune/screening.h"

#include <cmath>
#include <mutex>

#include "base/clock.h"
#include "base/parallel.h"
#include "run/scheduler.h"
#include "tune/search_log.h"

namespace kgauge {
namespace {

// A variant is cut off once it has taken this many times as long as the screening of the best one.
constexpr double kCutOffFactor = 20, kLeastCutOffS = 2;
// If the first so many variants are all in error, the mistake is the spec's or the source's.
constexpr int64_t kMostErrorsAtFirst = 48;

bool rules_out(const Result& result) { return result.failed() && result.cause != Cause::DoesNotFit; }

class Screener {
 public:
  Screener(Subject& subject, Search& search, const SearchLimits& limits, Tuning& tuning, CheckedShapes& checked,
           const OnProgress& on_progress)
      : subject_(subject),
        search_(search),
        limits_(limits),
        tuning_(tuning),
        checked_(checked),
        on_progress_(on_progress),
        log_(subject, limits),
        resumed_(log_.earlier_choices().begin(), log_.earlier_choices().end()) {
    std::erase_if(resumed_, [&](const Choice& choice) { return search_.space().violation(choice).size > 0; });
    for (auto choice = log_.earlier_choices().rbegin(); choice != log_.earlier_choices().rend(); ++choice)
      search_.try_first(*choice);
  }

  Evaluated run() {
    const std::vector<Supervisor*>& supervisors = subject_.supervisors();
    Builders builders(subject_.job().spawner());
    // Devices that are one processor would slow each other.
    const int devices = supervisors[0]->device().info.is_gpu ? static_cast<int>(supervisors.size()) : 1;
    parallel_for(
        devices, [&](int64_t device) { schedule(source_for(device, devices), *supervisors[device], builders); },
        devices);
    return std::move(evaluated_);
  }

 private:
  WorkSource source_for(size_t device, int devices) {
    // The hooks of all devices take turns.
    const auto locked = [this](auto hook) {
      return [this, hook](auto&&... arguments) {
        const std::scoped_lock lock(mutex_);
        return hook(std::forward<decltype(arguments)>(arguments)...);
      };
    };
    return {.next = locked([this, device] { return propose(device); }),
            .on_progress = locked([this](const Pending&, bool running) { show_progress(running); }),
            .on_results = locked([this, device](const Pending& work, Results results, const Builds& builds) {
              finish(*work.cases[0], std::move(results[0]), builds, device);
            }),
            .before_run = locked([this](Task& task, const Builds& builds) { return prepare(task, builds); }),
            .gives_up = locked([this] { return is_over(); }),
            // More would keep no further core busy, and would be chosen with less knowledge.
            .most_ahead = static_cast<size_t>(usable_cores() / devices + 2)};
  }

  [[nodiscard]] bool is_over() const {
    const bool is_late = limits_.budget_s && now_s() - start_s_ > *limits_.budget_s;
    // However short the budget, one variant is tried, and all that an earlier run tried are counted.
    return is_hopeless_ || (is_late && resumed_.empty() && tuning_.evaluated > 0);
  }

  std::optional<Pending> propose(size_t device) {
    while (!is_over() &&
           proposed_ < std::max<int64_t>(limits_.most_evaluations(), std::ssize(log_.earlier_choices()))) {
      const std::optional<Choice> choice = search_.next();
      if (!choice) break;
      ++proposed_;
      const Case& c = cases_.emplace_back(subject_.case_of(*choice, device));
      choices_[&c] = *choice;
      if (!c.refusal) return Pending{{&c}};
      finish(c, result_for(c, c.refusal), {}, device);
    }
    return std::nullopt;
  }

  std::optional<Results> prepare(Task& task, const Builds& builds) {
    if (std::optional<Result> earlier = log_.earlier(task.cases[0], builds)) return Results{std::move(*earlier)};
    Screening& screening = task.screening.emplace();
    if (!tuning_.progress.empty()) screening.best_us = tuning_.progress.back().time_us;
    screening.timeout_s = cut_off_s_;
    for (const auto& [code, first] : by_code_) screening.known_code.push_back(code);
    return std::nullopt;
  }

  void finish(const Case& c, Result result, const Builds& builds, size_t device) {
    const Choice choice = choices_.extract(&c).mapped();
    if (result.cause == Cause::Timeout && cut_off_s_)
      result.set_failure({Cause::CutOff, "it was cut off: it hangs, or is far slower than the best variant"});
    const auto twin = by_code_.find(result.code_digest);
    const bool is_twin = result.cause == Cause::QuickCheck && twin != by_code_.end();
    if (is_twin) {
      static_cast<Outcome&>(result) = *twin->second;
      result.notes.push_back("its code is identical to that of " + twin->second->id + ", whose result this is");
    }
    subject_.label(result, c, device);
    log_.add(choice, c, builds, result);
    if (resumed_.erase(choice) > 0) start_s_ = now_s();
    const Result& kept = evaluated_[choice] = std::move(result);
    if (!kept.code_digest.empty() && kept.status != Status::Error) by_code_.try_emplace(kept.code_digest, &kept);
    const bool leads =
        kept.timing && (tuning_.progress.empty() || kept.timing->median_us < tuning_.progress.back().time_us);
    const Result* failure = leads ? failure_at_check_shapes(choice, device) : nullptr;
    learn(choice, failure != nullptr ? *failure : kept, is_twin);
  }

  // A variant that is fast because it skips its edge cases would draw the whole search to its like. So one that would
  // take the lead first gets the quick check at each [check] shape.
  const Result* failure_at_check_shapes(const Choice& choice, size_t device) {
    for (const Case& c : subject_.check_cases_of(choice)) {
      if (const auto known = checked_.find({c.id, c.device}); known != checked_.end()) {
        if (rules_out(known->second)) return &known->second;
        continue;
      }
      const std::optional<Results> results =
          c.refusal ? Results{result_for(c, c.refusal)}
                    : subject_.supervisors()[device]->run({.cases = {c}, .screening = Screening{}});
      if (!results || !rules_out(results->front())) continue;
      Result& kept = checked_[{c.id, c.device}] = results->front();
      subject_.label(kept, c);
      return &kept;
    }
    return nullptr;
  }

  void learn(const Choice& choice, const Result& result, bool is_twin) {
    const double time_us = result.timing ? result.timing->median_us : INFINITY;
    search_.report(choice, time_us);
    const size_t improvements = tuning_.progress.size();
    tuning_.count(!result.timing ? name_of(result.cause.value_or(Cause::BadInput))
                  : is_twin      ? "identical"
                                 : "timed",
                  time_us);
    if (result.timing && tuning_.progress.size() > improvements) {
      const double limit_s =
          std::max(kLeastCutOffS, kCutOffFactor * (result.verify_ms + result.timing->sampling_ms) / 1000);
      cut_off_s_ = limit_s < subject_.job().options().timeout_s ? std::optional(limit_s) : std::nullopt;
    }
    errors_ += result.status == Status::Error && rules_out(result) ? 1 : 0;
    is_hopeless_ |= tuning_.progress.empty() && (result.cause == Cause::Reference || errors_ >= kMostErrorsAtFirst);
  }

  void show_progress(bool running) const {
    const double expected = std::min(tuning_.space, static_cast<double>(limits_.most_evaluations()));
    const double share = limits_.budget_s ? (now_s() - start_s_) / *limits_.budget_s : 0;
    const double in_budget = share > 0 ? static_cast<double>(tuning_.evaluated) / std::min(share, 1.0) : expected;
    on_progress_(running ? "searching" : kCompiling, tuning_.evaluated,
                 static_cast<size_t>(std::min({expected, in_budget, 1e15})),
                 (tuning_.progress.empty() ? "" : fmt::format("best {:.1f} µs  ", tuning_.progress.back().time_us)) +
                     tuning_.id());
  }

  Subject& subject_;
  Search& search_;
  const SearchLimits& limits_;
  Tuning& tuning_;
  CheckedShapes& checked_;
  const OnProgress& on_progress_;
  SearchLog log_;
  std::set<Choice> resumed_;  // that have yet to be counted
  std::mutex mutex_;
  double start_s_ = now_s();
  int64_t proposed_ = 0, errors_ = 0;
  bool is_hopeless_ = false;
  std::optional<double> cut_off_s_;
  std::list<Case> cases_;
  std::map<const Case*, Choice> choices_;  // of those in flight
  Evaluated evaluated_;
  std::map<std::string, const Result*> by_code_;
};

}  // namespace

Evaluated screen_variants(Subject& subject, Search& search, const SearchLimits& limits, Tuning& tuning,
                          CheckedShapes& checked, const OnProgress& on_progress) {
  return Screener(subject, search, limits, tuning, checked, on_progress).run();
}

}  // namespace kgauge
