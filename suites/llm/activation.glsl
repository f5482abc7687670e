// What the activations share. Each thread has four elements, a work-group's width apart.
#include "../common/element.glsl"

layout(local_size_x = 256) in;
layout(push_constant) uniform Sizes { uint count; };

#define EACH(i) for (uint i = 1024 * gl_WorkGroupID.x + gl_LocalInvocationID.x; i < min(count, 1024 * gl_WorkGroupID.x + 1024); i += 256)

// x * sigmoid(z). Vulkan's division is accurate only for a divisor below 2^126.
float gated(float x, float z) { return z < -80 ? x * exp(z) : x / (1 + exp(-z)); }
