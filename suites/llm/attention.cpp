// Grouped-query attention in tiles, with a running softmax. A tile's queries lie side by side, one in each lane of the
// vector registers, so no step has to add across lanes.
#include <algorithm>
#include <cmath>

#include "../common/floats.h"

constexpr int kQueries = 64, kKeys = 32;

template <typename T, int D>
class Tile {
 public:
  Tile(const T* q, int count) {
    for (int i = 0; i < count; ++i) {
      for (int d = 0; d < D; ++d) queries_[d][i] = load(q, i * D + d) / std::sqrt(static_cast<float>(D));
    }
    std::fill_n(peaks_, kQueries, -INFINITY);
  }

  // Query i sees key j if j <= i + lead.
  void attend(const T* k, const T* v, int count, int lead) {
    float scores[kKeys][kQueries], old_peaks[kQueries], shrink[kQueries], wide[kKeys * D];
    std::copy_n(peaks_, kQueries, old_peaks);
    for (int at = 0; at < count * D; ++at) wide[at] = load(k, at);
    for (int j = 0; j < count; ++j) {
      float dots[kQueries] = {};
      for (int d = 0; d < D; ++d) add_scaled(dots, wide[j * D + d], queries_[d]);
#pragma omp simd
      for (int i = 0; i < kQueries; ++i) {
        scores[j][i] = j <= i + lead ? dots[i] : -INFINITY;
        peaks_[i] = std::max(peaks_[i], scores[j][i]);
      }
    }
#pragma omp simd
    for (int i = 0; i < kQueries; ++i) weights_[i] *= shrink[i] = exponential(old_peaks[i] - peaks_[i]);
    for (int j = 0; j < count; ++j) {
#pragma omp simd
      for (int i = 0; i < kQueries; ++i) weights_[i] += scores[j][i] = exponential(scores[j][i] - peaks_[i]);
    }
    for (int at = 0; at < count * D; ++at) wide[at] = load(v, at);
    for (int d = 0; d < D; ++d) {
      float more[kQueries] = {};
      for (int j = 0; j < count; ++j) add_scaled(more, wide[j * D + d], scores[j]);
      for (int i = 0; i < kQueries; ++i) sums_[d][i] = sums_[d][i] * shrink[i] + more[i];
    }
  }

  void write(T* o, int count) const {
    for (int i = 0; i < count; ++i) {
      for (int d = 0; d < D; ++d) store(o, i * D + d, sums_[d][i] / weights_[i]);
    }
  }

 private:
  static void add_scaled(float* to, float factor, const float* from) {
#pragma omp simd
    for (int i = 0; i < kQueries; ++i) to[i] += factor * from[i];
  }

  float queries_[D][kQueries] = {}, sums_[D][kQueries] = {}, peaks_[kQueries] = {}, weights_[kQueries] = {};
};

template <typename T, int D>
void attention(const T* q, const T* k, const T* v, T* o, long heads, int length, int group, bool causal) {
#pragma omp parallel for collapse(2) schedule(dynamic)
  for (long head = 0; head < heads; ++head) {
    for (int top = 0; top < length; top += kQueries) {
      const int count = std::min(kQueries, length - top), end = causal ? top + count : length;
      Tile<T, D> tile(q + (head * length + top) * D, count);
      for (int start = 0; start < end; start += kKeys) {
        const long at = (head / group * length + start) * D;
        tile.attend(k + at, v + at, std::min(kKeys, end - start), causal ? top - start : kKeys);
      }
      tile.write(o + (head * length + top) * D, count);
    }
  }
}
