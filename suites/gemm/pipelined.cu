// An f32 matrix product in whole tiles. In one of 128 by 256 each thread keeps 8 by 16 sums, so it reads little shared
// memory for each multiply-add. The operands come through a ring of stages without passing a register.
#include "../common/async_copy.cuh"
#include "sums.cuh"

// A tile of 32 rows is the upper half of one of 64, with half of its threads.
template <int kRows, int kColumns, int kDepth, int kStages, int kOwnThreads = (kRows < 64 ? kThreads / 2 : kThreads)>
__global__ void __launch_bounds__(kOwnThreads, 1)
    product(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int n, int k) {
  static_assert(kRows * kDepth % kOwnThreads == 0 && kColumns * kDepth % (4 * kOwnThreads) == 0);
  // The slice of a is transposed as it is copied, and the padding spreads that over the banks.
  struct Stage {
    float a[kDepth][kRows + 4], b[kDepth][kColumns];
  };
  __shared__ __align__(16) Stage stages[kStages];
  const int top = blockIdx.y * kRows, left = blockIdx.x * kColumns, thread = threadIdx.x;
  const int a_row = thread / kDepth, a_depth = thread % kDepth;
  const int b_depth = thread / (kColumns / 4), b_column = thread % (kColumns / 4) * 4;
  a += static_cast<long>(top + a_row) * k + a_depth;
  b += static_cast<long>(b_depth) * n + left + b_column;
  int fetched = 0;
  const auto fetch = [&](Stage& stage) {
    if (fetched < k) {
#pragma unroll
      for (int i = 0; i < kRows; i += kOwnThreads / kDepth)
        start_copy<4>(&stage.a[a_depth][a_row + i], a + static_cast<long>(i) * k);
#pragma unroll
      for (int d = 0; d < kDepth; d += kOwnThreads * 4 / kColumns)
        start_copy<16>(&stage.b[b_depth + d][b_column], b + static_cast<long>(d) * n);
    }
    a += kDepth, b += static_cast<long>(kDepth) * n, fetched += kDepth;
    close_copies();
  };

  Sums<kRows * kThreads / kOwnThreads, kColumns> sums;
  int turn = 0;
  for (int stage = 0; stage < kStages - 1; ++stage) fetch(stages[stage]);
  await_copies<kStages - 2>();
  sums.read(0, stages[0].a[0], stages[0].b[0]);
  for (int first = 0; first < k; first += kDepth) {
    fetch(stages[turn == 0 ? kStages - 1 : turn - 1]);
#pragma unroll
    for (int d = 0; d < kDepth; ++d) {
      const int next = (d + 1) % kDepth;
      if (next == 0) await_copies<kStages - 2>(), turn = turn + 1 == kStages ? 0 : turn + 1;
      sums.read(next % 2, stages[turn].a[next], stages[turn].b[next]);
      sums.add(d % 2);
    }
  }
#pragma unroll
  for (int i = 0; i < sums.kEachRows; ++i) {
    float* line = c + static_cast<long>(top + sums.row(i)) * n + left;
#pragma unroll
    for (int j = 0; j < sums.kEachColumns; j += 4)
      store<4>(line + sums.column(j), [&](int lane) { return sums.at[i][j + lane]; });
  }
}
