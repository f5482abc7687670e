// Top-k routing, in plain loops on all cores.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

template <typename T, int kTop>
void topk_routing(const T* logits, int* ids, float* weights, int experts, long rows) {
#pragma omp parallel for
  for (long i = 0; i < rows; ++i) {
    const auto logit = [=](int e) { return static_cast<float>(logits[i * experts + e]); };
    std::vector<int> order(experts);
    std::iota(order.begin(), order.end(), 0);
    std::partial_sort(order.begin(), order.begin() + kTop, order.end(),
                      [=](int a, int b) { return logit(a) > logit(b); });
    float sum = 0;
    for (int r = 0; r < kTop; ++r) sum += weights[i * kTop + r] = std::exp(logit(order[r]) - logit(order[0]));
    for (int r = 0; r < kTop; ++r) {
      ids[i * kTop + r] = order[r];
      weights[i * kTop + r] /= sum;
    }
  }
}
