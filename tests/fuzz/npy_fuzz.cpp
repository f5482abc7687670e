// Fuzzes the .npy reader, and the choice of format. Seed it from tests/oracles/tensors.
#include "fuzz/tensor_fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  kgauge::read_any_bytes({data, data + size}, "");
  return 0;
}
