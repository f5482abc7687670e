#include "tune/tuner.h"

#include <algorithm>
#include <numeric>

#include "base/cache.h"
#include "base/clock.h"
#include "run/ceilings.h"
#include "run/fingerprint.h"
#include "run/interrupt.h"
#include "tune/finals.h"

namespace kgauge {
namespace {

// Each search takes seconds at the least.
constexpr double kMostSearches = 10'000;
// Of the leaders at earlier shapes, so many of the latest are tried first.
constexpr size_t kMostHandedOn = 8;

struct PlannedSearch {
  Placement placement;
  const KernelSpec* kernel;
  AxesPoint point;
  std::string key;
  int64_t position;
  int part = 0, parts = 1;  // of the space, if shards share it
};

std::vector<PlannedSearch> plan_searches(const Job& job) {
  std::vector<PlannedSearch> all;
  for (const Placement& placement : job.placements()) {
    const Spec& spec = *placement.spec;
    const DeviceChoice& device = placement.supervisors[0]->device();
    if (count_axes_points(spec, device) + static_cast<double>(all.size()) > kMostSearches)
      fail(spec.root.where, "this would be more than {:.0f} searches; choose fewer shapes with --axis", kMostSearches);
    for (const KernelSpec& kernel : spec.kernels) {
      for (const AxesPoint& point : axes_points(spec, device)) {
        CaseName name{.benchmark = spec.name, .kernel = kernel.name, .axes = point.axes};
        name.id = case_id(name);
        if (kernel.backend != device.name.backend || !point.timed || !matches_filters(name, job.selection().filters))
          continue;
        const std::string key = name.id + "\n" + device.info.id;
        if (std::any_of(all.begin(), all.end(), [&](const PlannedSearch& other) { return other.key == key; }))
          fail(spec.root.where, "another spec has the case {} too; give one of them another `name`", name.id);
        all.push_back({placement, &kernel, point, key, std::ssize(all)});
      }
    }
  }
  return all;
}

Shard keep_searches_of(const Shard& shard, const Job& job, std::vector<PlannedSearch>& searches) {
  Sharder sharder(shard);
  sharder.agree_on("tune" + options_digest(job.options()));
  GroupSizes sizes;
  for (const PlannedSearch& search : searches) sizes[search.key] = 1;
  const std::set<std::string> own = sharder.take(sizes);
  if (std::ssize(searches) >= shard.count) {
    std::erase_if(searches, [&](const PlannedSearch& search) { return !own.contains(search.key); });
  } else {
    for (PlannedSearch& search : searches)
      std::tie(search.part, search.parts) = std::pair{shard.index - 1, shard.count};
  }
  return sharder.shard();
}

// The parts are disjoint, and each is spread over the whole space.
SearchSpace part_of(SearchSpace space, int part, int parts) {
  if (parts == 1) return space;
  const auto is_foreign = [part, parts](const Choice& choice) {
    return hash64(packed(choice), 0) % static_cast<uint64_t>(parts) != static_cast<uint64_t>(part);
  };
  if (space.listed) std::erase_if(*space.listed, is_foreign);
  space.is_constrained = true;
  space.violation = [is_foreign, whole = space.violation](const Choice& choice) {
    Violation violation = whole(choice);
    if (violation.size > 0 || !is_foreign(choice)) return violation;
    violation = {1, std::vector<int>(choice.size())};
    std::iota(violation.params.begin(), violation.params.end(), 0);
    return violation;
  };
  return space;
}

class Tuner {
 public:
  Tuner(const Job& job, Report& report, const OnProgress& on_progress)
      : job_(job), report_(report), on_progress_(on_progress) {}

