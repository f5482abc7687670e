// The exact GELU, and the approximations that go by the same name.
#include "../dialect.h"

KERNEL gelu(Input x, Output y, int n) { EACH_THREAD(i, n) y[i] = 0.5f * x[i] * (1 + erf(0.70710678f * x[i])); }

// Formula 7.1.26 of Abramowitz and Stegun gives erf within 1.5e-7.
KERNEL gelu_by_polynomial(Input x, Output y, int n) {
  EACH_THREAD(i, n) {
    const float z = fabs(x[i]) * 0.70710678f, t = 1 / (1 + 0.3275911f * z);
    const float series =
        0.254829592f + t * (-0.284496736f + t * (1.421413741f + t * (-1.453152027f + t * 1.061405429f)));
    y[i] = 0.5f * (x[i] + fabs(x[i]) * (1 - t * series * exp(-z * z)));
  }
}

KERNEL gelu_by_tanh(Input x, Output y, int n) {
  EACH_THREAD(i, n) y[i] = 0.5f * x[i] * (1 + tanh(0.79788456f * (x[i] + 0.044715f * x[i] * x[i] * x[i])));
}
