// y = w x, where w is in one of ggml's block formats. One thread makes one element of y.
#include "../half.h"

typedef const GLOBAL unsigned char* Bytes;

FUNCTION float scale_at(Bytes bytes) { return from_f16(bytes[0] | bytes[1] << 8); }

// A block is a scale and 16 bytes, whose low nibbles are values 0 to 15 and whose high nibbles are values 16 to 31.
// The offset of 8 is taken out of the inner loop.
KERNEL matvec_q4_0(Bytes w, Input x, Output y, int m, int n, int interleaved) {
  EACH_THREAD(i, m) {
    float total = 0;
    for (int first = 0; first < n; first += 32) {
      Bytes block = w + (i * n + first) / 32 * 18;
      float weighted = 0, plain = 0;
      for (int j = 0; j < 16; ++j) {
        const float low = x[first + (interleaved ? 2 * j : j)], high = x[first + (interleaved ? 2 * j + 1 : j + 16)];
        weighted += (block[2 + j] & 15) * low + (block[2 + j] >> 4) * high;
        plain += low + high;
      }
      total += scale_at(block) * (weighted - 8 * plain);
    }
    y[i] = total;
  }
}

// A block is a scale and 32 signed bytes. Those below `lowest` are raised to it.
KERNEL matvec_q8_0(Bytes w, Input x, Output y, int m, int n, int lowest) {
  EACH_THREAD(i, m) {
    float total = 0;
    for (int j = 0; j < n; ++j) {
      Bytes block = w + (i * n + j) / 32 * 34;
      const int value = (signed char)block[2 + j % 32];
      total += scale_at(block) * (value < lowest ? lowest : value) * x[j];
    }
    y[i] = total;
  }
}

// A block of 256 is two f16 factors, eight 6-bit scales and minimums in 12 bytes, and 128 bytes of nibbles. The last
// four scales and minimums keep their top two bits in the bytes of the first four, and `top_bits` masks those.
KERNEL matvec_q4_k(Bytes w, Input x, Output y, int m, int n, int top_bits) {
  EACH_THREAD(i, m) {
    float total = 0;
    for (int first = 0; first < n; first += 32) {
      Bytes block = w + (i * n + first) / 256 * 144;
      const int part = first / 32 % 8;
      Bytes packed = block + 4 + part % 4;
      const int scale = part < 4 ? packed[0] & 63 : (packed[8] & 15) | (packed[0] >> 6 & top_bits) << 4;
      const int minimum = part < 4 ? packed[4] & 63 : packed[8] >> 4 | (packed[4] >> 6 & top_bits) << 4;
      const float step = scale_at(block) * scale, offset = scale_at(block + 2) * minimum;
      for (int j = 0; j < 32; ++j)
        total += (step * (block[16 + part / 2 * 32 + j] >> part % 2 * 4 & 15) - offset) * x[first + j];
    }
    y[i] = total;
  }
}
