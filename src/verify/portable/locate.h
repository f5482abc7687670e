// Sums up where an output's wrong elements are, so that a mark for each of billions need not go to the host.
#pragma once

#include "verify/portable/compare.h"

namespace kg {

constexpr int kMarkKinds = kOff + 1;
constexpr i64 kStretchElements = 4096;

// Some places in a line.
struct Positions {
  i64 count, first, last;
  i64 period;  // the largest number that divides each one's distance from the first
};

KG_FUNCTION i64 common_divisor(i64 a, i64 b) {
  while (b != 0) {
    const i64 rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

KG_FUNCTION void add_later(Positions& to, const Positions& later) {
  if (later.count == 0) return;
  if (to.count == 0) to.first = later.first;
  if (to.period != 1) to.period = common_divisor(common_divisor(to.period, later.period), later.first - to.first);
  to.last = later.last;
  to.count += later.count;
}

// An item is a stretch of elements. `hits` and `cells` start as zeros.
struct LocateJob {
  const Mark* marks;
  Positions* stretches;
  u8* hits;    // for each place along each dimension, the last dimension first. Null if there is only one
  u64* cells;  // for each cell of the map and each mark but kSound, how many have it
  i64 elements, columns, cell_rows, cell_columns, cells_across;
  int rank;
  i64 shape[kMaxRank];
};

// Most have been set already, and writing would take the line from the other cores.
KG_FUNCTION void set_hit(u8& hit) {
  if (hit == 0) hit = 1;
}

// Of elements that lie in one row of one cell.
KG_FUNCTION void locate_in_cell(const LocateJob& job, i64 row, i64 left, i64 right, Positions& wrong) {
  u64 counts[kMarkKinds] = {};
  for (i64 column = left; column < right; ++column) {
    const i64 i = row * job.columns + column;
    ++counts[job.marks[i]];
    if (job.marks[i] == kSound) continue;
    add_later(wrong, Positions{1, i, i, 0});
    if (job.hits != nullptr) set_hit(job.hits[column]);
  }
  if (counts[kSound] == u64(right - left)) return;
  u64* cell = job.cells + (row / job.cell_rows * job.cells_across + left / job.cell_columns) * kMarkKinds;
  for (int kind = kSound + 1; kind < kMarkKinds; ++kind) count(cell[kind], counts[kind]);
  i64 start = job.columns;
  for (int dim = job.rank - 2; dim >= 0; start += job.shape[dim--])
    set_hit(job.hits[start + peel(row, job.shape[dim])]);
}

KG_FUNCTION void locate_items(const LocateJob& job, Range range) {
  for (i64 item = range.first; item < range.last; item += range.step) {
    Positions wrong{};
    const i64 end = smaller((item + 1) * kStretchElements, job.elements);
    for (i64 i = item * kStretchElements; i < end;) {
      i64 row = i;
      const i64 left = peel(row, job.columns);
      i64 across = left;
      const i64 room = job.cell_columns - peel(across, job.cell_columns);
      const i64 length = smaller(smaller(room, job.columns - left), end - i);
      locate_in_cell(job, row, left, left + length, wrong);
      i += length;
    }
    job.stretches[item] = wrong;
  }
}

}  // namespace kg
