#include "verify/pattern.h"

#include <gtest/gtest.h>

#include <functional>

#include "device/backend.h"

namespace kgauge {
namespace {

Marks marks_of(const Shape& shape, const std::vector<kg::Mark>& marks) {
  static const VerificationContext context(host_device());
  const Block block = context.allocate(std::ssize(marks));
  context.device().write(block, marks.data());
  return {context, shape, block};
}

Marks marks_where(const Shape& shape, const std::function<bool(int64_t)>& is_hit) {
  std::vector<kg::Mark> marks(element_count(shape));
  for (int64_t i = 0; i < std::ssize(marks); ++i) marks[i] = is_hit(i) ? kg::kOff : kg::kSound;
  return marks_of(shape, marks);
}

std::string pattern_where(const std::function<bool(int, int)>& is_hit, kg::Mark mark = kg::kOff) {
  std::vector<kg::Mark> marks(20 * 16);
  for (int i = 0; i < 20 * 16; ++i) marks[i] = is_hit(i / 16, i % 16) ? mark : kg::kSound;
  return marks_of({20, 16}, marks).describe();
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

TEST(Pattern, HoldsAcrossTheStretchesOfALargeOutput) {
  EXPECT_EQ(marks_where({50000}, [](int64_t i) { return i % 6000 == 7; }).describe(),
            "one element in 6000, starting at 7, wrong");
  EXPECT_EQ(marks_where({50000}, [](int64_t i) { return i % (i < 30000 ? 6 : 4) == 1; }).describe(), "");
  EXPECT_EQ(marks_where({50000}, [](int64_t i) { return i >= 4000 && i < 9000; }).describe(),
            "elements 4000 to 8999 wrong");
  EXPECT_EQ(marks_where({3, 5, 70, 99}, [](int64_t i) { return i / 99 / 70 == 12 && i % 99 > 96; }).describe(),
            "last 2 columns of the slice 2 along dimension 1 of the last slice along dimension 0 wrong");
}

TEST(Pattern, SamplesTheWrongElementsEvenly) {
  using Elements = std::vector<int64_t>;
  const Marks marks = marks_where({100, 500}, [](int64_t i) { return i >= 10000 && i % 2 == 1; });
  EXPECT_EQ(marks.sample(4), (Elements{10001, 20001, 30001, 40001}));
  EXPECT_EQ(marks_where({9000}, [](int64_t i) { return i == 5 || i == 8999; }).sample(4), (Elements{5, 8999}));
  EXPECT_EQ(marks_where({9000}, [](int64_t) { return false; }).sample(2), (Elements{0, 4500}));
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
  const WrongMap map = marks_of({2, 1, 3}, {kSound, kOff, kZero, kUnwritten, kNotFinite, kSound}).map("y");
  EXPECT_EQ(map.cells, (Strings{".WZ", "UN."}));
  EXPECT_EQ(marks_of({}, {kOff}).map("y").cells, Strings{"W"});
}

TEST(WrongMap, KeepsOneWrongElementInAMillionVisible) {
  std::vector<kg::Mark> marks(size_t{1000} * 1001, kg::kSound);
  marks.back() = kg::kOff;
  const WrongMap map = marks_of({1000, 1001}, marks).map("y");
  EXPECT_EQ(map.cell_rows, 16);
  EXPECT_EQ(map.cell_columns, 8);
  EXPECT_EQ(map.cells.size(), 63);
  EXPECT_EQ(map.cells.back(), std::string(125, '.') + "w");
  EXPECT_EQ(map.cells.front(), std::string(126, '.'));
}

}  // namespace
}  // namespace kgauge
