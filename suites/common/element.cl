// Loads and stores of f32, f16 or bf16 as f32, with no extension. -DTYPE_f16, for one, picks the element.
#pragma once

#if defined(TYPE_f16)
typedef half Element;
#define LOAD(p, i) vload_half(i, p)
#define STORE(p, i, v) vstore_half(v, i, p)
#define LOAD_8(p) vload_half8(0, p)
#define STORE_8(p, v) vstore_half8(v, 0, p)
#elif defined(TYPE_bf16)
typedef ushort Element;
#define ROUNDED(bits) (((bits) + 0x7FFF + ((bits) >> 16 & 1)) >> 16)
#define LOAD(p, i) as_float((uint)(p)[i] << 16)
#define STORE(p, i, v) (p)[i] = isnan(v) ? 0x7FFF : ROUNDED(as_uint(v))
#define LOAD_8(p) as_float8(convert_uint8(vload8(0, p)) << 16)
#define STORE_8(p, v) vstore8(convert_ushort8(select(ROUNDED(as_uint8(v)), (uint8)0x7FFF, isnan(v))), 0, p)
#else
typedef float Element;
#define LOAD(p, i) (p)[i]
#define STORE(p, i, v) (p)[i] = (v)
#define LOAD_8(p) vload8(0, p)
#define STORE_8(p, v) vstore8(v, 0, p)
#endif

// Eight elements from `at` on. Those from `end` on read as `padding`, and are not written.
static inline float8 load8(__global const Element* from, long at, long end, float padding) {
  if (at + 8 <= end) return LOAD_8(from + at);
  float values[8];
  for (int i = 0; i < 8; ++i) values[i] = at + i < end ? LOAD(from, at + i) : padding;
  return vload8(0, values);
}

static inline void store8(__global Element* to, long at, long end, float8 vector) {
  if (at + 8 <= end) {
    STORE_8(to + at, vector);
    return;
  }
  float values[8];
  vstore8(vector, 0, values);
  for (int i = 0; at + i < end; ++i) STORE(to, at + i, values[i]);
}

static inline float sum8(float8 v) { return dot(v.lo + v.hi, (float4)1); }
