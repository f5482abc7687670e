// The system's BLAS as a baseline, through an ordinary host function.

// The Fortran interface, which every BLAS has, so that no header is needed.
extern "C" void sgemm_(const char* transpose_a, const char* transpose_b, const int* m, const int* n, const int* k,
                       const float* alpha, const float* a, const int* lda, const float* b, const int* ldb,
                       const float* beta, float* c, const int* ldc);

void gemm(const float* a, const float* b, float* c, int m, int n, int k) {
  const float one = 1, zero = 0;
  // BLAS is column-major, so it is asked for the transposed product: c' = b' a'.
  sgemm_("N", "N", &n, &m, &k, &one, b, &n, a, &k, &zero, c, &n);
}
