// ReLU on all cores. A float is negative exactly when its bits, read as an integer, are, so one integer maximum
// serves every dtype and vectorises on any processor.

template <int kBytes>
struct Signed;
template <>
struct Signed<1> {
  using Type = signed char;
};
template <>
struct Signed<2> {
  using Type = short;
};
template <>
struct Signed<4> {
  using Type = int;
};

template <typename T>
void relu(const T* x, T* y, long count) {
  using Bits = typename Signed<sizeof(T)>::Type;
  const auto* in = reinterpret_cast<const Bits*>(x);
  auto* out = reinterpret_cast<Bits*>(y);
#pragma omp parallel for simd
  for (long i = 0; i < count; ++i) out[i] = in[i] > 0 ? in[i] : 0;
}
