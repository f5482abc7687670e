// A dot product whose blocks meet in one output.
#include "../dialect.h"

#if defined(__OPENCL_VERSION__)
// OpenCL has atomics for integers only.
FUNCTION void atomicAdd(Output total, float value) {
  volatile global unsigned* bits = (volatile global unsigned*)total;
  unsigned seen;
  do {
    seen = *bits;
  } while (atomic_cmpxchg(bits, seen, as_uint(as_float(seen) + value)) != seen);
}
#endif

FUNCTION float block_dot(Input a, Input b, int n, SHARED_POINTER float* parts) {
  float sum = 0;
  EACH_THREAD(i, n) sum += a[i] * b[i];
  return block_sum(sum, parts);
}

KERNEL dot_atomic(Input a, Input b, Output total, int n) {
  SHARED float parts[BLOCK];
  const float sum = block_dot(a, b, n, parts);
  if (THREAD_ID == 0) atomicAdd(total, sum);
}

KERNEL dot_unguarded(Input a, Input b, Output total, int n) {
  SHARED float parts[BLOCK];
  const float sum = block_dot(a, b, n, parts);
  if (THREAD_ID == 0) *total += sum;
}
