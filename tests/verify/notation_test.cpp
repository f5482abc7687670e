// The values of scans, scatters, recurrences, sorts, FFTs, bits and arranged fills, against plain loops.
#include <gmock/gmock.h>

#include <cmath>
#include <complex>
#include <numeric>
#include <set>

#include "support/errors.h"
#include "verify/evaluated.h"

namespace kgauge {
namespace {

using Numbers = std::vector<double>;
using testing::HasSubstr;

auto are_near(const Numbers& wanted) { return testing::Pointwise(testing::DoubleNear(1e-9), wanted); }

Numbers tabulated(int count, const std::function<double(int)>& value) {
  Numbers all(count);
  for (int i = 0; i < count; ++i) all[i] = value(i);
  return all;
}

TEST(Notation, HasTheNewerFunctions) {
  const Evaluated e(
      "inputs.x = 'f32[99]'\noutputs.y = 'f32[99]'",
      "y[i] = exp2(x[i]) + 2 * log1p(abs(x[i])) + 3 * expm1(x[i]) + 5 * atan2(x[i], i - 50) + "
      "7 * clamp(x[i], -1, 0.5) + 11 * softplus(x[i]) + 13 * gelu(x[i]) + cast(i8, 100 * x[i]) + cast(f4e2m1, 9)");
  const Numbers x = e.input(0);
  EXPECT_THAT(e.values(1), are_near(tabulated(99, [&](int i) {
                const double v = x[i];
                return std::exp2(v) + 2 * std::log1p(std::abs(v)) + 3 * std::expm1(v) + 5 * std::atan2(v, i - 50) +
                       7 * std::clamp(v, -1.0, 0.5) + 11 * std::log(1 + std::exp(v)) +
                       6.5 * v * std::erfc(-v / std::sqrt(2)) + std::clamp(std::rint(100 * v), -128.0, 127.0) + 6;
              })));
}

TEST(Notation, WorksOnBitsAndTreatsU64AsUnsigned) {
  const Evaluated e("inputs.x = 'u64[50]'\noutputs = { y = 'u32[50]', top = 'f64[]' }", R"(
h[i] = (x[i] + 1) * 0x9E3779B97F4A7C15
y[i] = (xor(h[i], h[i] >> 33) % 1000 | 1 << 10) + (h[i] > 5) + (i & 6) + cast(u8, h[i] >> 55)
top = max[i](h[i]))");
  const Numbers x = e.input(0);
  uint64_t top = 0;
  EXPECT_EQ(
      e.values(1), tabulated(50, [&](int i) {
        const uint64_t h = (static_cast<uint64_t>(x[i]) + 1) * 0x9E3779B97F4A7C15;
        top = std::max(top, h);
        return static_cast<double>(((h ^ h >> 33) % 1000 | 1 << 10) + 1 + (i & 6) + std::min<uint64_t>(h >> 55, 255));
      }));
  EXPECT_EQ(e.values(2)[0], static_cast<double>(top));
}

TEST(Notation, ScansEitherWayInLinearTime) {
  constexpr int kLength = 200'003;
  const Evaluated e(
      fmt::format(
          "axes.n = {}\ninputs.x = 'i32[n]'\n[outputs]\na = 'i64[n + 1]'\nb = 'i64[n]'\nc = 'i64[n]'\nd = 'i64[n]'",
          kLength),
      R"(
a[i] = sum[j if j < i](x[j])
b[i] = sum[j if i < j and x[j] > 0](x[j])
c[i] = where(i > 0, c[i - 1], 0) + x[i]
d[i] = argmax[j if j <= i](x[j] + j // 1000))");
  const Numbers x = e.input(0);
  Numbers before{0}, after(kLength), best{0};
  for (const double each : x) before.push_back(before.back() + each);
  for (int i = kLength - 1; i > 0; --i) after[i - 1] = after[i] + std::max(x[i], 0.0);
  const auto key = [&](double j) { return x[static_cast<size_t>(j)] + std::floor(j / 1000); };
  for (int i = 1; i < kLength; ++i) best.push_back(key(i) > key(best.back()) ? i : best.back());
  EXPECT_TRUE(e.values(1) == before);
  EXPECT_TRUE(e.values(2) == after);
  EXPECT_TRUE(e.values(3) == Numbers(before.begin() + 1, before.end()));
  EXPECT_TRUE(e.values(4) == best);
}

TEST(Notation, SumsSegmentsInLinearTime) {
  const Evaluated e(
      "inputs = { x = 'f32[400000]', p = { type = 'i32[100001]', fill = 'offsets(400000)' } }\noutputs.y = "
      "'f32[100000]'",
      "y[r] = sum[k if p[r] <= k < p[r + 1]](x[k])");
  const Numbers x = e.input(0), p = e.input(1), y = e.values(2);
  ASSERT_TRUE(std::is_sorted(p.begin(), p.end()) && p.front() == 0 && p.back() == 400000);
  std::set<double> lengths;
  for (int r = 0; r < 100000; ++r) {
    lengths.insert(p[r + 1] - p[r]);
    ASSERT_NEAR(y[r], std::accumulate(x.data() + static_cast<int>(p[r]), x.data() + static_cast<int>(p[r + 1]), 0.0),
                1e-9);
  }
  EXPECT_THAT(lengths, testing::IsSupersetOf({0, 1, 4, 16}));
}

TEST(Notation, ScattersOntoZerosOrTheOldValue) {
  const Evaluated e(
      "inputs = { x = 'f32[40, 3]', ids = { type = 'i32[40]', fill = 'integers(-2, 9)' }, w = 'f32[12, 3]' }\n"
      "outputs = { w = 'f32[12, 3]', y = 'i32[9]' }",
      R"(
w[ids[i] + 2, j] += x[i,j]
count[ids[i]:9] += where(ids[i] >= 0, 1, 0)
y[b] = 2 * count[b])");
  const Numbers x = e.input(0), ids = e.input(1);
  Numbers w = e.input(2), y(9);
  for (int at = 0; at < 120; ++at) w[(static_cast<int>(ids[at / 3]) + 2) * 3 + at % 3] += x[at];
  for (const double id : ids) y[static_cast<size_t>(std::max(id, 0.0))] += id >= 0 ? 2 : 0;
  EXPECT_THAT(e.values(2), are_near(w));
  EXPECT_EQ(e.values(3), y);
  EXPECT_EQ(e.output(2).back().bound, 0) << "a row that gets nothing keeps its bits";
}

TEST(Notation, RunsRecurrencesInAnyTiles) {
  for (const double tile_elements : {0.0, 400.0, 1.0}) {
    const Evaluated e("inputs = { a = 'f32[3, 70]', w = 'f32[3, 3]' }\noutputs = { y = 'f32[70]', last = 'f32[3]' }",
                      R"(
before[i,t] = where(t > 1, h[i,t-2], 1)
h[i,t] = tanh(sum[j](w[i,j] * before[j,t]) / 4 + a[i,t])
y[t] = sum[i](h[i,t] * where(t > 0, h[i,t-1], 0))
last[i] = h[i, 69])",
                      tile_elements);
    const Numbers a = e.input(0), w = e.input(1);
    Numbers h(210), y(70);
    for (int at = 0; at < 210; ++at) {
      const int t = at / 3, i = at % 3;
      for (int j = 0; j < 3; ++j) h[at] += w[i * 3 + j] * (t > 1 ? h[(t - 2) * 3 + j] : 1) / 4;
      h[at] = std::tanh(h[at] + a[i * 70 + t]);
      y[t] += t > 0 ? h[at] * h[at - 3] : 0;
    }
    EXPECT_THAT(e.values(2), are_near(y)) << tile_elements;
    EXPECT_THAT(e.values(3), are_near({h.end() - 3, h.end()})) << tile_elements;
  }
}

TEST(Notation, KeepsARecurrenceOnIntegersExact) {
  const Evaluated e("inputs.seed = 'u32[]'\noutputs.y = 'u32[40]'",
                    "y[t] = where(t > 0, xor(y[t-1], y[t-1] >> 7) * 2654435761, seed + 1)");
  auto state = static_cast<uint32_t>(e.input(0)[0] + 1);
  EXPECT_EQ(e.values(1), tabulated(40, [&](int) { return std::exchange(state, (state ^ state >> 7) * 2654435761U); }));
}

TEST(Notation, SortsRowsOfAnyLength) {
  const Evaluated e(
      "inputs.x = 'bf16[3, 1001]'\noutputs = { y = 'bf16[3, 1001]', at = 'i32[3, 1001]', top = 'f32[3, 5]', least = "
      "'i32[3]' }",
      R"(
y[b,r] = sort[j](x[b,j], r)
at[b,r] = argsort_stable[j](x[b,j], r)
top[b,r] = topk[j](x[b,j], r) * prod[j:3](j + 1)
least[b] = argmin[j](x[b,j]))",
      1);
  const Numbers x = e.input(0), y = e.values(1), at = e.values(2);
  for (int b = 0; b < 3; ++b) {
    std::vector<int> order(1001);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](int i, int j) { return x[b * 1001 + i] < x[b * 1001 + j]; });
    for (int r = 0; r < 1001; ++r)
      ASSERT_TRUE(at[b * 1001 + r] == order[r] && y[b * 1001 + r] == x[b * 1001 + order[r]]) << r;
    EXPECT_EQ(e.values(3)[b * 5 + 4], 6 * x[b * 1001 + order[996]]);
    EXPECT_EQ(e.values(4)[b], order[0]);
  }
}

