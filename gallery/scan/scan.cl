// Inclusive prefix sums along rows, and a sort.
#include "../dialect.h"

// Scans chunks of 32 on their own, and then adds what came before each.
KERNEL scan_in_chunks(Input x, Output y, int rows, int n, int carry_everything) {
  EACH_THREAD(i, rows) {
    float carry = 0;
    for (int first = 0; first < n; first += 32) {
      float sum = 0;
      for (int j = first; j < first + 32 && j < n; ++j) {
        sum += x[i * n + j];
        y[i * n + j] = carry + sum;
      }
      carry = carry_everything ? carry + sum : sum;
    }
  }
}

// An element's place is the number of elements that come before it.
KERNEL sort_by_rank(Input x, Output y, int n, int break_ties) {
  EACH_THREAD(i, n) {
    int rank = 0;
    for (int j = 0; j < n; ++j) rank += x[j] < x[i] || (break_ties && x[j] == x[i] && j < i);
    y[rank] = x[i];
  }
}
