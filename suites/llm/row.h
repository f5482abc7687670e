// Vectorised passes over a row. Those after the first find the row in the cache.
#pragma once

#include <cmath>

#include "../common/floats.h"

template <typename Term>
float sum_of(int count, Term term) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int j = 0; j < count; ++j) sum += term(j);
  return sum;
}

template <typename T, typename Value>
void write_row(T* to, int count, Value value) {
#pragma omp simd
  for (int j = 0; j < count; ++j) store(to, j, value(j));
}