TEST(Notation, TransformsAnyLengthAsThePlainSumDoes) {
  for (const int n : {1, 64, 90, 97}) {
    const Evaluated e(
        fmt::format(
            "axes.n = {}\ninputs.x = 'c64[2, n]'\noutputs = {{ y = 'c64[2, n]', z = 'c64[2, n]', back = 'c64[2, n]' }}",
            n),
        R"(
y[b,k] = fft[j](x[b,j], k)
z[b,k] = sum[j](x[b,j] * exp(-2j * pi * k * j / n))
back[b,j] = ifft[k](y[b,k], j))");
    EXPECT_THAT(e.values(1), are_near(e.values(2))) << n;
    EXPECT_THAT(e.values(3), are_near(e.input(0))) << n;
  }
}

TEST(Notation, ComputesWithComplexNumbers) {
  const Evaluated e("inputs.x = 'c128[20]'\noutputs.y = 'c128[20]'",
                    "y[t] = where(t > 0, y[t-1], 1j) * exp(x[t] / 8) + conj(x[t]) / (2 + x[t]^2) - abs(x[t]) + "
                    "complex(imag(x[t]), 3)");
  const Numbers x = e.input(0);
  Numbers wanted;
  std::complex<double> y(0, 1);
  for (size_t t = 0; t < 20; ++t) {
    const std::complex<double> z(x[2 * t], x[2 * t + 1]);
    y = y * std::exp(z / 8.0) + std::conj(z) / (2.0 + z * z) - std::abs(z) + std::complex<double>(z.imag(), 3);
    append(wanted, {y.real(), y.imag()});
  }
  EXPECT_THAT(e.values(1), are_near(wanted));
}

