#include "device/cpu/multiply.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/shared_library.h"

namespace kgauge {
namespace {

using Dgemm = void (*)(int order, int transpose_a, int transpose_b, int m, int n, int k, double alpha, const double* a,
                       int lda, const double* b, int ldb, double beta, double* c, int ldc);
constexpr int kRowMajor = 101;
constexpr int kNoTranspose = 111;

// Below this many multiplications, loading a BLAS and waking its threads costs more than the loops.
constexpr double kWorthBlas = 1 << 24;

Dgemm find_dgemm() {
  const auto library = SharedLibrary::find({"libopenblas.so.0", "libcblas.so.3", "libblas.so.3",
                                            "/System/Library/Frameworks/Accelerate.framework/Accelerate"});
  return library ? library->optional<Dgemm>("cblas_dgemm") : nullptr;
}

}  // namespace

void multiply_by_loops(const MatrixProduct& p) {
  parallel_for(p.batch * p.m, [&](int64_t row) {
    double* c = p.c + row * p.n;
    if (!p.accumulate) std::fill_n(c, p.n, 0.0);
    const double* b = p.b + row / p.m * p.k * p.n;
    for (int64_t k = 0; k < p.k; ++k) {
      const double a = p.a[row * p.k + k];
      for (int64_t j = 0; j < p.n; ++j) c[j] += a * b[k * p.n + j];
    }
  });
}

void multiply_on_cpu(const MatrixProduct& p) {
  if (approximate_elements({p.batch, p.m, p.n, p.k}) < kWorthBlas) return multiply_by_loops(p);
  static const Dgemm dgemm = find_dgemm();
  if (dgemm == nullptr) return multiply_by_loops(p);
  const auto m = static_cast<int>(p.m);
  const auto n = static_cast<int>(p.n);
  const auto k = static_cast<int>(p.k);
  for (int64_t i = 0; i < p.batch; ++i) {
    dgemm(kRowMajor, kNoTranspose, kNoTranspose, m, n, k, 1, p.a + i * m * k, k, p.b + i * k * n, n,
          p.accumulate ? 1 : 0, p.c + i * m * n, n);
  }
}

}  // namespace kgauge
