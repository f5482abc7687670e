// Attention's softmax over scores that come a few keys at a time, and lie in registers as tensor cores leave them: of
// each 8 keys, a thread has two neighbours in each of its kRows rows, and four threads share a row.
#pragma once

template <int kRows, int D>
struct RunningSoftmax {
  // Peaks are in powers of two, and finite, so that a row with no key yet gives weights of 0.
  float peaks[kRows], totals[kRows] = {}, fades[kRows];

  __device__ RunningSoftmax() {
    for (float& peak : peaks) peak = -3e38f;
  }

  __device__ static int row_of(int i) { return i / 2 % kRows; }

  __device__ static float power_of_two(float x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
  }

  // Leaves the first `live` keys of a row.
  template <int kScores>
  __device__ static void mask(float (&scores)[kScores], int row, int live) {
    const int own_live = live - threadIdx.x % 4 * 2;
#pragma unroll
    for (int i = 0; i < kScores; ++i) {
      if (row_of(i) == row && i / (2 * kRows) * 8 + i % 2 >= own_live) scores[i] = __int_as_float(0xFF800000);
    }
  }

  // Turns scores into weights, against the highest score so far.
  template <int kScores>
  __device__ void exponentiate(float (&scores)[kScores]) {
    const float scale = 1.4426950408889634f / sqrtf(D);
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      float highest[] = {scores[2 * r], scores[2 * r + 1]};
#pragma unroll
      for (int i = 2 * kRows; i < kScores; ++i)
        highest[i % 2] = row_of(i) == r ? fmaxf(highest[i % 2], scores[i]) : highest[i % 2];
      float peak = fmaxf(highest[0], highest[1]);
      for (int reach = 1; reach < 4; reach *= 2) peak = fmaxf(peak, __shfl_xor_sync(~0U, peak, reach));
      peak = fmaxf(peaks[r], peak * scale);
      fades[r] = power_of_two(peaks[r] - peak);
      peaks[r] = peak;
      totals[r] *= fades[r];
    }
#pragma unroll
    for (int i = 0; i < kScores; ++i)
      totals[row_of(i)] += scores[i] = power_of_two(scores[i] * scale - peaks[row_of(i)]);
  }

  // Brings sums over the earlier keys to the newest peaks.
  template <int kSums>
  __device__ void fade(float (&sums)[kSums]) const {
#pragma unroll
    for (int i = 0; i < kSums; ++i) sums[i] *= fades[row_of(i)];
  }

  [[nodiscard]] __device__ float total(int row) const {
    float sum = totals[row];
    for (int reach = 1; reach < 4; reach *= 2) sum += __shfl_xor_sync(~0U, sum, reach);
    return sum;
  }
};
