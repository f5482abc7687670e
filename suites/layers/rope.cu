// Rotary position embedding, with one block for each position.
template <typename T>
__global__ void rope(const T* x, const int* position, T* y, int heads, int d) {
  for (int j = threadIdx.x; j < d / 2; j += blockDim.x) {
    const float angle = position[blockIdx.x] * powf(10000.0f, -2.0f * j / d);
    const float cosine = cosf(angle), sine = sinf(angle);
    for (long h = 0; h < heads; ++h) {
      const long at = (static_cast<long>(blockIdx.x) * heads + h) * d + j;
      const float first = x[at], second = x[at + d / 2];
      y[at] = first * cosine - second * sine;
      y[at + d / 2] = second * cosine + first * sine;
    }
  }
}
