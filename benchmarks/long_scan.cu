#include <cub/device/device_scan.cuh>

void scan(const float* x, float* y, int n, unsigned char* workspace, size_t workspace_bytes, cudaStream_t stream) {
  cub::DeviceScan::InclusiveSum(workspace, workspace_bytes, x, y, n, stream);
}
