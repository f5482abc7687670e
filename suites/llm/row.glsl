// Passes over a row of d elements, by one work-group, whose size is a power of two and is the spec's `block`.
#include "../common/element.glsl"

layout(local_size_x_id = 0) in;
layout(push_constant) uniform Sizes { uint d; };

#define EACH(j) for (uint j = gl_LocalInvocationID.x; j < d; j += gl_WorkGroupSize.x)
#define AT(j) (gl_WorkGroupID.x * d + j)

shared float parts[gl_WorkGroupSize.x];

// The sum of the group's values, or their maximum, for every thread.
float reduce(float value, bool maximum) {
  const uint thread = gl_LocalInvocationID.x;
  barrier();
  parts[thread] = value;
  for (uint reach = gl_WorkGroupSize.x / 2; reach > 0; reach /= 2) {
    barrier();
    if (thread < reach)
      parts[thread] = maximum ? max(parts[thread], parts[thread + reach]) : parts[thread] + parts[thread + reach];
  }
  barrier();
  return parts[0];
}
