// What the resolver makes of recurrences and gradients, and what it refuses.
#include <gmock/gmock.h>

#include "formula/formulas.h"
#include "formula/plan.h"
#include "support/errors.h"

namespace kgauge {
namespace {

TEST(Recurrences, StoreOnlyAFewStepsOfALargeState) {
  const Plan plan =
      plan_stages(formula_over("k = f32[8192, 16, 128] -> o = f32[8192, 16, 128]; last = f32[16, 128, 128]", R"(
u[t,h,j] = k[t,h,j] - sum[i](where(t > 0, s[t-1,h,i,j], 0) * k[t,h,i])
s[t,h,i,j] = where(t > 0, s[t-1,h,i,j], 0) + k[t,h,i] * u[t,h,j]
o[t,h,j] = sum[i](k[t,h,i] * s[t,h,i,j])
last[h,i,j] = s[8191,h,i,j])"));
  const Tile tile = first_tile(plan, 1 << 26);
  ASSERT_EQ(tile.size(), 1);
  EXPECT_EQ(tile.at("t").count, 64);
  EXPECT_TRUE(plan.stages.back().after_steps);
}

TEST(Recurrences, AndOtherNewerFormsAreRefusedWithTheLineAndTheFix) {
  const std::vector<std::pair<std::string, std::string>> refusals{
      {"y[t] = x[t] + where(t < 7, y[t + 1], 0)",
       ":10: 'y' is read at t + 1, ahead of this step; read earlier steps only"},
      {"h[t] = x[t] + where(t > 0, y[t - 1], 0)\ny[t] = h[t] + h[t + 2]", ":11: 'h' is read at t + 2, ahead"},
      {"y[t] = x[t] + y[ids[t]]", ":10: this recurrence runs along 't', and reads 'y' at no fixed step"},
      {"h[t] = y[t] + where(t > 0, h[t - 1], 0)\ny[t] = h[t]", "is read before it is defined"},
      {"y[t] = h[t]\nh[t] = x[t]", ":10: 'h' is read before it is defined; move its line up"},
      {"y[ids[t]] = x[t]", "scatter with y[ids[i]] += .."},
      {"c[ids[t]] += x[t]\ny[t] = c[t]", ":10: the shape of 'c' is unknown; give each dimension"},
      {"y[ids[t]] += where(t > 0, y[t - 1], 0)",
       ":10: a scatter, a sort, an FFT or a gradient cannot be part of a recurrence"},
      {"y[t] = x[t] & 1", ":10: '&' takes integers"},
      {"y[t] = sort[j](x[j])", ":10: sort takes one index, no condition, and then which of its results is meant"},
      {"y[t] = fft[j](x[j], t)", ":10: 'y' is real, and this value is complex"},
      {"y[t] = tanh(1j * x[t])", ":10: 'tanh' does not take a complex number"},
      {"y[t] = grad(x, x, x)", ":10: grad() is a whole statement"},
      {"f[t] = x[t]^2\ny = grad(f, x)", ":11: 'f' has the shape [8], so its own gradient must too"},
      {"f[t] = x[t]^2\ny = grad(x, f, x)", ":11: 'x' does not depend on 'f'"},
      {"f[t] = x[ids[t]]\ny = grad(f, ids, x)", ":11: 'ids' holds integers"},
  };
  for (const auto& refusal : refusals) {
    EXPECT_THAT(error_of([&] { formula_over("x = f32[8]; ids = i32[8] -> y = f32[8]", refusal.first); }),
                testing::HasSubstr(refusal.second));
  }
}

}  // namespace
}  // namespace kgauge
