#include "verify/pattern.h"

#include <gtest/gtest.h>

#include <functional>

namespace kgauge {
namespace {

std::string pattern_where(const std::function<bool(int, int)>& is_hit, kg::Mark mark = kg::kOff) {
  std::vector<kg::Mark> marks(20 * 16);
  for (int i = 0; i < 20 * 16; ++i) marks[i] = is_hit(i / 16, i % 16) ? mark : kg::kSound;
  return describe_marks({20, 16}, marks);
}

TEST(Pattern, NamesRowsAndColumns) {
  EXPECT_EQ(pattern_where([](int i, int) { return i >= 17; }, kg::kUnwritten), "last 3 rows never written");
  EXPECT_EQ(pattern_where([](int, int j) { return j == 0; }, kg::kZero), "first column zero");
  EXPECT_EQ(pattern_where([](int i, int) { return i >= 4 && i < 8; }), "rows 4 to 7 wrong");
  EXPECT_EQ(pattern_where([](int, int j) { return j % 2 == 1; }), "one column in 2, starting at 1, wrong");
  EXPECT_EQ(pattern_where([](int i, int j) { return i == 19 && j >= 12; }), "last 4 columns of the last row wrong");
}

TEST(Pattern, SeesNoneInScatteredOrSingleElements) {
  EXPECT_EQ(pattern_where([](int i, int j) { return kg::random_bits(i, j) % 3 == 0; }), "");
  EXPECT_EQ(pattern_where([](int i, int j) { return i == 7 && j == 5; }), "");
  EXPECT_EQ(pattern_where([](int i, int j) { return i == 7 && j == 5; }, kg::kNotFinite), "it is NaN or infinite");
  EXPECT_EQ(pattern_where([](int, int) { return true; }, kg::kZero), "all of them zero");
}

std::string values_pattern(double factor, double offset) {
  std::vector<kg::Judgement> wrong;
  for (const double v : {1.0, -2.0, 3.5, 0.25, -7.0, 11.0}) wrong.push_back({factor * v + offset, v});
  return describe_values(wrong);
}

TEST(Pattern, FindsACommonFactorOrOffset) {
  EXPECT_EQ(values_pattern(0.5, 0), "the values are 0.5 times the reference");
  EXPECT_EQ(values_pattern(1, -3), "the values are the reference minus 3");
  EXPECT_EQ(values_pattern(2, 1), "");
}

TEST(WrongMap, ShowsEachElementOfASmallOutput) {
  using namespace kg;
  const WrongMap map =
      map_marks({.name = "y", .shape = {2, 1, 3}}, {kSound, kOff, kZero, kUnwritten, kNotFinite, kSound});
  EXPECT_EQ(map.cells, (Strings{".WZ", "UN."}));
  EXPECT_EQ(map_marks({.shape = {}}, {kOff}).cells, Strings{"W"});
}

TEST(WrongMap, KeepsOneWrongElementInAMillionVisible) {
  std::vector<kg::Mark> marks(size_t{1000} * 1001, kg::kSound);
  marks.back() = kg::kOff;
  const WrongMap map = map_marks({.shape = {1000, 1001}}, marks);
  EXPECT_EQ(map.cell_rows, 16);
  EXPECT_EQ(map.cell_columns, 8);
  EXPECT_EQ(map.cells.size(), 63);
  EXPECT_EQ(map.cells.back(), std::string(125, '.') + "w");
  EXPECT_EQ(map.cells.front(), std::string(126, '.'));
}

}  // namespace
}  // namespace kgauge
