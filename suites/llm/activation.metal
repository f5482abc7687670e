// What the activations share.
#pragma once

#include "../common/element.metal"

// Each thread has four elements.
#define EACH(i) for (long i = 4 * long(id); i < 4 * long(id) + 4 && i < count; ++i)

// x * sigmoid(z), with no infinity on the way, which fast math does not allow.
inline float gated(float x, float z) {
  const float small = exp(-abs(z));
  return x * (z < 0 ? small : 1.0f) / (1.0f + small);
}