TEST(Fills, GivePermutationsExpressionsAndSavedValues) {
  const Evaluated e(R"(axes.k = 7
[inputs]
all = { type = 'i32[30, 11]', fill = 'permutation' }
rows = { type = 'u8[50, 4]', fill = 'permutation(6)' }
steps = { type = 'i32[2, 9]', fill = 'offsets(20, 2)' }
table = { type = 'i4[3, 4]', fill = '(i * k + i1) % 5 - 2' }
twice = { type = 'f16[3]', fill = 'saved' }
[outputs]
y = 'f32[3]')",
                    "twice[i] = 2 * table[i, 0]\ny[i] = twice[i]");
  Numbers all = e.input(0);
  EXPECT_FALSE(std::is_sorted(all.begin(), all.end()));
  std::sort(all.begin(), all.end());
  EXPECT_EQ(all, tabulated(330, [](int i) { return i; }));
  const Numbers rows = e.input(1), steps = e.input(2);
  for (auto row = rows.begin(); row != rows.end(); row += 4) {
    const std::set<double> distinct(row, row + 4);
    EXPECT_TRUE(distinct.size() == 4 && *distinct.rbegin() < 6);
  }
  for (int i = 0; i < 18; ++i)
    EXPECT_TRUE(i % 9 == 0 ? steps[i] == 0 && steps[i + 8] == 20 : steps[i] >= steps[i - 1] + 2) << i;
  EXPECT_EQ(e.input(3), tabulated(12, [](int at) { return (at / 4 * 7 + at % 4) % 5 - 2; }));
  EXPECT_EQ(e.input(4), (Numbers{-4, 0, 4}));
}

