// Conversions of f16, held as its bits, in the three dialects.
#pragma once

#include "dialect.h"

typedef unsigned short F16;

#if defined(__OPENCL_VERSION__)

FUNCTION float from_f16(F16 bits) { return vload_half(0, (const half*)&bits); }
FUNCTION F16 to_f16(float value) {
  F16 bits;
  vstore_half(value, 0, (half*)&bits);
  return bits;
}

#elif defined(__CUDACC__)

#include <cuda_fp16.h>

FUNCTION float from_f16(F16 bits) { return __half2float(__ushort_as_half(bits)); }
FUNCTION F16 to_f16(float value) { return __half_as_ushort(__float2half(value)); }

#else

// kgauge defines kgauge_f16 ahead of every CPU kernel.
FUNCTION float from_f16(F16 bits) { return __builtin_bit_cast(kgauge_f16, bits); }
FUNCTION F16 to_f16(float value) { return __builtin_bit_cast(F16, kgauge_f16(value)); }

#endif
