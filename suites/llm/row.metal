// Passes over a row of d elements, by one threadgroup. Those after the first find the row in the cache.
#pragma once

#include "../common/element.metal"

#define THREADS 256
#define EACH(j) for (int j = int(lane); j < d; j += THREADS)

// The sum of the threadgroup's values, or their maximum, for every thread.
inline float reduce(float value, bool maximum, threadgroup float* shared, uint lane) {
  threadgroup_barrier(mem_flags::mem_threadgroup);
  shared[lane] = value;
  for (uint reach = THREADS / 2; reach > 0; reach /= 2) {
    threadgroup_barrier(mem_flags::mem_threadgroup);
    if (lane < reach)
      shared[lane] = maximum ? max(shared[lane], shared[lane + reach]) : shared[lane] + shared[lane + reach];
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  return shared[0];
}
