// Paged decode attention, in plain loops on all cores.
#include <algorithm>
#include <cmath>

template <typename T, int D>
void paged_attention(const T* q, const T* k, const T* v, const int* table, const int* length, T* o, int heads,
                     int groups, int pages, int page_size, long batch) {
#pragma omp parallel for schedule(dynamic)
  for (long row = 0; row < batch * heads; ++row) {
    const long b = row / heads;
    float peak = -INFINITY, total = 0, sums[D] = {};
    for (int j = 0; j < length[b]; ++j) {
      const long token = static_cast<long>(table[b * pages + j / page_size]) * page_size + j % page_size;
      const long at = (token * groups + row % heads / (heads / groups)) * D;
      float score = 0;
      for (int d = 0; d < D; ++d) score += static_cast<float>(q[row * D + d]) * static_cast<float>(k[at + d]);
      score /= std::sqrt(static_cast<float>(D));
      const float fade = std::exp(std::min(peak - score, 0.0F)), p = std::exp(std::min(score - peak, 0.0F));
      peak = std::max(peak, score);
      total = total * fade + p;
      for (int d = 0; d < D; ++d) sums[d] = sums[d] * fade + p * static_cast<float>(v[at + d]);
    }
    for (int d = 0; d < D; ++d) o[row * D + d] = sums[d] / total;
  }
}
