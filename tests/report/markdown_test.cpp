#include "report/markdown.h"

#include <gmock/gmock.h>

#include "gate/verdicts.h"
#include "report/columns.h"
#include "report/comparison_text.h"

namespace kgauge {
namespace {

TEST(MarkdownText, StaysText) {
  EXPECT_EQ(markdown_text("silu_mul/k/n=8,T=f16"), "silu_mul/k/n=8,T=f16");
  EXPECT_EQ(markdown_text("a|b\n# *c* _d_ `e` \\"), R"(a\|b \# \*c\* \_d\_ \`e\` \\)");
  EXPECT_EQ(markdown_text("<img> &lt; ![x](http://y) www.z"), R"(&lt;img&gt; &amp;lt; \!\[x\](http\://y) www\.z)");
}

TEST(ComparisonReports, KeepAnyNameInItsCellAndOnThePage) {
  const Side slow{.state = Side::State::Sound, .times_us = {12345.6}};
  Comparison comparison{"main", "head"};
  comparison.pairs = {{{.id = std::string(200, 'x')}, slow, slow, Pairing::Processes},
                      {{.id = "a|b\n\x1b[2J"}, slow, {Side::State::Broken, "one\n| two |"}}};
  comparison.pairs[0].log_ratios = {0, 0, 0};
  comparison.pairs[0].change = Change{0, -0.5, 0.5};
  conclude(comparison);
  for (const std::string& line : split(comparison_text(comparison), '\n')) {
    EXPECT_LE(text_width(line), kPageWidth);
    EXPECT_FALSE(has_text(line, "\x1b"));
  }
  Strings rows = split(comparison_markdown(comparison), '\n');
  std::erase_if(rows, [](const std::string& row) { return !row.starts_with('|'); });
  ASSERT_EQ(rows.size(), 4);
  for (const std::string& row : rows) EXPECT_EQ(split(replace_all(row, "\\|", ""), '|').size(), 10) << row;
  EXPECT_THAT(rows[2], testing::HasSubstr("**CORRECTNESS**")) << "what blocks comes first";
}

}  // namespace
}  // namespace kgauge
