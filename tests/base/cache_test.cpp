#include "base/cache.h"

#include <gmock/gmock.h>

#include <atomic>

#include "support/errors.h"
#include "support/variable.h"

namespace kgauge {
namespace {

class DiskCache : public testing::Test {
 protected:
  // The process remembers keys for good, so each test has its own.
  [[nodiscard]] std::string key(const std::string& name) const { return digest({folder_.path(), name}); }
  [[nodiscard]] Path entry(const std::string& name) const { return folder_.path() / "objects" / key(name); }

  std::string get(const std::string& name) {
    return cached(key(name), [&] {
      ++calls_;
      return "made " + name;
    });
  }

  const TempFolder folder_;
  const ScopedVariable variable_{"KGAUGE_CACHE_DIR", folder_.path()};
  std::atomic<int> calls_ = 0;
};

TEST(Digest, DependsOnContentOrderAndBoundaries) {
  EXPECT_THAT(digest({"a", "b"}), testing::MatchesRegex("[0-9a-f]{32}"));
  EXPECT_EQ(digest({"a", "b"}), digest({"a", "b"}));
  for (const Strings& other : std::vector<Strings>{{"b", "a"}, {"ab"}, {"ab", ""}, {"a", "b", ""}}) {
    EXPECT_NE(digest(other), digest({"a", "b"}));
  }
}

TEST(Digest, Hash64IsXxh64) {
  EXPECT_EQ(hash64("", 0), 0xEF46DB3751D8E999U);
  EXPECT_NE(hash64("", 1), hash64("", 0));
}

TEST_F(DiskCache, AHitComesFromDisk) {
  EXPECT_EQ(get("a"), "made a");
  EXPECT_EQ(get("a"), "made a");
  EXPECT_EQ(calls_, 1);
  ASSERT_TRUE(std::filesystem::remove(entry("a")));
  EXPECT_EQ(get("a"), "made a");
  EXPECT_EQ(calls_, 2);
}

TEST_F(DiskCache, ADamagedEntryIsRemade) {
  get("a");
  get("b");
  const std::string good = read_file(entry("a"));
  for (const std::string& bad : {std::string(), good.substr(0, good.size() - 1), good + "x", read_file(entry("b"))}) {
    write_file(entry("a"), bad);
    EXPECT_EQ(get("a"), "made a");
    EXPECT_EQ(read_file(entry("a")), good);
  }
}

TEST_F(DiskCache, AFailureIsNotSaved) {
  const auto broken = []() -> std::string { fail({"k.cu", 2}, "no"); };
  EXPECT_EQ(error_of([&] { cached(key("a"), broken); }), "k.cu:2: no");
  EXPECT_FALSE(is_file(entry("a")));
  EXPECT_EQ(get("a"), "made a");
}

TEST_F(DiskCache, AnEntryForTheRunStaysOutOfTheLastingCache) {
  write_cached(key("a"), "for now", Lifetime::Run);
  EXPECT_EQ(get("a"), "for now");
  EXPECT_FALSE(is_file(entry("a")));
}

TEST_F(DiskCache, WorksWithoutAWritableFolder) {
  const ScopedVariable below_a_file("KGAUGE_CACHE_DIR", folder_.write("file", "") / "cache");
  EXPECT_EQ(get("a"), "made a");
  EXPECT_EQ(get("a"), "made a");
  EXPECT_EQ(calls_, 1);
}

TEST_F(DiskCache, TrimmingDropsWhatWasUsedLongestAgo) {
  auto used = std::filesystem::file_time_type::clock::now() - std::chrono::hours(10);
  for (const char* name : {"a", "b", "c"}) {
    get(name);
    std::filesystem::last_write_time(entry(name), used += std::chrono::hours(1));
  }
  get("a");
  trim_cache(2 * std::filesystem::file_size(entry("a")));
  EXPECT_TRUE(is_file(entry("a")));
  EXPECT_FALSE(is_file(entry("b")));
  EXPECT_TRUE(is_file(entry("c")));
}

TEST_F(DiskCache, TheFolderFollowsTheEnvironment) {
  const ScopedVariable home("HOME", "/h"), xdg("XDG_CACHE_HOME", "/x");
  EXPECT_EQ(cache_folder(), folder_.path());
  const ScopedVariable no_choice("KGAUGE_CACHE_DIR", std::nullopt);
  EXPECT_EQ(cache_folder(), "/x/kgauge");
  const ScopedVariable no_xdg("XDG_CACHE_HOME", std::nullopt);
  EXPECT_EQ(cache_folder(), "/h/.cache/kgauge");
  const ScopedVariable no_home("HOME", std::nullopt);
  EXPECT_EQ(std::filesystem::status(cache_folder()).permissions(), std::filesystem::perms::owner_all);
}

}  // namespace
}  // namespace kgauge
