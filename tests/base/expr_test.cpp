#include "base/expr.h"

#include <gmock/gmock.h>

#include <random>

#include "base/text.h"
#include "support/errors.h"

namespace kgauge {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

// Calls are written (+ a b), so that a test can see the grouping.
std::string tree_text(const Expr& expr) {
  Strings args, over;
  for (const Expr& arg : expr.args) args.push_back(tree_text(arg));
  for (const Expr& index : expr.over) over.push_back(tree_text(index));
  switch (expr.kind) {
    case Expr::Kind::Integer: return std::to_string(expr.integer);
    case Expr::Kind::Real: return fmt::format("real:{}", expr.real);
    case Expr::Kind::Text: return "'" + expr.name + "'";
    case Expr::Kind::Name: return expr.name;
    case Expr::Kind::Call: return "(" + expr.name + " " + join(args, " ") + ")";
    case Expr::Kind::Index: return expr.name + "[" + join(args, " ") + "]";
    case Expr::Kind::Range: return expr.name + ":" + args[0];
    default: return expr.name + "<" + join(over, " ") + ">{" + join(args, " if ") + "}";
  }
}

std::string parsed(const std::string& text) { return tree_text(parse_expression(text, {"s.toml", 10})); }

std::string parse_error(const std::string& text) {
  return error_of([&] { parsed(text); });
}

Strings statements(const std::string& text) {
  Strings all;
  for (const auto& [target, value, adds] : parse_assignments(text, {"s.toml", 10})) {
    all.push_back(fmt::format("{}: {} = {}", target.line, tree_text(target), tree_text(value)));
  }
  return all;
}

std::string statement_error(const std::string& text) {
  return error_of([&] { statements(text); });
}

std::string repeated(const std::string& text, int count) { return join(Strings(count, text), ""); }

TEST(Parse, PrecedenceIsPythons) {
  EXPECT_EQ(parsed("1 + 2 * 3"), "(+ 1 (* 2 3))");
  EXPECT_EQ(parsed("(1 + 2) * 3"), "(* (+ 1 2) 3)");
  EXPECT_EQ(parsed("a - b - c"), "(- (- a b) c)");
  EXPECT_EQ(parsed("a / b // c % d"), "(% (// (/ a b) c) d)");
  EXPECT_EQ(parsed("a or not b + 1 < c and d"), "(or a (and (not (< (+ b 1) c)) d))");
}

TEST(Parse, PowerBindsTighterThanMinusAndGroupsRightwards) {
  EXPECT_EQ(parsed("-2^2"), "(neg (^ 2 2))");
  EXPECT_EQ(parsed("2^3^2"), "(^ 2 (^ 3 2))");
  EXPECT_EQ(parsed("2^-x * +3"), "(* (^ 2 (neg x)) 3)");
}

TEST(Parse, ComparisonsChain) {
  EXPECT_EQ(parsed("0 <= i < n"), "(and (<= 0 i) (< i n))");
  EXPECT_EQ(parsed("a < b <= c != d"), "(and (and (< a b) (<= b c)) (!= c d))");
  EXPECT_EQ(parsed("(a < b) < c"), "(< (< a b) c)");
}

TEST(Parse, AcceptsSpellingsFromOtherLanguages) {
  EXPECT_EQ(parsed("!a && b ** 2 || c"), "(or (and (not a) (^ b 2)) c)");
  EXPECT_EQ(parsed("a\u00A0\u2212 b"), "(- a b)");
}

TEST(Parse, ReadsNumbersNamesAndText) {
  EXPECT_EQ(parsed("f(1_024, .5, 2., 1e-6f, 1E+3-1,)"), "(f 1024 real:0.5 real:2 real:1e-06 (- real:1000 1))");
  EXPECT_EQ(parsed("9223372036854775807"), "9223372036854775807");
  EXPECT_EQ(parsed("device.units"), "device.units");
  EXPECT_EQ(parsed(R"(mode == "a # b" or 'c')"), "(or (== mode 'a # b') 'c')");
  for (const char* text : {"2x", "1.2.3", "1e", "1e999"}) EXPECT_THAT(parse_error(text), HasSubstr("is not a number"));
}

TEST(Parse, TellsReductionsFromSubscripts) {
  EXPECT_EQ(parsed("x[i, j + 1]"), "x[i (+ j 1)]");
  EXPECT_EQ(parsed("sum[k](a[k])"), "sum<k>{a[k]}");
  EXPECT_EQ(parsed("max[j, k:n - 1 if k <= j](s[k])"), "max<j k:(- n 1)>{s[k] if (<= k j)}");
}

TEST(Parse, StatementsEndAtLinesThatAreComplete) {
  EXPECT_EQ(statements("\n# first\r\ns = 1  # one\r\n\ny[i] = a +  # goes on\n b; z = f(a\n, b\n)\nw =\n 2\n"),
            (Strings{"12: s = 1", "14: y[i] = (+ a b)", "15: z = (f a b)", "18: w = 2"}));
  EXPECT_EQ(statements(" # nothing\n"), Strings{});
}

TEST(Parse, ErrorsNameTheLineAndWhatWasWanted) {
  EXPECT_EQ(parse_error("(1 +\n2 3)"), "s.toml:11: found '3' where ')' should be; correct the expression");
  EXPECT_THAT(parse_error(""), StartsWith("s.toml:10: found the end where a number or a name should be"));
  EXPECT_THAT(parse_error("a × b"), HasSubstr("'×' has no meaning"));
  EXPECT_THAT(parse_error("{BLOCK} * 2"), HasSubstr("write the name bare"));
  EXPECT_THAT(statement_error("a = 1\n\nb\nc = 2"), StartsWith("s.toml:12: found the end of the line where '='"));
  EXPECT_THAT(statement_error("a = 1\nf(i) = 2"), StartsWith("s.toml:11: a statement starts with the tensor"));
  EXPECT_THAT(statement_error("a = 1 2"), HasSubstr("an operator or a new line"));
}

TEST(Parse, AQuoteEndsOnItsOwnLine) {
  EXPECT_THAT(parse_error("'f16"), StartsWith("s.toml:10: a quote is never closed"));
  EXPECT_THAT(statement_error("a = 1\nb = 'x\nc = 2  # it's two"), StartsWith("s.toml:11: a quote is never closed"));
}

TEST(Parse, LimitsNestingAndSize) {
  EXPECT_EQ(parsed(repeated("(", 60) + "1" + repeated(")", 60)), "1");
  EXPECT_EQ(parse_error("1" + repeated("+1", 200)), "");
  for (const char* piece : {"(", "-", "not ", "2^", "f(", "x[", "1+", "1<"}) {
    EXPECT_THAT(parse_error(repeated(piece, 1000) + "1"), HasSubstr("nests too deeply")) << piece;
  }
  EXPECT_THAT(parse_error(repeated("0<(", 50) + "1" + repeated(")<2", 50)), HasSubstr("nests too deeply"));
  EXPECT_THAT(parse_error("f(" + repeated("1,", 3000) + ")"), HasSubstr("more than 4096"));
}

TEST(Parse, RandomTokensParseOrGiveALocatedError) {
  const Strings pieces = split("x sum 1 2.5 ( ) [ ] , : = < == + - ^ not and if ' # ; \n", ' ');
  std::mt19937_64 random(7);
  for (int round = 0; round < 3000; ++round) {
    std::string text = "y =";
    for (int i = 0; i < round % 10; ++i) text += " " + pieces[random() % pieces.size()];
    const std::string message = statement_error(text);
    ASSERT_TRUE(message.empty() || message.starts_with("s.toml:1")) << text << " gave " << message;
  }
}

}  // namespace
}  // namespace kgauge
