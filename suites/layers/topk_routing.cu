// Top-k routing, with one warp for each token.
// Equal logits are taken in the order of their experts.
__device__ bool comes_before(float logit, int expert, float other, int other_expert) {
  return logit > other || (logit == other && expert < other_expert);
}

template <typename T, int kTop>
__global__ void topk_routing(const T* logits, int* ids, float* weights, int experts) {
  const long token = blockIdx.x;
  float best[kTop], sum = 0;
  for (int r = 0, last = -1; r < kTop; ++r) {
    int chosen = -1;
    const auto consider = [&](float logit, int expert) {
      if (expert < 0 || (chosen >= 0 && !comes_before(logit, expert, best[r], chosen))) return;
      best[r] = logit;
      chosen = expert;
    };
    best[r] = 0;
    for (int e = threadIdx.x; e < experts; e += 32) {
      const float logit = logits[token * experts + e];
      if (r == 0 || comes_before(best[r - 1], last, logit, e)) consider(logit, e);
    }
    for (int step = 16; step > 0; step /= 2) {
      const float logit = __shfl_xor_sync(~0U, best[r], step);
      consider(logit, __shfl_xor_sync(~0U, chosen, step));
    }
    last = chosen;
    sum += expf(best[r] - best[0]);
    if (threadIdx.x == 0) ids[token * kTop + r] = chosen;
  }
  for (int r = 0; r < kTop && threadIdx.x == 0; ++r) weights[token * kTop + r] = expf(best[r] - best[0]) / sum;
}
