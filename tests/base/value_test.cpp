#include "base/value.h"

#include <gmock/gmock.h>

#include <random>

#include "support/errors.h"

namespace kgauge {
namespace {

using testing::HasSubstr;

Scope sample_scope() {
  return {{"rows", int64_t{100}}, {"eps", 0.5}, {"T", DType::F16}, {"mode", std::string("long")}, {"causal", true}};
}

template <typename Evaluate>
auto evaluated_by(Evaluate how, const std::string& text, const Scope& scope = sample_scope()) {
  return how(parse_expression(text, {"s.toml", 3}), scope, {"s.toml", 3});
}

// The formatted value, in which reals have a point, or else the error.
std::string outcome(const std::string& text, const Scope& scope = sample_scope()) {
  std::string value;
  const std::string error = error_of([&] { value = format_value(evaluated_by(evaluate, text, scope)); });
  return error.empty() ? value : error;
}

TEST(Evaluate, SlashIsRealAndDoubleSlashFloors) {
  EXPECT_EQ(outcome("7 / 2"), "3.5");
  EXPECT_EQ(outcome("6 / 2"), "3.0");
  EXPECT_EQ(outcome("7 // 2"), "3");
  EXPECT_EQ(outcome("-7 // 2"), "-4");
  EXPECT_EQ(outcome("7.5 // 2"), "3");
  EXPECT_EQ(outcome("cdiv(rows, 32)"), "4");
  EXPECT_EQ(outcome("cdiv(-7, 2)"), "-3");
  EXPECT_EQ(outcome("cdiv(rows / 8, 2)"), "7");
}

TEST(Evaluate, RemainderTakesTheDivisorsSign) {
  EXPECT_EQ(outcome("-7 % 3"), "2");
  EXPECT_EQ(outcome("7 % -3"), "-2");
  EXPECT_EQ(outcome("-0.5 % 2"), "1.5");
}

TEST(Evaluate, PowersStayWholeWhenTheyCan) {
  EXPECT_EQ(outcome("-2^2"), "-4");
  EXPECT_EQ(outcome("2^3^2"), "512");
  EXPECT_EQ(outcome("3^39"), "4052555153018976267");
  EXPECT_EQ(outcome("2^-2"), "0.25");
  EXPECT_EQ(outcome("0^0"), "1");
  EXPECT_EQ(outcome("(-1)^1000000000001"), "-1");
}

TEST(Evaluate, OverflowAndDivisionByZeroAreErrors) {
  EXPECT_EQ(outcome("2^63"), "s.toml:3: 2 ^ 63 does not fit in 64 bits; use smaller numbers");
  for (const char* text : {"2^62 + 2^62", "2^32 * 2^31", "(-2)^63 - 1", "-(-2)^63", "abs((-2)^63)", "(-2)^63 // -1"}) {
    EXPECT_THAT(outcome(text), HasSubstr("does not fit in 64 bits")) << text;
  }
  for (const char* text : {"1 / 0", "1 // 0", "1 % 0.0", "cdiv(1, 0)"}) {
    EXPECT_THAT(outcome(text), HasSubstr("division by zero")) << text;
  }
}

TEST(Evaluate, LogicSkipsWhatItDoesNotNeed) {
  EXPECT_EQ(outcome("false and 1 / 0"), "false");
  EXPECT_EQ(outcome("True or 1 / 0"), "true");
  EXPECT_EQ(outcome("where(causal, rows, 1 / 0)"), "100");
  EXPECT_EQ(outcome("not 0 < rows < 100"), "true");
  EXPECT_EQ(outcome("causal + 1"), "2");
}

TEST(Evaluate, HasFunctionsAndConstants) {
  EXPECT_EQ(outcome("min(rows, 7, 9) + max(1, 2) + abs(-3)"), "12");
  EXPECT_EQ(outcome("max(eps, 0)"), "0.5");
  EXPECT_EQ(outcome("sqrt(rows) + log2(8) + floor(2.7) + ceil(2.1) + round(2.5)"), "20");
  EXPECT_EQ(outcome("rsqrt(16) + sigmoid(0)"), "0.75");
  EXPECT_EQ(outcome("pi"), "3.141592653589793");
  EXPECT_EQ(outcome("-inf"), "-inf");
}

TEST(Evaluate, ZeroKeepsItsSign) {
  EXPECT_EQ(outcome("-0.0"), "-0.0");
  EXPECT_EQ(outcome("abs(-0.0)"), "0.0");
}

TEST(Evaluate, ComparesDTypesByMeaningAndWordsBySpelling) {
  for (const char* text : {"T == f16", "T == 'half'", "T != bf16", "T != 'fast'", "mode == 'long'", "mode != 'x'"}) {
    EXPECT_EQ(outcome(text), "true") << text;
  }
  EXPECT_THAT(outcome("T < f32"), HasSubstr("'f16' is not a number"));
  EXPECT_THAT(outcome("T == 2"), HasSubstr("sizeof(T)"));
}

TEST(Evaluate, SizeofIsBytesPerValue) {
  EXPECT_EQ(outcome("sizeof(T)"), "2");
  EXPECT_EQ(outcome("sizeof(q4_0)"), "0.5625");
  EXPECT_THAT(outcome("sizeof(rows)"), HasSubstr("'100' is not a dtype"));
}

TEST(Evaluate, AnAxisHidesADTypeOfTheSameName) { EXPECT_EQ(outcome("half + 1", {{"half", int64_t{4}}}), "5"); }

TEST(Evaluate, MessagesGiveTheLineAndTheFix) {
  EXPECT_EQ(outcome("1 +\nrwos"), "s.toml:4: unknown name 'rwos'; did you mean 'rows'?");
  EXPECT_EQ(outcome("n", {}), "s.toml:3: unknown name 'n'; declare it under [axes]");
  EXPECT_EQ(outcome("cdvi(1, 2)"), "s.toml:3: unknown function 'cdvi'; did you mean 'cdiv'?");
  EXPECT_EQ(outcome("cdiv(1)"), "s.toml:3: cdiv() got 1 argument; give it 2");
  EXPECT_EQ(outcome("min()"), "s.toml:3: min() got 0 arguments; give it 2");
  EXPECT_THAT(outcome("x[0]"), HasSubstr("belongs in a formula"));
}

TEST(Evaluate, TypedResultsAreChecked) {
  const auto integer_error = [](const char* text) { return error_of([&] { evaluated_by(evaluate_integer, text); }); };
  EXPECT_EQ(evaluated_by(evaluate_integer, "rows / 4"), 25);
  EXPECT_EQ(evaluated_by(evaluate_integer, "1e6"), 1000000);
  EXPECT_THAT(integer_error("rows / 8"), HasSubstr("this comes to 12.5, and a whole number is needed"));
  EXPECT_THAT(integer_error("99999999999999999999"), testing::EndsWith("use smaller numbers"));
  EXPECT_EQ(evaluated_by(evaluate_number, "rows + eps"), 100.5);
  EXPECT_EQ(evaluated_by(evaluate_dtype, "where(T == f16, f32, T)"), DType::F32);
  EXPECT_THAT(error_of([] { evaluated_by(evaluate_dtype, "bf61"); }), HasSubstr("did you mean 'bf16'?"));
}

TEST(Evaluate, FormatsAScopeInOrder) {
  EXPECT_EQ(format_scope(sample_scope()), "rows=100,eps=0.5,T=f16,mode=long,causal=true");
  EXPECT_EQ(format_value(1e-6), "1e-06");
}

TEST(Evaluate, AgreesWithWideIntegerArithmetic) {
  using Wide = __int128;
  const auto floored = [](Wide a, Wide b) { return (a - (a % b + b) % b) / b; };
  std::mt19937_64 random(8);
  const auto draw = [&] {
    const std::vector<int64_t> edges{INT64_MIN, INT64_MAX, -1, 1};
    const uint64_t shift = random() % 80;
    return shift < 64 ? static_cast<int64_t>(random()) >> shift : edges[shift % edges.size()];
  };
  for (int round = 0; round < 1000; ++round) {
    const Wide a = draw(), b = draw();
    if (b == 0) continue;
    const Scope scope{{"a", int64_t(a)}, {"b", int64_t(b)}};
    const std::vector<std::pair<std::string, Wide>> results{{"a + b", a + b},
                                                            {"a - b", a - b},
                                                            {"a * b", a * b},
                                                            {"a // b", floored(a, b)},
                                                            {"a % b", a - b * floored(a, b)},
                                                            {"cdiv(a, b)", -floored(-a, b)},
                                                            {"(a < b) + 0", a < b},
                                                            {"max(a, b)", std::max(a, b)}};
    for (const auto& [text, exact] : results) {
      const std::string got = outcome(text, scope);
      ASSERT_TRUE(exact == int64_t(exact) ? got == std::to_string(int64_t(exact)) : has_text(got, "does not fit"))
          << text << " at " << format_scope(scope) << " gave " << got;
    }
  }
}

}  // namespace
}  // namespace kgauge
