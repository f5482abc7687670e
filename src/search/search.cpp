#include "search/search.h"

#include <algorithm>
#include <boost/math/distributions/fisher_f.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <cmath>
#include <numbers>

#include "search/repair.h"

namespace kgauge {
namespace {

// So many choices are made at random before the model has a say.
constexpr size_t kRandomStarts = 10;
// The choice with the lowest mean less this many deviations is next. A space too large to list never runs out of
// unknown regions, so there two steps in three stay near what is known to be good.
constexpr double kOptimism = 4, kCautiousOptimism = 1;
// Past this, the model keeps its fastest quarter and a random quarter, so that a step's cost stays bounded.
constexpr size_t kMostModelled = 400;
// Where the space is not listed, each step adds candidates: some anywhere, and more beside the leaders.
constexpr int kDrawnEachStep = 8, kNeighboursEachStep = 48, kLeaders = 4;
constexpr size_t kMostDrawn = 4000;
// Under tight constraints, drawing of either kind stops once they have been tested this often.
constexpr int kMostTested = 2000;
// With no candidate left, so many draws in vain end the search.
constexpr int kMostVainDraws = 500;
constexpr double kConfidence = 0.99;

}  // namespace

Search::Search(SearchSpace space, uint64_t seed) : space_(std::move(space)), random_(seed), model_(space_.sizes) {
  if (!space_.listed) return;
  for (const Choice& choice : *space_.listed) candidates_.push_back({choice});
}

void Search::try_first(const Choice& choice) {
  if (space_.violation(choice).size == 0) first_.push_front(choice);
}

void Search::offer(const std::optional<Choice>& choice) {
  if (choice && !given_.contains(*choice) && offered_.insert(*choice).second) candidates_.push_back({*choice});
}

void Search::find_candidates() {
  for (; candidates_.size() > kMostDrawn; candidates_.pop_back()) {
    std::swap(candidates_[random_below(candidates_.size(), random_)], candidates_.back());
    offered_.erase(candidates_.back().choice);
  }
  int tested = 0;
  const SearchSpace counted{.sizes = space_.sizes,
                            .violation = [&](const Choice& choice) { return ++tested, space_.violation(choice); }};
  const std::vector<Choice> leaders = given_.size() < kRandomStarts ? std::vector<Choice>{} : ranking();
  for (int i = 0; i < kNeighboursEachStep && !leaders.empty() && tested < kMostTested; ++i) {
    const int leader = i % 2 == 0 ? 0 : random_below(std::min<size_t>(leaders.size(), kLeaders), random_);
    offer(random_neighbour(counted, leaders[leader], random_));
  }
  tested = 0;
  for (int i = 0; candidates_.empty() ? i < kMostVainDraws : i < kDrawnEachStep && tested < kMostTested; ++i)
    offer(random_choice(counted, random_));
}

// Ranks, unlike times, are not swayed by a few very slow variants, and give failures a place: the last.
std::vector<std::optional<double>> Search::scores_of(const std::vector<Choice>& choices) const {
  std::vector<double> times;
  for (const Choice& choice : choices) {
    if (const std::optional<double>& time = given_.at(choice)) times.push_back(*time);
  }
  std::sort(times.begin(), times.end());
  std::vector<std::optional<double>> scores(choices.size());
  for (size_t i = 0; i < choices.size(); ++i) {
    const std::optional<double>& time = given_.at(choices[i]);
    if (!time) continue;
    const auto [first, last] = std::equal_range(times.begin(), times.end(), *time);
    const double rank = static_cast<double>((first - times.begin()) + (last - times.begin())) / 2;
    scores[i] = std::numbers::sqrt2 * boost::math::erf_inv(2 * rank / static_cast<double>(times.size()) - 1);
  }
  return scores;
}

void Search::forget_points() {
  const std::vector<Choice> fastest = ranking();
  const size_t quarter = kMostModelled / 4;
  std::set<Choice> kept(fastest.begin(), fastest.begin() + static_cast<ptrdiff_t>(std::min(quarter, fastest.size())));
  while (kept.size() < 2 * quarter) kept.insert(model_.points()[random_below(kMostModelled, random_)]);
  model_ = Surrogate(space_.sizes);
  for (const Choice& choice : kept) model_.add(choice);
  for (Surrogate::Candidate& candidate : candidates_) candidate = {std::move(candidate.choice)};
}

size_t Search::most_promising() {
  model_.fit(scores_of(model_.points()));
  const double optimism = space_.listed || given_.size() % 3 == 0 ? kOptimism : kCautiousOptimism;
  size_t chosen = 0;
  double lowest = INFINITY;
  for (size_t i = 0; i < candidates_.size(); ++i) {
    const auto [mean, deviation] = model_.predict(candidates_[i]);
    if (const double hope = mean - optimism * deviation; hope < lowest) std::tie(chosen, lowest) = std::pair{i, hope};
  }
  return chosen;
}

std::optional<Choice> Search::next() {
  while (!first_.empty() && given_.contains(first_.front())) first_.pop_front();
  if (model_.points().size() == kMostModelled) forget_points();
  Choice choice;
  if (!first_.empty()) {
    choice = first_.front();
  } else {
    if (!space_.listed) find_candidates();
    if (candidates_.empty()) return std::nullopt;
    const bool at_random = given_.size() < kRandomStarts;
    choice = candidates_[at_random ? random_below(candidates_.size(), random_) : most_promising()].choice;
  }
  std::erase_if(candidates_, [&](const Surrogate::Candidate& candidate) { return candidate.choice == choice; });
  given_[choice];
  model_.add(choice);
  return choice;
}

void Search::report(const Choice& choice, double time) { given_.at(choice) = time; }

std::vector<Choice> Search::ranking() const {
  std::multimap<double, const Choice*> by_time;
  for (const auto& [choice, time] : given_) {
    if (time && std::isfinite(*time)) by_time.emplace(*time, &choice);
  }
  std::vector<Choice> choices;
  for (const auto& [time, choice] : by_time) choices.push_back(*choice);
  return choices;
}

// Omega squared, of a one-way analysis of variance, where the F-test shows an effect.
std::vector<double> Search::importance() const {
  const std::vector<Choice> choices = ranking();
  const auto count = static_cast<double>(choices.size());
  const double total = count * (count * count - 1) / 12;  // the sum of squares of ranks about their mean
  std::vector<double> shares(space_.sizes.size());
  for (size_t param = 0; param < shares.size(); ++param) {
    struct Level {
      double sum = 0, count = 0;
    };
    std::map<int, Level> levels;
    for (size_t rank = 0; rank < choices.size(); ++rank) {
      Level& level = levels[choices[rank][param]];
      level.sum += static_cast<double>(rank) - (count - 1) / 2;
      ++level.count;
    }
    if (levels.size() < 2 || levels.size() == choices.size()) continue;
    double between = 0;
    for (const auto& [index, level] : levels) between += level.sum * level.sum / level.count;
    const auto groups = static_cast<double>(levels.size());
    const double within = (total - between) / (count - groups);
    const double critical = boost::math::quantile(boost::math::fisher_f(groups - 1, count - groups), kConfidence);
    if (between > critical * (groups - 1) * within)
      shares[param] = (between - (groups - 1) * within) / (total + within);
  }
  return shares;
}

}  // namespace kgauge