  // Returns the time that the search itself took.
  double tune(const PlannedSearch& planned, const SearchLimits& limits) {
    Subject subject(job_, planned.placement, *planned.kernel, planned.point);
    const CaseName name = subject.name();
    const DeviceChoice& device = subject.supervisors()[0]->device();
    if (!device.absence.empty()) {
      if (planned.part == 0) report_.results.push_back(result_for({name}, Failure{Cause::NoDevice, device.absence}));
      return 0;
    }
    const double start_s = now_s();
    Search search(part_of(subject.space(), planned.part, planned.parts), job_.options().verify.seed);
    std::vector<Choice>& handed_on = handed_on_[planned.kernel];
    for (const Choice& choice : handed_on) search.try_first(choice);
    Strings params;
    for (const Sweep::Group& group : planned.kernel->variants.groups()) params.push_back(join(group.names, ","));
    Tuning tuning{name.benchmark, name.kernel, name.device, device.info.name, name.axes};
    describe_space(search, params, tuning);
    Evaluated evaluated = screen_variants(subject, search, limits, tuning, checked_, on_progress_);
    tuning.search_s = now_s() - start_s;
    describe_space(search, params, tuning);
    if (planned.parts > 1 && evaluated.empty()) return 0;  // the other shards have all the variants

    const std::vector<Finalist> finalists = hold_finals(subject, search.ranking(), evaluated, checked_, on_progress_);
    name_winner(finalists, evaluated, tuning);
    if (job_.options().roofline) place_under_roofs(subject, finalists, evaluated);
    for (auto finalist = finalists.rbegin(); finalist != finalists.rend(); ++finalist) {
      std::erase(handed_on, finalist->choice);
      handed_on.push_back(finalist->choice);
      if (handed_on.size() > kMostHandedOn) handed_on.erase(handed_on.begin());
    }
    for (auto& [choice, result] : evaluated) report_.results.push_back(std::move(result));
    for (const auto& [key, result] : checked_) {
      if (reported_.insert(key).second) report_.results.push_back(result);
    }
    return report_.tunings.emplace_back(std::move(tuning)).search_s;
  }

 private:
  static void name_winner(const std::vector<Finalist>& finalists, const Evaluated& evaluated, Tuning& tuning) {
    std::optional<Timing> first;
    for (const Finalist& finalist : finalists) {
      const Result& result = evaluated.at(finalist.choice);
      const Timing timing = result.timing.value_or(Timing{});
      tuning.finalists.push_back(result.id);
      if (first) {
        if (std::ssize(tuning.finalists) == tuning.tied + 2 && is_tie(*first, timing)) ++tuning.tied;
        continue;
      }
      first = timing;
      tuning.best = result.variant;
      tuning.time_us = timing.median_us;
      tuning.verified = result.status == Status::Ok;
    }
  }

  void place_under_roofs(const Subject& subject, const std::vector<Finalist>& finalists, Evaluated& evaluated) {
    std::vector<Placing> placings;
    placings.reserve(finalists.size());
    for (const Finalist& finalist : finalists) placings.push_back({finalist.c, evaluated.at(finalist.choice)});
    if (const auto found = add_rooflines(prober_in_worker(*subject.supervisors()[0]), placings))
      add_unique_by(report_.ceilings, *found, &Ceilings::device);
  }

  const Job& job_;
  Report& report_;
  const OnProgress& on_progress_;
  CheckedShapes checked_;
  std::set<CheckedShapes::key_type> reported_;
  std::map<const KernelSpec*, std::vector<Choice>> handed_on_;  // the latest winner last
};

}  // namespace

void describe_space(const Search& search, const Strings& params, Tuning& tuning) {
  const SearchSpace& space = search.space();
  const std::vector<double> shares = search.importance();
  tuning.space = 1;
  tuning.importance.clear();
  for (size_t i = 0; i < params.size(); ++i) {
    tuning.space *= space.sizes[i];
    if (space.sizes[i] > 1) tuning.importance.push_back({params[i], shares[i]});
  }
  if (space.listed) tuning.space = static_cast<double>(space.listed->size());
  tuning.space_at_most = !space.listed && space.is_constrained;
  std::stable_sort(tuning.importance.begin(), tuning.importance.end(),
                   [](const Importance& a, const Importance& b) { return a.share > b.share; });
}

Report tune_job(Job& job, const SearchLimits& limits, const std::optional<Shard>& shard,
                const OnProgress& on_progress) {
  Report report{.devices = job.devices()};
  std::vector<PlannedSearch> searches = plan_searches(job);
  if (shard) report.shard = keep_searches_of(*shard, job, searches);
  const auto has_device = [](const PlannedSearch& search) {
    return search.placement.supervisors[0]->device().absence.empty();
  };
  Tuner tuner(job, report, on_progress);
  double spent_s = 0;
  for (auto search = searches.begin(); search != searches.end(); ++search) {
    SearchLimits own = limits;
    own.part = fmt::format("{}/{}", search->part, search->parts);
    const auto sharing = static_cast<double>(1 + std::count_if(search + 1, searches.end(), has_device));
    if (limits.budget_s) own.budget_s = (*limits.budget_s - spent_s) / sharing;
    if (interrupted() == 0) spent_s += tuner.tune(*search, own);
    if (interrupted() != 0) ++report.not_run;
    if (report.shard) report.shard->positions.resize(report.results.size(), search->position);
  }
  settle_unfit_variants(report.results);
  return report;
}

}  // namespace kgauge
