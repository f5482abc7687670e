// Lets one .cl file serve OpenCL, CUDA and the CPU, where a kernel runs as a grid of one block of one thread.
#pragma once

#if defined(__OPENCL_VERSION__)

#define KERNEL kernel void
#define FUNCTION static inline
#define GLOBAL global
#define SHARED local
#define SHARED_POINTER local
#define BLOCK 64
#define THREAD_ID ((int)get_local_id(0))
#define BLOCK_ID ((int)get_group_id(0))
#define BLOCKS ((int)get_num_groups(0))
#define SYNC() barrier(CLK_LOCAL_MEM_FENCE)

#elif defined(__CUDACC__)

#define KERNEL __global__ void
#define FUNCTION __device__ inline
#define GLOBAL
#define SHARED __shared__
#define SHARED_POINTER
#define BLOCK 64
#define THREAD_ID ((int)threadIdx.x)
#define BLOCK_ID ((int)blockIdx.x)
#define BLOCKS ((int)gridDim.x)
#define SYNC() __syncthreads()
#define as_float __uint_as_float
#define as_uint __float_as_uint
#define native_exp __expf
#define native_log2 __log2f
#define native_divide __fdividef

#else

#define KERNEL void
#define FUNCTION inline
#define GLOBAL
#define SHARED
#define SHARED_POINTER
#define BLOCK 1
#define THREAD_ID 0
#define BLOCK_ID 0
#define BLOCKS 1
#define SYNC()
#define as_float(bits) __builtin_bit_cast(float, bits)
#define as_uint(value) __builtin_bit_cast(unsigned, value)
// The compiler's own names, because <cmath> takes three times as long to compile as any kernel here.
#define cos __builtin_cosf
#define erf __builtin_erff
#define exp __builtin_expf
#define exp2 __builtin_exp2f
#define fabs __builtin_fabsf
#define fmax __builtin_fmaxf
#define fmin __builtin_fminf
#define log __builtin_logf
#define sin __builtin_sinf
#define sqrt __builtin_sqrtf
#define tanh __builtin_tanhf

#endif

typedef const GLOBAL float* Input;
typedef GLOBAL float* Output;

#define MINUS_INFINITY as_float(0xFF800000u)

// Shares the indices below n among all threads, among the blocks, and among the threads of one block.
#define EACH_THREAD(i, n) for (int i = BLOCK_ID * BLOCK + THREAD_ID; i < (n); i += BLOCKS * BLOCK)
#define EACH_BLOCK(i, n) for (int i = BLOCK_ID; i < (n); i += BLOCKS)
#define EACH_IN_BLOCK(i, n) for (int i = THREAD_ID; i < (n); i += BLOCK)

// Gives every thread the sum of `value` over its block. `parts` has room for BLOCK floats.
FUNCTION float block_sum(float value, SHARED_POINTER float* parts) {
  parts[THREAD_ID] = value;
  SYNC();
  float total = 0;
  for (int t = 0; t < BLOCK; ++t) total += parts[t];
  SYNC();
  return total;
}

// Rounds a finite value to nearest, keeping 10 bits of mantissa for tf32 and 7 for bf16.
FUNCTION float keep_bits(float value, int kept) {
  const unsigned bits = as_uint(value), dropped = 23 - kept;
  return as_float((bits + (1u << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped << dropped);
}

typedef unsigned short Bf16;
FUNCTION float from_bf16(Bf16 bits) { return as_float((unsigned)bits << 16); }
FUNCTION Bf16 to_bf16(float value) { return value != value ? 0x7FFF : as_uint(keep_bits(value, 7)) >> 16; }
