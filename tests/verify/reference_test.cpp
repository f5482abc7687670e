// A formula's values, against plain loops that share no code with it.
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "support/errors.h"
#include "verify/evaluated.h"

namespace kgauge {
namespace {

using testing::HasSubstr;

void expect_values(const Evaluated& evaluated, size_t count, const std::function<double(int)>& wanted) {
  const std::vector<kg::Judgement> output = evaluated.output();
  ASSERT_EQ(output.size(), count);
  for (int i = 0; i < static_cast<int>(count); ++i)
    ASSERT_NEAR(output[i].expected, wanted(i), 1e-11 * (1 + std::abs(wanted(i)))) << "at " << i;
}

TEST(Reference, EvaluatesEveryFunction) {
  const Evaluated e("inputs.x = 'f32[200]'\noutputs.y = 'f32[200]'", R"(
a[i] = exp(x[i]) + 2 * tanh(x[i]) + 3 * erf(x[i]) + 5 * sigmoid(x[i]) + 7 * sin(x[i]) + 11 * cos(x[i])
b[i] = log(abs(x[i])) + 2 * sqrt(abs(x[i])) + 3 * rsqrt(1 + x[i]^2) + 5 * abs(x[i]) ** 1.5 + log2(abs(x[i]))
y[i] = a[i] - b[i] + min(x[i], 0.5) / max(x[i], 0.25) + floor(x[i]) + where(x[i] > 0 and not i % 2, i // 3, -i))");
  const std::vector<double> x = e.input(0);
  expect_values(e, 200, [&](int i) {
    const double v = x[i];
    const double size = std::abs(v);
    const double a =
        std::exp(v) + 2 * std::tanh(v) + 3 * std::erf(v) + 5 / (1 + std::exp(-v)) + 7 * std::sin(v) + 11 * std::cos(v);
    const double b =
        std::log(size) + 2 * std::sqrt(size) + 3 / std::sqrt(1 + v * v) + 5 * std::pow(size, 1.5) + std::log2(size);
    const int chosen = v > 0 && i % 2 == 0 ? i / 3 : -i;
    return a - b + std::min(v, 0.5) / std::max(v, 0.25) + std::floor(v) + chosen;
  });
}

TEST(Reference, MultipliesBatchesOfMatrices) {
  // The second is long enough for the BLAS, and for more than one block along the sum.
  for (const int depth : {7, 40000}) {
    const Evaluated e(
        fmt::format("inputs.a = 'f16[2, 30, {0}]'\ninputs.b = 'bf16[2, 31, {0}]'\noutputs.c = 'f32[31, 2, 30]'", depth),
        "c[j,n,i] = sum[k](a[n,i,k] * b[n,j,k] / 4)");
    const std::vector<double> a = e.input(0);
    const std::vector<double> b = e.input(1);
    const std::vector<kg::Judgement> c = e.output();
    for (int at = 0; at < 31 * 2 * 30; at += 37) {
      const double* row = &a[at % 60 * depth];
      EXPECT_NEAR(c[at].expected,
                  std::inner_product(row, row + depth, &b[(at / 30 % 2 * 31 + at / 60) * depth], 0.0) / 4, 1e-9);
    }
  }
}

TEST(Reference, GivesCausalGroupedAttentionInAnyTiles) {
  for (const double tile_elements : {0.0, 300.0, 1.0}) {
    const Evaluated e(
        "inputs.q = 'f32[4, 9, 5]'\ninputs.k = 'f32[2, 9, 5]'\ninputs.v = 'f32[2, 9, 5]'\noutputs.o = 'f32[4, 9, 5]'",
        R"(
s[h,i,j] = sum[d](q[h,i,d] * k[h // 2,j,d])
m[h,i] = max[j if j <= i](s[h,i,j])
p[h,i,j] = where(j <= i, exp(s[h,i,j] - m[h,i]), 0)
o[h,i,d] = sum[j](p[h,i,j] * v[h // 2,j,d]) / sum[j](p[h,i,j]))",
        tile_elements);
    const std::vector<double> q = e.input(0);
    const std::vector<double> k = e.input(1);
    const std::vector<double> v = e.input(2);
    expect_values(e, 180, [&](int at) {
      double total = 0;
      double weighted = 0;
      for (int j = 0; j <= at / 5 % 9; ++j) {
        const int key = (at / 90 * 9 + j) * 5;
        const double* query = &q[at - at % 5];
        const double weight = std::exp(std::inner_product(query, query + 5, &k[key], 0.0));
        total += weight;
        weighted += weight * v[key + at % 5];
      }
      return weighted / total;
    });
  }
}

TEST(Reference, GathersAndGuardsSubscripts) {
  const Evaluated e(
      "inputs.table = 'f32[10, 6]'\ninputs.ids = { type = 'i32[20]', fill = 'integers(0, 10)' }\n"
      "outputs.y = 'f32[20, 6]'",
      "y[i,j] = table[ids[i], j] + sum[t:3](where(j + t < 6, table[0, j + t], 0))");
  const std::vector<double> table = e.input(0);
  const std::vector<double> ids = e.input(1);
  expect_values(e, 120, [&](int at) {
    const int j = at % 6;
    return std::accumulate(&table[j], &table[std::min(j + 3, 6)], table[static_cast<int>(ids[at / 6]) * 6 + j]);
  });
}

TEST(Reference, RefusesASubscriptOutOfRange) {
  EXPECT_THAT(error_of([] { Evaluated("inputs.x = 'f32[8]'\noutputs.y = 'f32[8]'", "y[i] = x[i + 1]"); }),
              HasSubstr("test.toml:4: subscript 1 of x[8] reaches 8"));
}

TEST(Reference, SplitsALongSumWithOneResult) {
  const Evaluated e("inputs.x = 'f32[300, 1001]'\noutputs.y = 'f32[]'", "y = sum[i,j](x[i,j]) + min[i,j](x[i,j])");
  const std::vector<double> x = e.input(0);
  expect_values(e, 1, [&](int) { return std::accumulate(x.begin(), x.end(), *std::min_element(x.begin(), x.end())); });
}

TEST(Reference, KeepsIntegersExactAndWrapsThem) {
  const Evaluated e("inputs.x = 'i8[64]'\noutputs.y = 'i8[64]'", "y[i] = (x[i] * 3037000499 ^ 1) % 1000 - 3 * x[i]");
  const std::vector<double> x = e.input(0);
  expect_values(e, 64, [&](int i) {
    const auto v = static_cast<int64_t>(x[i]);
    return static_cast<int8_t>((v * 3037000499 % 1000 + 1000) % 1000 - 3 * v);
  });
  for (const kg::Judgement& each : e.output()) EXPECT_EQ(each.bound, 0);
}

TEST(Reference, ReadsTheOldValueOfATensorUpdatedInPlace) {
  const Evaluated e("inputs.x = 'f32[9]'\noutputs.x = 'f32[9]'", "x[i] = x[i] + x[8 - i]");
  const std::vector<double> x = e.input(0);
  expect_values(e, 9, [&](int i) { return x[i] + x[8 - i]; });
}

class BlockReference : public testing::TestWithParam<std::string> {};

// The decoders themselves are held to gguf's in tests/base.
TEST_P(BlockReference, MultipliesRandomBlocks) {
  const Evaluated e(fmt::format("inputs.w = '{}[3, 512]'\ninputs.x = 'f32[512]'\noutputs.y = 'f32[3]'", GetParam()),
                    "y[i] = sum[k](w[i,k] * x[k])");
  const std::vector<double> w = e.input(0);
  const std::vector<double> x = e.input(1);
  expect_values(e, 3, [&](int i) { return std::inner_product(x.begin(), x.end(), &w[512 * i], 0.0); });
  const double size = std::sqrt(std::inner_product(w.begin(), w.end(), w.begin(), 0.0) / 3);
  for (const kg::Judgement& each : e.output()) EXPECT_LT(each.bound, 1e-3 * size);
}

INSTANTIATE_TEST_SUITE_P(Each, BlockReference,
                         testing::Values("q4_0", "q4_1", "q5_0", "q5_1", "q8_0", "iq4_nl", "mxfp4", "q2_K", "q3_K",
                                         "q4_K", "q5_K", "q6_K", "iq2_xxs"),
                         [](const auto& format) { return format.param; });

TEST(Fills, HaveTheirMomentsAndLimits) {
  const Evaluated e(
      "inputs.a = { type = 'f32[40000]', fill = 'normal(3, 2)' }\n"
      "inputs.b = { type = 'f64[40000]', fill = 'uniform(-1, 3)' }\n"
      "inputs.c = { type = 'i16[40000]', fill = 'integers(-2, 3)' }\n"
      "inputs.d = { type = 'f32[40000]', fill = 'normal(3, 2)' }\noutputs.y = 'f32[1]'",
      "y[i] = a[0]");
  const auto expect_moments = [&](size_t tensor, double mean, double variance) {
    const std::vector<double> x = e.input(tensor);
    EXPECT_NEAR(std::accumulate(x.begin(), x.end(), 0.0) / 40000, mean, 0.04);
    EXPECT_NEAR(std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / 40000, variance + mean * mean, 0.25);
  };
  expect_moments(0, 3, 4);
  expect_moments(1, 1, 16.0 / 12);
  expect_moments(2, 0, 2);
  EXPECT_THAT(e.input(2), testing::Each(testing::AnyOf(-2, -1, 0, 1, 2)));
  EXPECT_NE(e.input(0), e.input(3));
}

}  // namespace
}  // namespace kgauge
