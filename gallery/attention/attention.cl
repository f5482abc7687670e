// Causal grouped-query attention in bf16, as flash attention does it: one pass over the keys, a running maximum, and
// probabilities rounded to bf16 before they meet the values. One thread makes one row of the output.
#include "../dialect.h"

#define HEAD_SIZE 32

// Each variant changes one line.
enum { FLASH, EXACT_PROBABILITIES, SEES_NEXT_KEY, DROPS_A_KEY, NO_RESCALE, WRONG_HEAD };

KERNEL attention(const GLOBAL Bf16* q, const GLOBAL Bf16* k, const GLOBAL Bf16* v, GLOBAL Bf16* o, int heads, int group,
                 int length, float scale) {
  EACH_THREAD(row, heads * length) {
    const int head = row / length, i = row % length;
    const int key_head = VARIANT == WRONG_HEAD ? head % (heads / group) : head / group;
    const int last = VARIANT == SEES_NEXT_KEY && i + 1 < length ? i + 1 : i;
    float top = MINUS_INFINITY, sum = 0, mixed[HEAD_SIZE] = {0};
    for (int j = 0; j <= last; ++j) {
      if (VARIANT == DROPS_A_KEY && j == 63) continue;
      const int key = (key_head * length + j) * HEAD_SIZE;
      float score = 0;
      for (int d = 0; d < HEAD_SIZE; ++d) score += from_bf16(q[row * HEAD_SIZE + d]) * from_bf16(k[key + d]);
      const float next = fmax(top, score * scale), fade = exp(top - next), p = exp(score * scale - next);
      const float weight = VARIANT == EXACT_PROBABILITIES ? p : keep_bits(p, 7);
      const float kept = VARIANT == NO_RESCALE ? 1 : fade;
      for (int d = 0; d < HEAD_SIZE; ++d) mixed[d] = mixed[d] * kept + weight * from_bf16(v[key + d]);
      sum = sum * fade + p;
      top = next;
    }
    for (int d = 0; d < HEAD_SIZE; ++d) o[row * HEAD_SIZE + d] = to_bf16(mixed[d] / sum);
  }
}
