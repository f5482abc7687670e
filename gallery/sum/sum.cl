// The sum of each row of a matrix, in several orders.
#include "../dialect.h"

// Adds the terms from `first` up to `end` of each row, which the spec should give as 0 and n.
KERNEL sum_forwards(Input x, Output y, int rows, int n, int first, int end) {
  EACH_THREAD(i, rows) {
    float sum = 0;
    for (int j = first; j < end; ++j) sum += x[i * n + j];
    y[i] = sum;
  }
}

KERNEL sum_backwards(Input x, Output y, int rows, int n) {
  EACH_THREAD(i, rows) {
    float sum = 0;
    for (int j = n - 1; j >= 0; --j) sum += x[i * n + j];
    y[i] = sum;
  }
}

KERNEL sum_kahan(Input x, Output y, int rows, int n) {
  EACH_THREAD(i, rows) {
    float sum = 0, lost = 0;
    for (int j = 0; j < n; ++j) {
      const float term = x[i * n + j] - lost, next = sum + term;
      lost = (next - sum) - term;
      sum = next;
    }
    y[i] = sum;
  }
}

// Reads whole fours, and cancels the terms past the end of the row by multiplying them by zero.
KERNEL sum_masked_fours(Input x, Output y, int rows, int n) {
  EACH_THREAD(i, rows) {
    float sum = 0;
    for (int j = 0; j < (n + 3) / 4 * 4; ++j) sum += x[i * n + j] * (float)(j < n);
    y[i] = sum;
  }
}
