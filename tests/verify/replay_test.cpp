#include "verify/replay.h"

#include <gmock/gmock.h>

#include <random>

namespace kgauge {
namespace {

constexpr ReplayTimes kSuspect{4000, 50};

TEST(Replay, IsFoundThoughARepeatStallsNowAndThen) {
  int launches = 0;
  const auto found =
      find_replay(kSuspect, 300, 0, [&](bool fresh) { return fresh || ++launches % 6 == 0 ? 4000 : 50; });
  ASSERT_TRUE(found);
  EXPECT_EQ(found->new_us, 4000);
}

TEST(Replay, CostsNothingUnlessItIsSuspected) {
  EXPECT_FALSE(find_replay({400, 50}, 300, 0, [](bool) -> double { throw std::logic_error("launched"); }));
}

TEST(Replay, IsNotSeenInStallsOfAnyRateOrRhythm) {
  std::mt19937 random(1);
  for (uint64_t seed = 0; seed < 2000; ++seed) {
    std::bernoulli_distribution stalls(static_cast<double>(seed % 21) / 20);
    EXPECT_FALSE(find_replay(kSuspect, 300, seed, [&](bool) { return stalls(random) ? 4000 : 50; }));
    uint64_t launches = seed;
    EXPECT_FALSE(find_replay(kSuspect, 300, seed, [&](bool) { return ++launches % 2 == 0 ? 4000 : 50; }));
  }
}

}  // namespace
}  // namespace kgauge
