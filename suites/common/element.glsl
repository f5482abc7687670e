// Loads and stores of f32, f16 or bf16 as f32. -DTYPE_f16, for one, picks the element.
#if defined(TYPE_f16)
#extension GL_EXT_shader_16bit_storage : require
#define Element float16_t
#define LOAD(from, i) float(from[i])
#define STORE(to, i, value) to[i] = float16_t(value)
#elif defined(TYPE_bf16)
#extension GL_EXT_shader_16bit_storage : require
#define Element uint16_t
#define LOAD(from, i) uintBitsToFloat(uint(from[i]) << 16)
#define STORE(to, i, value) to[i] = uint16_t(bf16_bits(value))
uint bf16_bits(float value) {
  const uint bits = floatBitsToUint(value);
  return (bits & 0x7FFFFFFF) > 0x7F800000 ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}
#else
#define Element float
#define LOAD(from, i) from[i]
#define STORE(to, i, value) to[i] = value
#endif
