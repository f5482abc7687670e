// The table of dtypes. A plain dtype needs nothing but its row.
#pragma once

#include "base/portable/dialect.h"

// A row holds: the kind; the values and the bytes of a block, which for most is one value; a float's bits of exponent
// and of mantissa, and its special codes; the name; the type in C++, CUDA, OpenCL and Metal, which if empty is a byte;
// the code in .npy and in safetensors files; and other spellings, in lower case.
// clang-format off
#define KG_DTYPES(X) \
  X(F64, Float, 1, 8, 11, 52, Ieee, "f64", "double", "double", "double", "double", "f8", "F64", "float64 fp64 double") \
  X(F32, Float, 1, 4, 8, 23, Ieee, "f32", "float", "float", "float", "float", "f4", "F32", \
    "float32 fp32 float single") \
  X(F16, Float, 1, 2, 5, 10, Ieee, "f16", "kgauge_f16", "__half", "half", "half", "f2", "F16", "float16 fp16 half") \
  X(BF16, Float, 1, 2, 8, 7, Ieee, "bf16", "kgauge_bf16", "__nv_bfloat16", "ushort", "bfloat", "", "BF16", \
    "bfloat16 bfloat") \
  X(F8E4M3, Float, 1, 1, 4, 3, OneNan, "f8e4m3", "kgauge_f8e4m3", "__nv_fp8_e4m3", "", "", "", "F8_E4M3", \
    "e4m3 fp8e4m3 fp8_e4m3 f8_e4m3 f8e4m3fn float8_e4m3 float8_e4m3fn") \
  X(F8E5M2, Float, 1, 1, 5, 2, Ieee, "f8e5m2", "kgauge_f8e5m2", "__nv_fp8_e5m2", "", "", "", "F8_E5M2", \
    "e5m2 fp8e5m2 fp8_e5m2 f8_e5m2 float8_e5m2") \
  X(F4E2M1, Float, 2, 1, 2, 1, Finite, "f4e2m1", "", "", "", "", "", "", \
    "e2m1 f4e2m1fn float4_e2m1fn float4_e2m1fn_x2") \
  X(E8M0, Float, 1, 1, 8, 0, PowerOfTwo, "e8m0", "", "", "", "", "", "F8_E8M0", "f8e8m0 ue8m0 float8_e8m0fnu") \
  X(C64, Complex, 1, 8, 8, 23, Ieee, "c64", "kgauge_c64", "float2", "float2", "float2", "c8", "C64", "complex64") \
  X(C128, Complex, 1, 16, 11, 52, Ieee, "c128", "kgauge_c128", "double2", "double2", "double2", "c16", "", \
    "complex128") \
  X(I4, Signed, 2, 1, 0, 0, Ieee, "i4", "", "", "", "", "", "", "s4") \
  X(U4, Unsigned, 2, 1, 0, 0, Ieee, "u4", "", "", "", "", "", "", "") \
  X(I8, Signed, 1, 1, 0, 0, Ieee, "i8", "signed char", "signed char", "char", "char", "i1", "I8", "int8 int8_t s8") \
  X(U8, Unsigned, 1, 1, 0, 0, Ieee, "u8", "", "", "", "", "u1", "U8", "uint8 uint8_t uchar") \
  X(I16, Signed, 1, 2, 0, 0, Ieee, "i16", "short", "short", "short", "short", "i2", "I16", "int16 int16_t s16 short") \
  X(U16, Unsigned, 1, 2, 0, 0, Ieee, "u16", "unsigned short", "unsigned short", "ushort", "ushort", "u2", "U16", \
    "uint16 uint16_t") \
  X(I32, Signed, 1, 4, 0, 0, Ieee, "i32", "int", "int", "int", "int", "i4", "I32", "int32 int32_t s32 int") \
  X(U32, Unsigned, 1, 4, 0, 0, Ieee, "u32", "unsigned", "unsigned", "uint", "uint", "u4", "U32", \
    "uint32 uint32_t uint") \
  X(I64, Signed, 1, 8, 0, 0, Ieee, "i64", "__INT64_TYPE__", "long", "long", "long", "i8", "I64", \
    "int64 int64_t s64 long") \
  X(U64, Unsigned, 1, 8, 0, 0, Ieee, "u64", "__UINT64_TYPE__", "unsigned long", "ulong", "ulong", "u8", "U64", \
    "uint64 uint64_t") \
  X(Bool, Unsigned, 1, 1, 0, 0, Ieee, "bool", "kgauge_bool", "bool", "", "bool", "b1", "BOOL", "boolean") \
  X(Q4_0, Block, 32, 18, 0, 0, Ieee, "q4_0", "", "", "", "", "", "", "") \
  X(Q4_1, Block, 32, 20, 0, 0, Ieee, "q4_1", "", "", "", "", "", "", "") \
  X(Q5_0, Block, 32, 22, 0, 0, Ieee, "q5_0", "", "", "", "", "", "", "") \
  X(Q5_1, Block, 32, 24, 0, 0, Ieee, "q5_1", "", "", "", "", "", "", "") \
  X(Q8_0, Block, 32, 34, 0, 0, Ieee, "q8_0", "", "", "", "", "", "", "") \
  X(IQ4_NL, Block, 32, 18, 0, 0, Ieee, "iq4_nl", "", "", "", "", "", "", "") \
  X(MXFP4, Block, 32, 17, 0, 0, Ieee, "mxfp4", "", "", "", "", "", "", "") \
  X(Q2_K, Block, 256, 84, 0, 0, Ieee, "q2_K", "", "", "", "", "", "", "") \
  X(Q3_K, Block, 256, 110, 0, 0, Ieee, "q3_K", "", "", "", "", "", "", "") \
  X(Q4_K, Block, 256, 144, 0, 0, Ieee, "q4_K", "", "", "", "", "", "", "") \
  X(Q5_K, Block, 256, 176, 0, 0, Ieee, "q5_K", "", "", "", "", "", "", "") \
  X(Q6_K, Block, 256, 210, 0, 0, Ieee, "q6_K", "", "", "", "", "", "", "") \
  X(IQ2_XXS, Block, 256, 66, 0, 0, Ieee, "iq2_xxs", "", "", "", "", "", "", "")
