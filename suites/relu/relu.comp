// ReLU on 16 bytes for each thread. A float is negative exactly when its top bit is set, as an integer is, so clearing
// those elements serves every dtype.
#version 450

#if BITS == 8
#extension GL_EXT_shader_8bit_storage : require
#define Bits int8_t
#elif BITS == 16
#extension GL_EXT_shader_16bit_storage : require
#define Bits int16_t
#else
#define Bits int
#endif

layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer X { Bits x[]; };
layout(binding = 0) readonly buffer XVectors { uvec4 x_vectors[]; };
layout(binding = 1) writeonly buffer Y { Bits y[]; };
layout(binding = 1) writeonly buffer YVectors { uvec4 y_vectors[]; };
layout(push_constant) uniform Sizes { uint count; };

const uint kLanes = 128 / BITS, kElementMask = ~0u >> (32 - BITS), kLowestBits = ~0u / kElementMask;

void main() {
  const uint v = gl_GlobalInvocationID.x;
  if (kLanes * (v + 1) <= count) {
    const uvec4 words = x_vectors[v];
    y_vectors[v] = words & ~((words >> (BITS - 1) & kLowestBits) * kElementMask);
  } else {
    for (uint i = kLanes * v; i < count; ++i) y[i] = Bits(max(int(x[i]), 0));
  }
}
