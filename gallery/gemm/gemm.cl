// c = a b in f32, with one thread for each element of c.
#include "../dialect.h"

// `b_row` and `b_column` are b's strides.
FUNCTION float product(Input a_row, Input b, int j, int first, int end, int b_row, int b_column) {
  float sum = 0;
  for (int t = first; t < end; ++t) sum += a_row[t] * b[t * b_row + j * b_column];
  return sum;
}

KERNEL gemm(Input a, Input b, Output c, int m, int n, int k) {
  EACH_THREAD(e, m * n) c[e] = product(a + e / n * k, b, e % n, 0, k, n, 1);
}

KERNEL gemm_column_major_b(Input a, Input b, Output c, int m, int n, int k) {
  EACH_THREAD(e, m * n) c[e] = product(a + e / n * k, b, e % n, 0, k, 1, k);
}

KERNEL gemm_column_major_c(Input a, Input b, Output c, int m, int n, int k) {
  EACH_THREAD(e, m * n) c[e] = product(a + e % m * k, b, e / m, 0, k, n, 1);
}

KERNEL gemm_short_rows(Input a, Input b, Output c, int m, int n, int k) {
  EACH_THREAD(e, m * n) {
    if (e % n < n - 1) c[e] = product(a + e / n * k, b, e % n, 0, k, n, 1);
  }
}

KERNEL gemm_by_sixteens(Input a, Input b, Output c, int m, int n, int k) {
  EACH_THREAD(e, m * n) {
    float sum = 0;
    for (int t = 0; t + 16 <= k; t += 16) sum += product(a + e / n * k, b, e % n, t, t + 16, n, 1);
    c[e] = sum;
  }
}

// Each of the slices of k has its own plane of `parts`.
KERNEL gemm_slices(Input a, Input b, Output parts, int m, int n, int k, int slices) {
  EACH_THREAD(p, slices * m * n) {
    const int slice = p / (m * n), e = p % (m * n);
    parts[p] = product(a + e / n * k, b, e % n, slice * k / slices, (slice + 1) * k / slices, n, 1);
  }
}

KERNEL add_slices(Input parts, Output c, int size, int slices) {
  EACH_THREAD(e, size) {
    float sum = 0;
    for (int slice = 0; slice < slices; ++slice) sum += parts[slice * size + e];
    c[e] = sum;
  }
}
