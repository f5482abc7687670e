// What the activations share.
#pragma once

#include "../common/element.cl"

// x * sigmoid(z)
static inline float8 gated(float8 x, float8 z) { return x / (1 + exp(-z)); }
