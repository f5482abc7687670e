#include "tune/finals.h"

#include <algorithm>

#include "run/interrupt.h"
#include "run/scheduler.h"

namespace kgauge {
namespace {

constexpr size_t kFinalists = 5;
// With one finalist in hand, no more than this many variants get the full check.
constexpr size_t kMostFullChecks = 20;
// A smaller difference does not last from one run to the next.
constexpr double kLeastDifference = 0.01;

// A check that is weak, or absent, is so for every variant. The result says that it is.
bool may_win(const Result& result) {
  return result.status == Status::Ok || result.cause == Cause::WeakCheck || result.cause == Cause::NoReference;
}

class Finals {
 public:
  Finals(Subject& subject, Evaluated& evaluated, CheckedShapes& checked, const OnProgress& on_progress)
      : subject_(subject),
        supervisor_(*subject.supervisors()[0]),
        evaluated_(evaluated),
        checked_(checked),
        on_progress_(on_progress) {}

  std::vector<Finalist> run(std::deque<Choice> waiting) {
    for (size_t tried = 0; passed_.size() < kFinalists && (passed_.empty() || tried < kMostFullChecks);) {
      std::vector<Finalist> round = next_round(waiting);
      if (round.empty()) break;
      tried += round.size();
      check_in_full(round);
      if (interrupted() != 0) return {};
    }
    if (passed_.size() > 1) time_in_turn();
    if (interrupted() != 0) return {};
    std::stable_sort(passed_.begin(), passed_.end(), [&](const Finalist& a, const Finalist& b) {
      return timing_of(a).median_us < timing_of(b).median_us;
    });
    return std::move(passed_);
  }

 private:
  [[nodiscard]] Timing timing_of(const Finalist& finalist) const {
    return evaluated_.at(finalist.choice).timing.value_or(Timing{});
  }

  // Of variants with identical code, one is enough. The others wait, in case it fails at a [check] shape.
  std::vector<Finalist> next_round(std::deque<Choice>& waiting) {
    std::set<std::string> codes;
    for (const Finalist& finalist : passed_) codes.insert(evaluated_.at(finalist.choice).code_digest);
    std::vector<Finalist> round;
    for (auto choice = waiting.begin(); choice != waiting.end() && passed_.size() + round.size() < kFinalists;) {
      const std::string& code = evaluated_.at(*choice).code_digest;
      if (!code.empty() && !codes.insert(code).second) {
        ++choice;
        continue;
      }
      round.push_back({*choice, subject_.case_of(*choice)});
      choice = waiting.erase(choice);
    }
    return round;
  }

  void run_cases(const std::vector<const Case*>& cases, const std::function<void(const Case&, Result)>& keep) {
    size_t next = 0;
    size_t done = 0;
    const auto enter = [&](const Case& c, Result result) {
      subject_.label(result, c);
      keep(c, std::move(result));
      ++done;
    };
    Builders builders(subject_.job().spawner());
    schedule(
        {[&]() -> std::optional<Pending> {
           for (; next < cases.size() && cases[next]->refusal; ++next)
             enter(*cases[next], result_for(*cases[next], cases[next]->refusal));
           return next < cases.size() ? std::optional(Pending{{cases[next++]}}) : std::nullopt;
         },
         [&](const Pending& work, bool) { on_progress_("finalists", done, cases.size(), work.cases[0]->id); },
         [&](const Pending& work, Results results, const Builds&) { enter(*work.cases[0], std::move(results[0])); }},
        supervisor_, builders);
  }

  void check_in_full(std::vector<Finalist>& round) {
    std::vector<const Case*> cases;
    std::map<const Case*, const Choice*> timed;
    std::vector<std::vector<Case>> shapes;
    for (const Finalist& finalist : round) {
      cases.push_back(&finalist.c);
      timed[&finalist.c] = &finalist.choice;
      shapes.push_back(subject_.check_cases_of(finalist.choice));
    }
    // A shape at a time, so that its expected values are computed once.
    for (size_t shape = 0; shape < shapes[0].size(); ++shape) {
      for (const std::vector<Case>& own : shapes) {
        if (!checked_.contains({own[shape].id, own[shape].device})) cases.push_back(&own[shape]);
      }
    }
    run_cases(cases, [&](const Case& c, Result result) {
      (c.timed ? evaluated_.at(*timed.at(&c)) : checked_[{c.id, c.device}]) = std::move(result);
    });
    const auto is_sound = [&](const Case& c) {
      const Result& result = checked_.at({c.id, c.device});
      return may_win(result) || result.cause == Cause::Excluded || result.cause == Cause::DoesNotFit;
    };
    for (size_t i = 0; i < round.size() && interrupted() == 0; ++i) {
      const Result& result = evaluated_.at(round[i].choice);
      if (may_win(result) && result.timing && std::all_of(shapes[i].begin(), shapes[i].end(), is_sound))
        passed_.push_back(std::move(round[i]));
    }
  }

  void time_in_turn() {
    on_progress_("timing in turn", 0, passed_.size(), subject_.name().id);
    Task task{.ratio_interval = kLeastDifference / 2, .order_seed = subject_.job().options().verify.seed};
    std::string obstacle;
    for (const Finalist& finalist : passed_) {
      const Result& result = evaluated_.at(finalist.choice);
      const Timing timing = timing_of(finalist);
      task.cases.push_back(finalist.c);
      task.verified.push_back(
          {result.code_digest, result.checksum, {timing.median_us, timing.timer}, result.bytes, result.at_most});
      if (!result.shared_state.empty()) obstacle = "one of them " + result.shared_state;
    }
    Results results = obstacle.empty() ? supervisor_.run(std::move(task)).value_or(Results{}) : Results{};
    for (const Result& result : results) {
      if (!result.shared_state.empty()) obstacle = "one of them " + result.shared_state;
      if (!result.timing) obstacle = "they failed together: " + result.reason;
    }
    for (size_t i = 0; i < passed_.size() && interrupted() == 0; ++i) {
      Result& result = evaluated_.at(passed_[i].choice);
      if (obstacle.empty()) result.timing = std::move(results[i].timing);
      if (!obstacle.empty()) result.notes.push_back("the finalists were timed one after another, because " + obstacle);
    }
  }

  Subject& subject_;
  Supervisor& supervisor_;
  Evaluated& evaluated_;
  CheckedShapes& checked_;
  const OnProgress& on_progress_;
  std::vector<Finalist> passed_;
};

}  // namespace

std::vector<Finalist> hold_finals(Subject& subject, const std::vector<Choice>& ranking, Evaluated& evaluated,
                                  CheckedShapes& checked, const OnProgress& on_progress) {
  return Finals(subject, evaluated, checked, on_progress).run({ranking.begin(), ranking.end()});
}

bool is_tie(const Timing& first, const Timing& second) {
  return second.ci_us[0] <= first.ci_us[1] || second.median_us <= first.median_us * (1 + kLeastDifference);
}

}  // namespace kgauge
