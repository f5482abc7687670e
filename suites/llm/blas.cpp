// The system's BLAS as a baseline for y = x W.

extern "C" void sgemv_(const char* transpose, const int* m, const int* n, const float* alpha, const float* a,
                       const int* lda, const float* x, const int* x_step, const float* beta, float* y,
                       const int* y_step);

void matvec(const float* x, const float* w, float* y, int k, int n) {
  const float one = 1, zero = 0;
  const int step = 1;
  // BLAS is column-major, so it sees W transposed.
  sgemv_("N", &n, &k, &one, w, &n, x, &step, &zero, y, &step);
}
