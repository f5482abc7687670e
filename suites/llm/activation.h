// What the activations share.
#pragma once

#include "../common/floats.h"

// x * sigmoid(z)
inline float gated(float x, float z) { return x / (1 + exponential(-z)); }