// clang-format on

namespace kg {

#define KG_ENUMERATOR(id, ...) id,
enum class DType : int { KG_DTYPES(KG_ENUMERATOR) };
#undef KG_ENUMERATOR

// A complex tensor is held as a real one, with a last dimension of 2.
enum class DKind { Float, Complex, Signed, Unsigned, Block };

// What a float's top exponent holds: infinities and NaNs, numbers and one NaN, or only numbers. A PowerOfTwo has one
// NaN too, and neither a sign nor a zero.
enum class Specials { Ieee, OneNan, Finite, PowerOfTwo };

struct FloatFormat {
  int exponent_bits, mantissa_bits;
  Specials specials;
};

struct DTypeTraits {
  DKind kind;
  int values, bytes;
  FloatFormat format;
};

// A table, which costs less than a switch in the loops that take their dtype at run time.
KG_FUNCTION const DTypeTraits& dtype_traits(DType type) {
#define KG_ROW(id, kind, values, bytes, exponent, mantissa, specials, ...) \
  {DKind::kind, values, bytes, {exponent, mantissa, Specials::specials}},
  static constexpr DTypeTraits kTable[] = {KG_DTYPES(KG_ROW)};
#undef KG_ROW
  return kTable[int(type)];
}

KG_FUNCTION bool is_float(DType type) { return dtype_traits(type).kind == DKind::Float; }
KG_FUNCTION bool is_complex(DType type) { return dtype_traits(type).kind == DKind::Complex; }
KG_FUNCTION bool is_block(DType type) { return dtype_traits(type).kind == DKind::Block; }
KG_FUNCTION bool is_signed(DType type) { return dtype_traits(type).kind == DKind::Signed; }
KG_FUNCTION bool is_integer(DType type) { return is_signed(type) || dtype_traits(type).kind == DKind::Unsigned; }
KG_FUNCTION int values_in_block(DType type) { return dtype_traits(type).values; }
KG_FUNCTION int bytes_in_block(DType type) { return dtype_traits(type).bytes; }
// Of a plain dtype.
KG_FUNCTION int bits_in(DType type) { return values_in_block(type) == 2 ? 4 : 8 * bytes_in_block(type); }
// A float of 8 bits or fewer.
KG_FUNCTION bool is_minifloat(DType type) { return is_float(type) && bytes_in_block(type) == 1; }

// That of f32, for what is not a float.
KG_FUNCTION FloatFormat float_format(DType type) { return dtype_traits(is_float(type) ? type : DType::F32).format; }

}  // namespace kg
