// Faults that ordinary fills hide are found, or the result says that they would not be.
#include "verify/one_kernel.h"

namespace kgauge {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class BlindSpots : public OneKernel {
 protected:
  static Strings blind_to(const Ran& ran) { return ran.at()["sensitivity"]["blind_to"].get<Strings>(); }
};

TEST_F(BlindSpots, AFactorOfAHundredthInBf16IsCaughtAndTruncationIsNot) {
  given(4096, "x = 'bf16[n]' -> y = 'bf16[n]'", "y[i] = rounded(bf16, 1.7 * x[i])");
  taking("'x', 'y'", "const kgauge_bf16* x, kgauge_bf16* y");
  EXPECT_THAT(check("EACH y[i] = kgauge_bf16(1.7F * 1.01F * x[i]);").reason(),
              AllOf(HasSubstr("within its bound"), HasSubstr("1.01"), Not(HasSubstr("error fits"))));
  const Ran truncated = check("EACH { float v = 1.7F * x[i]; memcpy(y + i, (char*)&v + 2, 2); }");
  EXPECT_EQ(truncated.status(), "ok");
  EXPECT_THAT(truncated.at()["sensitivity"]["scale"].get<double>(), AllOf(testing::Gt(1.004), testing::Lt(1.01)));
  EXPECT_EQ(blind_to(truncated), Strings{});
}

TEST_F(BlindSpots, AFactorOfATenThousandthInF32IsCaught) {
  given(64, kVectorToVector, "y[i] = x[i] * sigmoid(x[i])");
  EXPECT_EQ(status("EACH y[i] = 1.0001F * x[i] / (1 + expf(-x[i]));"), "wrong");
}

TEST_F(BlindSpots, NoiseNearEveryBoundIsCaught) {
  given(4096, kVectorToVector, "y[i] = x[i] + 1000");
  EXPECT_THAT(check("EACH y[i] = x[i] + 1000.0 + (i % 2 ? 2.4e-4 : -2.4e-4);").reason(), HasSubstr("root mean square"));
}

TEST_F(BlindSpots, ALostBlockIsCaughtInALongSum) {
  given(1 << 20, "x = 'f32[n]' -> y = 'f16[]'", "y = sum[i](x[i]^2) / 64");
  taking("'x', 'y'", "const float* x, kgauge_f16* y");
  const Ran sound = check("EACH s += x[i] * x[i]; *y = kgauge_f16(s / 64);");
  EXPECT_EQ(sound.status(), "ok");
  EXPECT_EQ(blind_to(sound), Strings{"lost-block"}) << "so many trials are not cheap";
  given(1 << 15, "x = 'f32[n]' -> y = 'f16[]'", "y = sum[i](x[i]^2) / 64");
  EXPECT_EQ(blind_to(check("EACH s += x[i] * x[i]; *y = kgauge_f16(s / 64);")), Strings{});
  EXPECT_THAT(check("EACH if (i / 32 != 500) s += x[i] * x[i]; *y = kgauge_f16(s / 64);").reason(),
              AllOf(HasSubstr("wrong"), Not(HasSubstr("error fits"))));
}

TEST_F(BlindSpots, AMaximumMustSeeBothEndsAndEveryBlock) {
  given(4099, kVectorToScalar, "y = max[j](abs(x[j]))");
  const auto skipping = [&](const std::string& lost) {
    return check("EACH if (!(" + lost + ")) s = fmax(s, fabs(x[i])); *y = s;");
  };
  EXPECT_EQ(blind_to(skipping("false")), Strings{});
  for (const char* lost : {"i == 0", "i == n - 1", "i / 64 == 20"})
    EXPECT_THAT(skipping(lost).reason(), HasSubstr("one peak")) << lost;
}

TEST_F(BlindSpots, AMinimumThatStartsFromZeroIsCaught) {
  given(100, kVectorToScalar, "y = min[j](x[j])");
  EXPECT_THAT(check("EACH s = fmin(s, x[i]); *y = s;").reason(), HasSubstr("with positive values in x"));
}

TEST_F(BlindSpots, OtherScalesAreTriedOnlyWhereNoFillIsNamed) {
  const std::string softmax = "p[i] = exp(x[i] - max[j](x[j]))\ny[i] = p[i] / sum[j](p[j])";
  const std::string naive = "EACH s += expf(x[i]); EACH y[i] = expf(x[i]) / s;";
  given(300, kVectorToVector, softmax);
  EXPECT_EQ(status(naive), "wrong");
  given(300, "x = { type = 'f32[n]', fill = 'normal' } -> y = 'f32[n]'", softmax);
  EXPECT_EQ(status(naive), "ok");
  given(300, kVectorToVector, "y[i] = exp(x[i]) / sum[j](exp(x[j]))");
  EXPECT_EQ(status(naive), "ok") << "it overflows where its formula does";
  given(300, kVectorToVector, "y[i] = x[i] * rsqrt(sum[j](x[j]^2) / n + 1e-6)");
  EXPECT_THAT(check("EACH s += x[i] * x[i]; EACH y[i] = x[i] / sqrt(s / n + 1.05e-6);").reason(),
              HasSubstr("with small values in x"));
}

TEST_F(BlindSpots, AnEmptyKernelIsNeverOk) {
  taking("'p'", "kgauge_bf16* p");
  given(999, "p = 'bf16[n]' -> p = 'bf16[n]'", "p[i] = p[i] * 0.998");
  const Ran ran = check("");
  EXPECT_THAT(ran.reason(), HasSubstr("a kernel that leaves p as it was would pass"));
  EXPECT_EQ(blind_to(ran), Strings{"no-work"});
  taking("'p', 'g'", "kgauge_bf16* p, const float* g");
  given(999, "p = { type = 'bf16[n]', fill = 'uniform(0.5, 1)' }, g = 'f32[n]' -> p = 'bf16[n]'",
        "p[i] = p[i] - 1e-3 * g[i]");
  EXPECT_EQ(status(""), "wrong");
  EXPECT_EQ(status("EACH p[i] = kgauge_bf16(p[i] - 1e-3F * g[i]);"), "ok");
}

TEST_F(BlindSpots, AFunctionReferenceBoundsSmallElementsByTheirOwnSize) {
  given(65536, "x = { type = 'f32[n]', fill = 'uniform' } -> y = 'f32[n]'",
        "for (long i = 0; i < n; ++i) y[i] = s += x[i];");
  EXPECT_EQ(status("float sum = 0; EACH y[i] = sum += x[i];"), "ok");
  EXPECT_EQ(status("EACH { y[i] = s; s += x[i]; }"), "wrong");
}

TEST_F(BlindSpots, AFunctionReferenceGetsPeaksToo) {
  given(4099, kVectorToScalar, "for (long i = 0; i < n; ++i) *y = s = fmax(s, fabs(x[i]));");
  EXPECT_EQ(status("EACH s = fmax(s, fabs(x[i])); *y = s;"), "ok");
  EXPECT_EQ(status("n -= 3; EACH s = fmax(s, fabs(x[i])); *y = s;"), "wrong");
}

TEST_F(BlindSpots, AnAddedFillThatBreaksASubscriptIsLeftOut) {
  given(64, kVectorToVector, "y[i] = x[floor(abs(x[i]))]");
  EXPECT_EQ(status("EACH y[i] = x[int(fabsf(x[i]))];"), "ok");
}

}  // namespace
}  // namespace kgauge
