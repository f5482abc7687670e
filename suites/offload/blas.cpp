// The system's BLAS as a baseline, with the arguments of the product in ../gemm/gemm.cpp.
#include <algorithm>

#include "../gemm/blas.cpp"

template <bool kTransposedA = false, bool kTransposedB = false>
void product(const float* a, const float* b, const float* addend, float* c, int batch, int m, int n, int k,
             int addend_stride) {
  const float one = 1, kept = addend != nullptr ? 1 : 0;
  for (int problem = 0; problem < batch; ++problem, a += long{m} * k, b += long{k} * n, c += long{m} * n) {
    // BLAS can only add to what c holds, so the addend is put there first.
    for (long i = 0; addend != nullptr && i < m; ++i) std::copy_n(addend + i * addend_stride, n, c + i * n);
    sgemm_(kTransposedB ? "T" : "N", kTransposedA ? "T" : "N", &n, &m, &k, &one, b, kTransposedB ? &k : &n, a,
           kTransposedA ? &m : &k, &kept, c, &n);
  }
}