TEST(Notation, NamesTheLineAndTheFixOfWhatDoesNotFit) {
  const auto error = [](const std::string& ids, const std::string& formula) {
    return error_of([&] {
      Evaluated(fmt::format("inputs.x = 'f32[8]'\ninputs.ids = {{ {} }}\noutputs.y = 'f32[4]'", ids), formula);
    });
  };
  const std::string segments = "y[r] = sum[k if ids[r] <= k < ids[r + 1]](x[k])";
  EXPECT_THAT(error("type = 'i32[8]', fill = 4", "y[ids[i]] += x[i]"),
              HasSubstr(":5: subscript 1 of y[4] reaches 4; guard it"));
  EXPECT_THAT(error("type = 'i32[5]', fill = 'offsets(9)'", segments),
              HasSubstr(":2: 'ids' reaches 9, and the formula's index 'k' runs over only 8; give it offsets(8)"));
  EXPECT_THAT(error("type = 'i32[4]', fill = 'offsets(8)'", segments),
              HasSubstr("but over 3 in the rows of the offsets ids[4]"));
  EXPECT_THAT(error("type = 'i8[5]', fill = 'offsets(200)'", segments),
              HasSubstr(":2: offsets up to 200 do not fit i8"));
  EXPECT_THAT(error("type = 'i32[5]', fill = 'offsets(8, 3)'", segments),
              HasSubstr(":2: 4 rows of at least 3 do not fit"));
  EXPECT_THAT(error("type = 'i32[1]', fill = 'offsets(8)'", segments), HasSubstr(":2: 'ids' has no room"));
  EXPECT_THAT(error("type = 'u8[300]', fill = 'permutation'", segments),
              HasSubstr(":2: a permutation of 300 values does not fit u8"));
  EXPECT_THAT(error("type = 'i32[4]', fill = 'i + z'", segments), HasSubstr(":2: unknown name 'z'"));
  EXPECT_THAT(error("type = 'i32[4]'", "y[t] = y[t-1] * x[t+0]"),
              HasSubstr(":5: 'y' is read at step -1, before the first; give it a start"));
  EXPECT_THAT(error("type = 'i32[3]'", "y[r] = topk[j](ids[j], r)"),
              HasSubstr(":5: result 3 of topk[..] is asked for, and it has 3"));
}

// Each formula defines f from x, and is held to central differences.
TEST(Gradients, AgreeWithDifferences) {
  for (const char* forward : {
           "f[i,j] = sum[k](x[i,k] * x[k,j]) / sum[k](exp(x[i,k] - max[l](x[i,l]))) + min[k](x[k,j]) * prod[k](x[i,k])",
           "f[i,j] = gelu(x[i,j]) * softplus(x[j,i]) + atan2(x[i,j], x[0,1]) + log1p(x[i,i]^2) + expm1(exp2(x[i,j]) / "
           "9) + "
           "abs(x[i,j])^1.5 + clamp(x[i,j], -1, 1) * tanh(sin(x[i,j])) + rsqrt(2 + cos(x[i,j])) * "
           "log2(sigmoid(x[i,j]))",
           "f[i,j:5] = sum[k if k <= j](x[i,k] * x[k,k]) + sum[k:3 if j + k < 5](x[i, j + k] * k) + where(j > 0, x[i, "
           "j-1], 0)^2",
           "g[ids[i]:5, j:5] += x[i,j]^2\nf[i,j] = g[i,j] * x[ids[j], i] + sort[k](x[i,k], j)",
           "u[t,j] = x[t,j] - sum[k](where(t > 0, s[t-1,k,j], 0) * x[t,k]) / 4\n"
           "s[t,k,j] = where(t > 0, s[t-1,k,j], 0) / 2 + x[t,k] * u[t,j]\nf[t,j] = sum[k](s[t,k,j]) + s[4,t,j]",
           "f[t,j] = tanh(where(t > 1, f[t-2,j], 1) * x[t,j]) + where(t > 0, f[t-1,j], 0)",
       }) {
    Evaluated e(
        "inputs = { x = 'f64[5, 5]', df = 'f64[5, 5]', ids = { type = 'i32[5]', fill = 'integers(0, 5)' } }\n"
        "outputs = { dx = 'f64[5, 5]', total = 'f64[]' }",
        fmt::format("{}\ndx = grad(f, x, df)\ntotal = sum[i,j](f[i,j] * df[i,j])", forward));
    const Numbers gradient = e.values(3);
    for (size_t at = 0; at < 25; at += 2) {
      const double slope = (e.values_after(0, at, 1e-6)[0] - e.values_after(0, at, -1e-6)[0]) / 2e-6;
      ASSERT_NEAR(gradient[at], slope, 1e-6 * (1 + std::abs(slope))) << at << " of " << forward;
    }
  }
}

}  // namespace
}  // namespace kgauge
