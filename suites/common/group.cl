// A reduction over a work-group of THREADS, a power of two.
#pragma once

// The sum of the group's values, or their maximum, for every work-item.
static inline float reduce(float value, bool maximum, __local float* shared) {
  const int thread = get_local_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  shared[thread] = value;
  for (int reach = THREADS / 2; reach > 0; reach /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (thread < reach)
      shared[thread] = maximum ? fmax(shared[thread], shared[thread + reach]) : shared[thread] + shared[thread + reach];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return shared[0];
}
