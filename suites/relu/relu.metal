// ReLU on four elements for each thread. A float is negative exactly when its bits, read as an integer, are, so one
// integer maximum serves every dtype.
#include <metal_stdlib>
using namespace metal;

typedef int f32_bits;
typedef short f16_bits;
typedef short bf16_bits;
typedef char i8_bits;

template <typename Bits>
kernel void relu(device const vec<Bits, 4>* x [[buffer(0)]], device vec<Bits, 4>* y [[buffer(1)]],
                 constant long& count [[buffer(2)]], uint id [[thread_position_in_grid]]) {
  if (4 * long(id) + 4 <= count) {
    y[id] = max(x[id], vec<Bits, 4>(Bits(0)));
  } else {
    for (long i = 4 * long(id); i < count; ++i) ((device Bits*)y)[i] = max(((device const Bits*)x)[i], Bits(0));
  }
}
