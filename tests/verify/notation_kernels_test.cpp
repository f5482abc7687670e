// Sound and broken kernels against scans, scatters, recurrences, ties, FFTs, casts, gradients and block formats.
#include "verify/one_kernel.h"

namespace kgauge {
namespace {

using testing::HasSubstr;

class Judged : public OneKernel {
 protected:
  // The kernel has `sound` in place of each @, and then each of `faults` in turn.
  void expect_parted(const std::string& body, const std::string& sound, const Strings& faults,
                     const std::string& keys = "") {
    const std::string all_keys =
        keys +
        "\nflags = ['-include', 'algorithm', '-include', 'complex', '-include', 'numeric', '-include', 'vector']";
    const Ran ran = check(replace_all(body, "@", sound), all_keys);
    EXPECT_EQ(ran.status(), "ok") << ran.shown();
    for (const std::string& fault : faults)
      EXPECT_EQ(status(replace_all(body, "@", fault), all_keys), "wrong") << fault;
  }
};

TEST_F(Judged, AScanMayNotLoseOneCarry) {
  given(100'000, kVectorToVector, "y[i] = sum[j if j <= i](x[j])");
  expect_parted("float t = 0; EACH { t += @; y[i] = t; }", "x[i]",
                {"i == n - 1 ? 0 : x[i]", "i / 128 == 700 ? 0 : x[i]"});
}

TEST_F(Judged, AHistogramMayPutAValueOnAnEdgeInEitherBin) {
  given(300'000, "x = { type = 'f32[n]', fill = 'uniform(0, 0.999)' } -> y = { type = 'i32[1000]', init = 'zeros' }",
        "y[floor(x[i] * 1000)] += 1");
  taking("'x', 'y'", "const float* x, int* y");
  expect_parted("for (int i = @; i < n; ++i) ++y[int(x[i] * 1000.0f)];", "0", {"8"});
}

TEST_F(Judged, ARecurrenceMayNotLoseItsState) {
  given(3000, "a = { type = 'f32[n, 4]', fill = 'uniform(0.9, 1)' }, x = 'f32[n, 4]' -> y = 'f32[n, 4]'",
        "y[t,d] = a[t,d] * where(t > 0, y[t-1,d], 0) + x[t,d]");
  taking("'a', 'x', 'y'", "const float* a, const float* x, float* y");
  expect_parted("for (int i = 0; i < 4 * n; ++i) y[i] = a[i] * (i < 4 ? 0 : y[i - 4]) * (@) + x[i];", "1",
                {"i != 4 * 2944", "0.9999f"});
}

TEST_F(Judged, AnUngatedDeltaRuleKeepsAUsefulBoundToTheEnd) {
  given(1500, "k = 'f32[n, 8]', v = 'f32[n]' -> y = 'f32[n]'", R"(
key[t,i] = k[t,i] / sqrt(sum[j](k[t,j]^2))
y[t] = v[t] - sum[i](where(t > 0, m[t-1,i], 0) * key[t,i])
m[t,i] = where(t > 0, m[t-1,i], 0) + 0.5 * key[t,i] * y[t])");
  taking("'k', 'v', 'y'", "const float* k, const float* v, float* y");
  expect_parted(
      "float m[8] = {}; EACH { const float* own = k + 8 * i; const float size = sqrtf(std::inner_product(own, own + 8, "
      "own, 0.0f)); "
      "y[i] = v[i] - std::inner_product(m, m + 8, own, 0.0f) / size; for (int j = 0; j < 8; ++j) m[j] += @ * own[j] / "
      "size * y[i]; }",
      "0.5f", {"(i == n - 9 ? 0.45f : 0.5f)"});
}

TEST_F(Judged, ARecurrenceWhoseBoundExplodesIsUnverified) {
  given(2000, kVectorToVector, "y[t] = sin(4 * where(t > 0, y[t-1], 0) + x[t])");
  const Ran ran = check("EACH y[i] = sinf(4 * (i > 0 ? y[i - 1] : 0) + x[i]);");
  EXPECT_EQ(ran.status(), "unverified") << ran.shown();
  EXPECT_THAT(ran.reason(), HasSubstr("the recurrence's errors may grow"));
}

TEST_F(Judged, AnArgmaxMayPickAnyIndexThatTies) {
  given(500, "x = { type = 'f32[64, n]', fill = 'integers(0, 40)' } -> y = 'i32[64]'", "y[b] = argmax[j](x[b,j])");
  taking("'x', 'y'", "const float* x, int* y");
  expect_parted("for (int b = 0; b < 64; ++b) { y[b] = 0; EACH if (@) y[b] = i; }", "x[b * n + i] >= x[b * n + y[b]]",
                {"x[b * n + i] >= x[b * n + y[b]] - 1", "i < n - 1 && x[b * n + i] >= x[b * n + y[b]]"});
}

TEST_F(Judged, AnUnstableSortMustStillKeepEachValueWithItsKey) {
  const char* tensors =
      "k = { type = 'i32[n]', fill = 'integers(0, 9)' }, v = 'f32[n, 2]' -> ko = 'i32[n]', vo = 'f32[n, 2]'";
  const std::string formula = "at[r] = argsort[j](k[j], r)\nko[r] = k[at[r]]\nvo[r,c] = v[at[r], c]";
  const std::string body =
      "std::vector<int> at(n); std::iota(at.begin(), at.end(), 0); std::sort(at.begin(), at.end(), [&](int a, int b) { "
      "return k[a] < k[b]; }); "
      "EACH { ko[i] = k[at[i]]; vo[2 * i] = v[2 * at[i]]; vo[2 * i + 1] = v[2 * at[i] + 1]; } @;";
  given(20'000, tensors, formula);
  taking("'k', 'v', 'ko', 'vo'", "const int* k, const float* v, int* ko, float* vo");
  expect_parted(
      body, "",
      {"std::copy_n(vo, 2, vo + 2)", "std::swap(vo[1], vo[3])", "std::swap_ranges(vo, vo + 2, vo + 2 * n - 2)"});
  given(20'000, tensors, replace_all(formula, "argsort", "argsort_stable"));
  expect_parted(replace_all(replace_all(body, "@", ""), "std::sort", "std::@"), "stable_sort", {"sort"});
}

TEST_F(Judged, ATopKMayTakeAnyTieAtItsEdgeAndWhatFollowsFromItMustAgree) {
  given(100, "x = { type = 'f32[32, n]', fill = 'integers(0, 20)' }, v = 'f32[n]' -> ids = 'i32[32, 8]', y = 'f32[32]'",
        "ids[b,r] = argtopk[j](x[b,j], r)\ny[b] = sum[r](v[ids[b,r]])");
  taking("'x', 'v', 'ids', 'y'", "const float* x, const float* v, int* ids, float* y");
  expect_parted(
      "for (int b = 0; b < 32; ++b, x += n) { std::vector<int> at(n); std::iota(at.rbegin(), at.rend(), 0); "
      "std::stable_sort(at.begin(), at.end(), [&](int i, int j) { return x[i] > x[j]; }); y[b] = 0; "
      "for (int r = 0; r < 8; ++r) { int summed = ids[8 * b + r] = at[r]; @; y[b] += v[summed]; } }",
      "",
      {"if (r == 7 && x[at[7]] == x[at[6]]) summed = ids[8 * b + r] = at[6]",
       "if (r == 7 && x[at[7]] == x[at[8]]) summed = at[8]"});
}

TEST_F(Judged, AnFftNeedsAccurateTwiddlesAndMayHaveAMean) {
  given(16384, "x = { type = 'c64[n]', fill = ['normal', 'uniform(0, 1)'] } -> y = 'c64[n]'", "y[k] = fft[j](x[j], k)");
  taking("'x', 'y'", "const std::complex<float>* x, std::complex<float>* y");
  expect_parted(
      "EACH { int r = 0; for (int b = 1; b < n; b *= 2) r = 2 * r + (i / b & 1); y[r] = x[i]; } "
      "for (int h = 1; h < n; h *= 2) EACH if (!(i & h)) { const auto t = y[i + h] * std::polar(1.0f, -@ * (i % h) / "
      "h); y[i + h] = y[i] - t; y[i] += t; }",
      "3.14159265f", {"3.1415f"});
}

TEST_F(Judged, FourBitOutputsAndPowerOfTwoScalesAreTheNearest) {
  given(4096, "x = 'f32[n / 32, 32]' -> q = 'f4e2m1[n / 32, 32]', e = 'e8m0[n / 32]'",
        "e[g] = exp2(floor(log2(max[j](abs(x[g,j])))) - 2)\nq[g,j] = cast(f4e2m1, x[g,j] / e[g])");
  taking("'x', 'q', 'e'", "const float* x, unsigned char* q, unsigned char* e");
  expect_parted(
      "const float ties[] = {0.25f, 0.75f, 1.25f, 1.75f, 2.5f, 3.5f, 5}; EACH { float top = 0; for (int j = 0; j < 32; "
      "++j) top = fmaxf(top, fabsf(x[i / 32 * 32 + j])); "
      "int power = ilogbf(top) - 2, code = 0, shift = i % 2 * 4; for (float tie : ties) code += fabsf(ldexpf(x[i], "
      "-power)) > tie; @; "
      "e[i / 32] = power + 127; q[i / 2] = (i % 2 ? q[i / 2] : 0) | (code | (x[i] < 0) << 3) << shift; }",
      "", {"shift = 4 - shift", "--power", "code -= code == 4"});
}

TEST_F(Judged, AQuantiserMayLoseHalfAStep) {
  given(8192, "x = 'f32[n]' -> y = 'q8_0[n]'", "y[i] = x[i]");
  taking("'x', 'y'", "const float* x, signed char* y");
  expect_parted(
      "EACH { float top = 0; for (int j = 0; j < 32; ++j) top = fmaxf(top, fabsf(x[i / 32 * 32 + j])); "
      "const kgauge_f16 d = top / 127; memcpy(y + i / 32 * 34, &d, 2); y[i / 32 * 34 + 2 + i % 32] = @(x[i] / top * "
      "127); }",
      "roundf", {"truncf", "0.98f * roundf"});
}

TEST_F(Judged, ABackwardKernelMayWorkFromTheSavedResult) {
  given(300, "x = 'f32[16, n]', y = { type = 'bf16[16, n]', fill = 'saved' }, dy = 'f32[16, n]' -> dx = 'f32[16, n]'",
        "p[b,j] = exp(x[b,j] - max[k](x[b,k]))\ny[b,j] = p[b,j] / sum[k](p[b,k])\ndx = grad(y, x, dy)");
  taking("'y', 'dy', 'dx'", "const kgauge_bf16* y, const float* dy, float* dx");
  expect_parted(
      "for (int b = 0; b < 16 * n; b += n) { float dot = 0; EACH dot += y[b + i] * dy[b + i]; EACH dx[b + i] = y[b + "
      "i] * (dy[b + i] - @); }",
      "dot", {"0.5f * dot"});
}

TEST_F(Judged, Log1pMustKeepSmallValuesAccurate) {
  given(1000, kVectorToVector, "y[i] = log1p(x[i]^2)");
  expect_parted("EACH y[i] = @ x[i] * x[i]);", "log1pf(", {"logf(1 +"});
}

}  // namespace
}  // namespace kgauge
