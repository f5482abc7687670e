// Turns each pair of values through an angle, in place, as rotary position embeddings do.
#include "../dialect.h"

KERNEL rope(Output x, Input angle, int pairs) {
  EACH_THREAD(i, pairs) {
    const float first = x[2 * i], second = x[2 * i + 1];
    x[2 * i] = first * cos(angle[i]) - second * sin(angle[i]);
    x[2 * i + 1] = second * cos(angle[i]) + first * sin(angle[i]);
  }
}

KERNEL rope_without_copies(Output x, Input angle, int pairs) {
  EACH_THREAD(i, pairs) {
    x[2 * i] = x[2 * i] * cos(angle[i]) - x[2 * i + 1] * sin(angle[i]);
    x[2 * i + 1] = x[2 * i + 1] * cos(angle[i]) + x[2 * i] * sin(angle[i]);
  }
}
