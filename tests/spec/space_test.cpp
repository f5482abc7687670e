// Spaces that `where` cuts down.
#include <gmock/gmock.h>

#include "spec/spec_fixture.h"

namespace kgauge {
namespace {

class LargeSpace : public SpecFixture {
 protected:
  // Each of the names runs from 1 to `count`.
  static std::string spec_with(const Strings& names, int count, const std::string& keys) {
    Strings values;
    for (int i = 1; i <= count; ++i) values.push_back(std::to_string(i));
    std::string text = kVectors + kCpuKernel + keys + "\n";
    for (const std::string& name : names) text += fmt::format("params.{} = [{}]\n", name, join(values, ", "));
    return text;
  }
  Expansion expansion(const std::string& text) { return expand_spec(parse(text), described(find_backend("cpu"))); }
  static Strings variants_of(const Expansion& expansion) {
    Strings all;
    for (const Case& c : expansion.cases) {
      if (!c.refusal) all.push_back(format_scope(c.variant));
    }
    return all;
  }
};

TEST_F(LargeSpace, CountsOnlyWhatWhereLeaves) {
  const Expansion found =
      expansion(spec_with({"A", "B", "C", "D"}, 1000, "where = 'C == D and A == B and B == C and A < 3'"));
  EXPECT_THAT(variants_of(found), testing::ElementsAre("A=1,B=1,C=1,D=1", "A=2,B=2,C=2,D=2"));
  EXPECT_EQ(found.cases.size(), 2);
  EXPECT_EQ(found.exclusions.at(0).cases, 1e12 - 2);
}

TEST_F(LargeSpace, LeavesTheSameVariantsAsTheWholeList) {
  // A part may be an error where an earlier one rules the variant out, and may rest on `let` values and on templates.
  const std::string keys =
      "defines = { T = '{A}' }\nlet = { S = 'A + B', Q = 'S * T' }\n"
      "where = 'C < 3 and A != B and 12 % (A - B) == 0 and Q < 40 and (n > 0 or C > 100)'";
  const Expansion listed = expansion(spec_with({"A", "B"}, 40, keys + "\nparams.C = [1, 2]"));
  Strings values{"1", "2"};
  for (int i = 3; i < 70; ++i) values.push_back(std::to_string(i));
  const Expansion pruned = expansion(spec_with({"A", "B"}, 40, keys + "\nparams.C = [" + join(values, ",") + "]"));
  EXPECT_EQ(listed.cases.size(), 3200) << "a space that was always accepted keeps its skipped cases";
  EXPECT_TRUE(listed.exclusions.empty());
  EXPECT_FALSE(variants_of(listed).empty());
  EXPECT_EQ(variants_of(pruned), variants_of(listed));
}

TEST_F(LargeSpace, IsRefusedIfTooManyAreLeft) {
  EXPECT_THAT(error_of([&] {
                expansion(spec_with({"A", "B", "C"}, 1000, "where = 'A > 1'"));
              }),
              testing::HasSubstr("more than 100000 cases"));
}

TEST_F(LargeSpace, SharesOneProblemAmongItsVariants) {
  const Expansion found = expansion(spec_with({"A"}, 3, "scratch = { t = 'f32[A]' }"));
  EXPECT_EQ(found.cases.at(0).problem, found.cases.at(2).problem);
}

}  // namespace
}  // namespace kgauge
