#include "base/text.h"

#include <gmock/gmock.h>

#include "base/process.h"
#include "support/variable.h"

namespace kgauge {
namespace {

TEST(Text, TrimsAndLowers) {
  EXPECT_EQ(trim(" \t a b\r\n"), "a b");
  EXPECT_EQ(trim(" \n"), "");
  EXPECT_EQ(lower_case("Q4_K É"), "q4_k É");
  EXPECT_EQ(without_bom("\xEF\xBB\xBFx"), "x");
  EXPECT_EQ(without_bom("x"), "x");
}

TEST(Text, SplitKeepsEmptyPartsAndJoinUndoesIt) {
  EXPECT_EQ(split(",a,,b,", ','), (Strings{"", "a", "", "b", ""}));
  EXPECT_EQ(split("", ','), Strings{""});
  EXPECT_EQ(join(split(",a,,b,", ','), ","), ",a,,b,");
  EXPECT_EQ(join({}, ","), "");
}

TEST(Text, ReplacesWithoutRescanning) {
  EXPECT_EQ(replace_all("a.a", "a", "aa"), "aa.aa");
  EXPECT_EQ(replace_all("aaa", "aa", ""), "a");
  EXPECT_EQ(replace_all("abc", "", ""), "abc");
}

TEST(Text, KnowsIdentifiers) {
  for (const char* word : {"x", "_1", "BLOCK_M"}) EXPECT_TRUE(is_identifier(word)) << word;
  for (const char* word : {"", "1x", "a.b", "a b", "é"}) EXPECT_FALSE(is_identifier(word)) << word;
}

TEST(Text, SuggestsTheNearestNameOrListsThem) {
  const Strings known{"rows", "cols", "BLOCK"};
  EXPECT_EQ(suggest("rwos", known), "did you mean 'rows'?");
  EXPECT_EQ(suggest("col", known), "did you mean 'cols'?");
  EXPECT_EQ(suggest("block", known), "did you mean 'BLOCK'?");
  EXPECT_EQ(suggest("depth", known), "use one of: rows, cols, BLOCK");
  EXPECT_EQ(suggest(std::string(100000, 'x'), known), "use one of: rows, cols, BLOCK");
  EXPECT_EQ(suggest("x", {}), "none is defined");
}

TEST(Text, SuggestCopesWithAModelsWorthOfLongNames) {
  const std::string stem = "model.diffusion_model.input_blocks.4.1.transformer_blocks.0.attn1.to_";
  EXPECT_EQ(suggest(stem + "v.wieght", {stem + "k.weight", stem + "v.weight"}), "did you mean '" + stem + "v.weight'?");
  EXPECT_THAT(suggest("x", Strings(1000, "layer")), testing::EndsWith("layer, layer, or 960 others"));
}

TEST(Text, FormatsCountsAndSizes) {
  EXPECT_EQ(count_of(0, "row"), "0 rows");
  EXPECT_EQ(count_of(1, "row"), "1 row");
  EXPECT_EQ(human_bytes(1023), "1023 B");
  EXPECT_EQ(human_bytes(1536), "1.5 KiB");
  EXPECT_EQ(human_bytes(0x1p30), "1.0 GiB");
  EXPECT_EQ(human_bytes(0x1p60), "1024.0 PiB");
}

TEST(Text, QuotedWordsSurviveAShell) {
  EXPECT_EQ(shell_quote("--set=a/b.c"), "--set=a/b.c");
  for (const std::string word : {"", "a b", "it's", "$HOME", "*", "~", "a\nb", "\\\"", "é"}) {
    EXPECT_EQ(run_program({{"sh", "-c", "printf '[%s]' " + shell_quote(word)}}).output, "[" + word + "]");
  }
}

TEST(Text, AnEmptyVariableCountsAsUnset) {
  const ScopedVariable unset("KGAUGE_TEST_WORD", std::nullopt);
  for (const std::string value : {"", "set"}) {
    const ScopedVariable variable("KGAUGE_TEST_WORD", value);
    EXPECT_EQ(environment("KGAUGE_TEST_WORD", "fallback"), value.empty() ? "fallback" : value);
  }
  EXPECT_EQ(environment("KGAUGE_TEST_WORD", "fallback"), "fallback");
}

}  // namespace
}  // namespace kgauge
