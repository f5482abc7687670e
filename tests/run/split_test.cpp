#include "run/split.h"

#include <gmock/gmock.h>

namespace kgauge {
namespace {

TEST(Partitioner, GivesEachBundleToTheEmptiestHand) {
  Partitioner partitioner(2);
  EXPECT_EQ(partitioner.assign({{"a", 3}, {"b", 1}, {"c", 1}, {"d", 2}}),
            (std::map<std::string, int>{{"a", 0}, {"b", 1}, {"c", 1}, {"d", 1}}));
  EXPECT_EQ(partitioner.assign({{"e", 1}}).at("e"), 0);
}

TEST(Sharder, ShardsTakeEachKeyOnceAndAgreeOnTheSuite) {
  GroupSizes groups;
  for (int i = 0; i < 100; ++i) groups[std::to_string(i)] = 1;
  std::multiset<std::string> taken;
  std::set<std::string> suites;
  for (int index = 1; index <= 7; ++index) {
    Sharder sharder({index, 7});
    const std::set<std::string> own = sharder.take(groups);
    EXPECT_THAT(own.size(), testing::AnyOf(14, 15));
    taken.insert(own.begin(), own.end());
    suites.insert(sharder.shard().suite);
  }
  EXPECT_EQ(taken.size(), 100);
  for (const auto& group : groups) EXPECT_EQ(taken.count(group.first), 1);
  EXPECT_EQ(suites.size(), 1);

  groups.erase("5");
  Sharder other({1, 7});
  other.take(groups);
  EXPECT_FALSE(suites.contains(other.shard().suite));
}

TEST(ParseShard, CountsFromOne) {
  EXPECT_EQ(parse_shard("2/3").index, 2);
  EXPECT_EQ(parse_shard(" 3 / 3 ").count, 3);
  for (const char* text : {"0/3", "4/3", "1/0", "", "1", "/3", "1/2/3", "-1/3", "1.5/3", "a/b", "1/99999999999"})
    EXPECT_THROW(parse_shard(text), Error) << text;
}

}  // namespace
}  // namespace kgauge
