// What cannot round must be exact, and what a sound kernel must round is not held against it.
#include "verify/one_kernel.h"

namespace kgauge {
namespace {

using testing::HasSubstr;
using testing::Not;

class Exactness : public OneKernel {};

TEST_F(Exactness, IntegerArithmeticIsExactInAFloatOutput) {
  taking("'x', 'y'", "const unsigned* x, float* y");
  given(512, "x = { type = 'u32[n // 8]', fill = 'integers(0, 2^32)' } -> y = 'f32[n]'",
        "y[k] = x[k // 8] // 16^(k % 8) % 16");
  EXPECT_EQ(status("EACH y[i] = x[i / 8] >> i % 8 * 4 & 15;"), "ok");
  EXPECT_EQ(status("EACH y[i] = i % 8 ? x[i / 8] >> i % 8 * 4 & 15 : 0;"), "wrong");
}

TEST_F(Exactness, StepsThatCannotRoundLeaveNoDoubt) {
  taking("'x', 'y'", "const unsigned char* x, unsigned char* y");
  given(512, "x = 'u8[n]' -> y = 'u8[n]'", "y[i] = (x[i] + 7) / 2");
  EXPECT_EQ(status("EACH y[i] = (x[i] + 7) / 2;"), "ok");
  EXPECT_THAT(check("EACH y[i] = (x[i] + 6) / 2;").reason(), Not(HasSubstr("never written")));
  EXPECT_EQ(status("EACH y[i] = (x[i] + 6) / 2;"), "wrong");
}

TEST_F(Exactness, AValueThatEqualsThePoisonWasStillWritten) {
  taking("'x', 'y'", "const signed char* x, signed char* y");
  given(4096, "x = 'i8[n]' -> y = 'i8[n]'", "y[i] = x[i]");
  EXPECT_THAT(check("EACH y[i] = x[i] + 1;").reason(), Not(HasSubstr("never written")));
  EXPECT_THAT(check("n -= 5; EACH y[i] = x[i];").reason(), HasSubstr("last 5 elements never written"));
}

TEST_F(Exactness, TheArgmaxOfAComputedValueIsKnown) {
  taking("'x', 'y'", "const float* x, int* y");
  given(64, "x = 'f32[8, n]' -> y = 'i32[8]'",
        "s[r,j] = x[r,j] + j / 50\nm[r] = max[j](s[r,j])\ny[r] = min[j if s[r,j] == m[r]](j)");
  const std::string body =
      "for (int r = 0; r < 8; ++r, x += n) { y[r] = 0; EACH if (x[i] + i * B > x[y[r]] + y[r] * B) y[r] = i; }";
  EXPECT_EQ(status(replace_all(body, "B", "0.02F")), "ok");
  EXPECT_EQ(status(replace_all(body, "B", "0")), "wrong");
}

TEST_F(Exactness, AClampToTheLargestValueAllowsNoInfinity) {
  taking("'x', 'y'", "const float* x, kgauge_f16* y");
  given(512, "x = { type = 'f32[n]', fill = 'normal(0, 1e5)' } -> y = 'f16[n]'",
        "y[i] = min(max(x[i], -65504), 65504)");
  EXPECT_EQ(status("EACH y[i] = kgauge_f16(fminf(fmaxf(x[i], -65504), 65504));"), "ok");
  EXPECT_EQ(status("EACH y[i] = kgauge_f16(x[i]);"), "wrong");
}

TEST_F(Exactness, ScalarsAreRoundedAsTheKernelGetsThem) {
  given(512, kVectorToVector, "y[i] = (1 - 0.999) * x[i]");
  taking("'x', 'y', 'f32(0.999)'", "const float* x, float* y, float beta");
  EXPECT_EQ(status("EACH y[i] = (1 - beta) * x[i];"), "ok");
  EXPECT_EQ(status("EACH y[i] = (1 - beta) * x[i] * 1.001F;"), "wrong");
  given(512, kVectorToVector, "y[i] = 1.1 * x[i]");
  taking("'x', 'y', 'f16(1.1)'", "const float* x, float* y, kgauge_f16 alpha");
  EXPECT_EQ(status("EACH y[i] = float(alpha) * x[i];"), "ok");
}

TEST_F(Exactness, AReferenceThatOverflowsOrCancelsCondemnsNoKernel) {
  for (const auto& [fill, formula] : {std::pair{"1000", "log(1 + exp(x[i]))"}, {"20", "-log(1 - sigmoid(x[i]))"}}) {
    given(512, fmt::format("x = {{ type = 'f32[n]', fill = 'normal(0, {})' }} -> y = 'f32[n]'", fill),
          std::string("y[i] = ") + formula);
    EXPECT_EQ(status("EACH y[i] = fmaxf(x[i], 0) + log1pf(expf(-fabsf(x[i])));"), "ok") << formula;
  }
}

TEST_F(Exactness, AnFp8IsTheNearestUnlessTheKernelDeclaresOtherwise) {
  taking("'x', 'y'", "const float* x, kgauge_f8e4m3* y");
  given(4096, "x = { type = 'f32[n]', fill = 'uniform(1, 400)' } -> y = 'f8e4m3[n]'", "y[i] = x[i]");
  const std::string cut =
      "EACH { unsigned u; float v; memcpy(&u, x + i, 4); u &= 0xFFF00000; memcpy(&v, &u, 4); "
      "y[i] = kgauge_f8e4m3(v); }";
  EXPECT_THAT(check(cut).reason(), HasSubstr("declare rounding = \"truncate\""));
  EXPECT_EQ(status(cut, "rounding = 'truncate'"), "ok");
  EXPECT_THAT(check("EACH y[i] = kgauge_f8e4m3(0.94F * x[i]);").reason(), Not(HasSubstr("declare")));
  for (const double neighbour : {16.0, 18.0})
    EXPECT_TRUE(kg::is_sound(kg::judge_float({.dtype = DType::F8E4M3}, neighbour, {17, 0})));
}

TEST_F(Exactness, AnIntegerIsRoundedAsTheKernelDeclares) {
  taking("'x', 'y'", "const float* x, signed char* y");
  given(512, "x = 'f32[n]' -> y = 'i8[n]'", "y[i] = 20 * x[i]");
  EXPECT_THAT(check("EACH y[i] = lrintf(20 * x[i]);").reason(), HasSubstr("declare rounding = \"nearest\""));
  EXPECT_EQ(status("EACH y[i] = lrintf(20 * x[i]);", "rounding = 'nearest'"), "ok");
  EXPECT_EQ(status("EACH y[i] = floorf(20 * x[i] + i % 8 / 8.0F);", "rounding = 'stochastic'"), "ok");
  EXPECT_EQ(status("EACH y[i] = floorf(20 * x[i]) - 1;", "rounding = 'stochastic'"), "wrong");
}

TEST_F(Exactness, EightBitActivationsCanBeDeclared) {
  taking("'w', 'x', 'y'", "const signed char* w, const float* x, float* y");
  given(256, "w = 'i8[n, n]', x = 'f32[n]' -> y = 'f32[n]'", "y[i] = sum[k](w[i,k] * x[k])");
  const std::string body =
      "EACH s = fmax(s, fabs(x[i]) / 127); EACH { int dot = 0; "
      "for (int k = 0; k < n; ++k) dot += w[i * n + k] * lrint(x[k] / s); y[i] = dot * s; }";
  EXPECT_THAT(check(body).reason(), HasSubstr("declare precision = \"i8\""));
  for (const char* seed : {"1", "2", "3"}) EXPECT_EQ(check(body, "precision = 'i8'", {"--seed", seed}).status(), "ok");
  EXPECT_EQ(status(replace_all(body, "dot * s", "dot * s * 1.05"), "precision = 'i8'"), "wrong");
}

}  // namespace
}  // namespace kgauge
