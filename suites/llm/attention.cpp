// Grouped-query attention in tiles, with a running softmax. A tile's queries lie side by side, one in each lane of the
// vector registers, so no step has to add across lanes.
#include <algorithm>
#include <cmath>

#include "../common/floats.h"

constexpr int kQueries = 64, kKeys = 64;
// A block of sums that stays in registers: eight vectors, which is enough to hide a multiply-add's latency.
#ifdef __AVX512F__
constexpr int kRows = 4, kLanes = 32;
#else
constexpr int kRows = 4, kLanes = 16;
#endif

// For each row and query: use(row, query, the sum over t of a[row * kRowStep + t * kTermStep] * b[t][query]).
template <int kRowStep, int kTermStep, typename Use>
void multiply(const float* a, const float (*b)[kQueries], int rows, int terms, const Use& use) {
  for (int first = 0; first < kQueries; first += kLanes) {
    for (int top = 0; top < rows; top += kRows) {
      float sums[kRows][kLanes] = {};
      for (int t = 0; t < terms; ++t) {
#pragma GCC unroll 4
        for (int r = 0; r < kRows; ++r) {
          const float factor = a[(top + r) * kRowStep + t * kTermStep];
#pragma omp simd
          for (int i = 0; i < kLanes; ++i) sums[r][i] += factor * b[t][first + i];
        }
      }
#pragma GCC unroll 4
      for (int r = 0; r < kRows; ++r) {
        if (top + r >= rows) continue;
#pragma omp simd
        for (int i = 0; i < kLanes; ++i) use(top + r, first + i, sums[r][i]);
      }
    }
  }
}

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
    alignas(64) float scores[kKeys][kQueries], old_peaks[kQueries], shrink[kQueries];
    std::copy_n(peaks_, kQueries, old_peaks);
    for (int at = 0; at < count * D; ++at) wide_[at] = load(k, at);
    multiply<D, 1>(wide_, queries_, count, D, [&](int j, int i, float dot) {
      scores[j][i] = j <= i + lead ? dot : -INFINITY;
      peaks_[i] = std::max(peaks_[i], scores[j][i]);
    });
#pragma omp simd
    for (int i = 0; i < kQueries; ++i) weights_[i] *= shrink[i] = exponential(old_peaks[i] - peaks_[i]);
    for (int j = 0; j < count; ++j) {
#pragma omp simd
      for (int i = 0; i < kQueries; ++i) weights_[i] += scores[j][i] = exponential(scores[j][i] - peaks_[i]);
    }
    for (int at = 0; at < count * D; ++at) wide_[at] = load(v, at);
    multiply<1, D>(wide_, scores, D, count,
                   [&](int d, int i, float more) { sums_[d][i] = sums_[d][i] * shrink[i] + more; });
  }

  void write(T* o, int count) const {
    for (int i = 0; i < count; ++i) {
      for (int d = 0; d < D; ++d) store(o, i * D + d, sums_[d][i] / weights_[i]);
    }
  }

 private:
  alignas(64) float queries_[D][kQueries] = {}, sums_[D][kQueries] = {}, peaks_[kQueries] = {}, weights_[kQueries] = {};
  float wide_[kKeys * D + kRows] = {};  // the keys and then the values, as floats; a last block may read beyond them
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
