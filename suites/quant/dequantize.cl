// Each work-item decodes eight values.
#include "../common/element.cl"
#include "formats.h"

__kernel void dequantize(__global const uchar* restrict w, __global Element* restrict y, long count) {
  const ulong at = 8 * get_global_id(0);
  if (at >= count) return;
  float values[8];
#pragma unroll
  for (int j = 0; j < 8; ++j) values[j] = decode(w + at / kBlockValues * kBlockBytes, at % kBlockValues, j);
  STORE_8(y + at, vload8(0, values));
}
