// Integer kernels, which must be exact.
#include "../dialect.h"

typedef const GLOBAL int* Integers;
typedef const GLOBAL signed char* Bytes;

KERNEL midpoint_by_bits(Integers a, Integers b, GLOBAL int* y, int n) {
  EACH_THREAD(i, n) y[i] = (a[i] & b[i]) + ((a[i] ^ b[i]) >> 1);
}

KERNEL midpoint_by_division(Integers a, Integers b, GLOBAL int* y, int n) {
  EACH_THREAD(i, n) y[i] = (int)(((long)a[i] + b[i]) / 2);
}

KERNEL midpoint_by_shift(Integers a, Integers b, GLOBAL int* y, int n) {
  EACH_THREAD(i, n) y[i] = (int)((unsigned)a[i] + (unsigned)b[i]) >> 1;
}

KERNEL matvec_i8(Bytes w, Bytes x, GLOBAL int* y, int m, int n) {
  EACH_THREAD(i, m) {
    int sum = 0;
    for (int j = 0; j < n; ++j) sum += w[i * n + j] * x[j];
    y[i] = sum;
  }
}

KERNEL matvec_i8_short_sum(Bytes w, Bytes x, GLOBAL int* y, int m, int n) {
  EACH_THREAD(i, m) {
    short sum = 0;
    for (int j = 0; j < n; ++j) sum += w[i * n + j] * x[j];
    y[i] = sum;
  }
}

#if defined(__CUDACC__)
KERNEL matvec_i8_dp4a(Bytes w, Bytes x, int* y, int m, int n) {
  EACH_THREAD(i, m) {
    int sum = 0;
    for (int j = 0; j < n / 4; ++j) sum = __dp4a(((const int*)(w + i * n))[j], ((const int*)x)[j], sum);
    y[i] = sum;
  }
}
#endif
