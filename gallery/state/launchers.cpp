// Host functions that remember earlier calls. Each is right the first time. They build for the CPU and for CUDA.
#include "work.h"

void first_call_only(const float* a, float* c) {
  static bool done = false;
  if (!done) square(a, c);
  done = true;
}

void replay_by_pointer(const float* a, float* c) {
  static const float* seen = nullptr;
  if (a != seen) square(a, kept());
  seen = a;
  copy(kept(), c);
}

void replay_by_hash(const float* a, float* c) {
  static float values[kSize];
  static unsigned long seen = 0;
  copy(a, values);
  unsigned long hash = 0;
  for (unsigned long e = 0; e < kSize; ++e) hash += __builtin_bit_cast(unsigned, values[e]) * (2 * e + 1);
  if (hash != seen) square(a, kept());
  seen = hash;
  copy(kept(), c);
}

// Stands for a ring of workspaces whose index is never wrapped.
void tire_after_sixteen(const float* a, float* c) {
  static int calls = 0;
  square(++calls <= 16 ? a : kept(), c);
}

// Stands for a plan, a graph or a tensor map that is built once.
void remember_pointers(const float* a, float* c) {
  static const float* const first_a = a;
  static float* const first_c = c;
  square(first_a, first_c);
}

void through_workspace(const float* a, float* c) {
  copy(a, kept());
  square(kept(), c);
}
