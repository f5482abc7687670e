// A thread's share of a tile of sums, for blocks of 16 by 16 threads that use no tensor cores.
#pragma once

#include "../common/pack.cuh"

constexpr int kThreads = 256, kSide = 16;

template <int kRows, int kColumns>
struct Sums {
  static constexpr int kEachRows = kRows / kSide, kEachColumns = kColumns / kSide;

  float at[kEachRows][kEachColumns] = {};
  // Two sets of factors take turns: one is read from shared memory while the other is used.
  Pack<float> a[2][kEachRows / 4], b[2][kEachColumns / 4];

  // A warp is 4 by 8 threads, in the order in which shared memory can serve neighbours with one read. A thread's rows
  // and columns are runs of four, so that it reads 16 bytes at a time without conflicts.
  __device__ static int row(int i) {
    const int thread = threadIdx.x;
    return spread(thread / 64 * 4 + thread % 32 / 16 * 2 + thread % 2, i);
  }
  __device__ static int column(int j) {
    const int thread = threadIdx.x;
    return spread(thread / 32 % 2 * 8 + thread / 2 % 8, j);
  }
  __device__ static int spread(int place, int i) { return (i / 4 * kSide + place) * 4 + i % 4; }

  // From one depth of the tiles.
  __device__ void read(int set, const float* a_line, const float* b_line) {
    for (int i = 0; i < kEachRows; i += 4) a[set][i / 4] = load<4>(a_line + row(i));
    for (int j = 0; j < kEachColumns; j += 4) b[set][j / 4] = load<4>(b_line + column(j));
  }

  // In a zigzag, so that each multiply-add shares a factor with the one before, and finds it in the operand cache.
  __device__ void add(int set) {
#pragma unroll
    for (int j = 0; j < kEachColumns; ++j) {
#pragma unroll
      for (int step = 0; step < kEachRows; ++step) {
        const int i = j % 2 == 0 ? step : kEachRows - 1 - step;
        at[i][j] += a[set][i / 4][i % 4] * b[set][j / 4][j % 4];
      }
    }
  }
};
