// ReLU on 16 elements for each work-item. A float is negative exactly when its bits, read as an integer, are, so one
// integer maximum serves every dtype, and f16 needs no extension.
#define SIGNED_f32 int
#define SIGNED_f16 short
#define SIGNED_bf16 short
#define SIGNED_i8 char
#define PASTE(a, b) a##b
#define VECTOR_OF(type) PASTE(type, 16)
typedef VECTOR_OF(BITS) Vector;

__kernel void relu(__global const BITS* restrict x, __global BITS* restrict y, long count) {
  const long v = get_global_id(0);
  if (16 * v + 16 <= count) {
    ((__global Vector*)y)[v] = max(((__global const Vector*)x)[v], (Vector)0);
  } else {
    for (long i = 16 * v; i < count; ++i) y[i] = max(x[i], (BITS)0);
  }
}
