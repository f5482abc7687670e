// The sum of each column. It is meant for the few rows of a batch, which are too little work to share among cores.
#include <vector>

#include "../common/floats.h"

template <typename T>
void column_sums(const T* x, T* sums, long rows, long columns) {
  std::vector<float> wide(columns);
  for (long row = 0; row < rows; ++row) {
    for (long j = 0; j < columns; ++j) wide[j] += load(x, row * columns + j);
  }
  for (long j = 0; j < columns; ++j) store(sums, j, wide[j]);
}
