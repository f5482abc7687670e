// Cross entropy, in plain loops on all cores.
#include <algorithm>
#include <cmath>

template <typename T>
void cross_entropy(const T* logits, const int* target, float* loss, int classes, long rows) {
#pragma omp parallel for
  for (long i = 0; i < rows; ++i) {
    const T* row = logits + i * classes;
    float peak = row[0], sum = 0;
    for (int j = 0; j < classes; ++j) peak = std::max<float>(peak, row[j]);
#pragma omp simd reduction(+ : sum)
    for (int j = 0; j < classes; ++j) sum += std::exp(static_cast<float>(row[j]) - peak);
    loss[i] = std::log(sum) + peak - static_cast<float>(row[target[i]]);
  }
}
