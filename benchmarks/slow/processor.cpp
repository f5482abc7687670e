// The distances of distance.cu, on a processor.
#include <cmath>

namespace {

float in_lanes(float x, const float* centres, int count) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int k = 0; k < count; ++k) sum += std::fabs(x - centres[k]);
  return sum;
}

float in_order(float x, const float* centres, int count) {
  float sum = 0;
  for (int k = 0; k < count; ++k) sum += std::fabs(x - centres[k]);  // planted: ordered
  return sum;
}

float with_exit(float x, const float* centres, int count) {
  float sum = 0;
  for (int k = 0; k < count && !std::isnan(sum); ++k) sum += std::fabs(x - centres[k]);  // planted: exit
  return sum;
}

}  // namespace

void distances(const float* x, const float* centres, float* y, int n, int count, int way,
               [[maybe_unused]] int threaded) {
  const auto distance = way == 0 ? in_lanes : way == 1 ? in_order : with_exit;
#pragma omp parallel for if (threaded)
  for (int i = 0; i < n; ++i) y[i] = distance(x[i], centres, count);
}
