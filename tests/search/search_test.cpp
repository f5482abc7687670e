// The search, on synthetic spaces whose optimum is known.
#include "search/search.h"

#include <gtest/gtest.h>

#include <cmath>

namespace kgauge {
namespace {

using Landscape = std::function<double(const Choice&)>;

SearchSpace listed_space(const std::vector<int>& sizes) {
  std::vector<Choice> all{{}};
  for (const int size : sizes) {
    std::vector<Choice> longer;
    for (const Choice& start : all) {
      for (int index = 0; index < size; ++index) longer.emplace_back(start).push_back(index);
    }
    all = std::move(longer);
  }
  return {sizes, all};
}

// With four choices in flight. It checks that none comes twice, and that each is allowed.
double best_found(Search& search, const Landscape& time_of, int evaluations) {
  std::set<Choice> seen;
  std::deque<Choice> in_flight;
  double best = INFINITY;
  for (int done = 0; done < evaluations; ++done, in_flight.pop_front()) {
    for (std::optional<Choice> next; in_flight.size() < 4 && (next = search.next());) {
      EXPECT_TRUE(seen.insert(*next).second);
      EXPECT_EQ(search.space().violation(*next).size, 0);
      in_flight.push_back(*next);
    }
    if (in_flight.empty()) break;
    search.report(in_flight.front(), time_of(in_flight.front()));
    best = std::min(best, time_of(in_flight.front()));
  }
  return best;
}

// Two params trade against each other, one has a best value of its own, one does nothing, and a corner fails.
double tiling_time(const Choice& c) {
  if (c[0] + c[1] > 10) return INFINITY;
  return 1 + 0.2 * std::abs(c[0] + c[1] - 9) + 0.06 * std::abs(c[0] - 3) + (c[2] == 5 ? 0 : 0.3 + 0.01 * c[2]);
}

TEST(Search, FindsTheOptimumOfARuggedSpaceInAThirtiethOfIt) {
  int found = 0;
  for (uint64_t seed = 0; seed < 10; ++seed) {
    Search search(listed_space({8, 8, 12, 3}), seed);
    found += best_found(search, tiling_time, 75) == 1 ? 1 : 0;
  }
  EXPECT_GE(found, 9);  // at random, one seed in ten would
}

TEST(Search, DescendsInASpaceOfABillion) {
  const auto bowl = [](const Choice& c) {
    double time = 1;
    for (size_t i = 0; i < c.size(); ++i) time += 0.05 * std::abs(c[i] - static_cast<int>(i));
    return time;
  };
  for (uint64_t seed = 0; seed < 3; ++seed) {
    Search search({std::vector<int>(9, 10)}, seed);
    EXPECT_LT(best_found(search, bowl, 200), 1.16);  // three steps away at most; at random it would be twelve
  }
}

TEST(Search, EndsWhenASpaceIsUsedUpWhetherItIsListedOrNot) {
  for (const SearchSpace& space : {listed_space({3, 4}), SearchSpace{{3, 4}}}) {
    Search search(space, 1);
    best_found(
        search, [](const Choice& c) { return 1.0 + c[0] + 3 * c[1]; }, 100);
    EXPECT_EQ(search.ranking().size(), 12);
    EXPECT_EQ(search.ranking().at(0), (Choice{0, 0}));
  }
}

TEST(Search, GoesOnPastThePointsThatItsModelHolds) {
  Search search(listed_space({8, 8, 7}), 1);
  best_found(
      search, [](const Choice& c) { return 1.0 + c[0]; }, 1000);
  EXPECT_EQ(search.ranking().size(), 448);
}

TEST(Search, RepeatsItselfForOneSeedAndStartsFromWhatItIsGiven) {
  const auto ranking = [](uint64_t seed) {
    Search search(listed_space({8, 8, 12}), seed);
    best_found(search, tiling_time, 30);
    return search.ranking();
  };
  EXPECT_EQ(ranking(1), ranking(1));
  EXPECT_NE(ranking(1), ranking(2));
  Search search({.sizes = {9}, .violation = [](const Choice& c) { return Violation{c[0] == 2 ? 1.0 : 0.0, {0}}; }}, 0);
  search.try_first({7});
  search.try_first({2});
  EXPECT_EQ(search.next(), Choice{7});
}

TEST(Search, SaysWhichParamsMatter) {
  Search search(listed_space({4, 4, 4}), 0);
  best_found(
      search, [](const Choice& c) { return 100.0 * c[1] + 10 * c[0] + (c[0] + c[1] + c[2]) % 4; }, 64);
  const std::vector<double> shares = search.importance();
  EXPECT_NEAR(shares[1], 0.93, 0.01);
  EXPECT_EQ(shares[0], 0);  // it is real, but could be chance
  EXPECT_EQ(shares[2], 0);
}

}  // namespace
}  // namespace kgauge
