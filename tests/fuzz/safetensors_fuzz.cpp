// Fuzzes the safetensors reader. Seed it from tests/oracles/tensors.
#include <cstring>

#include "fuzz/tensor_fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string bytes(data, data + size);
  kgauge::read_any_bytes(bytes, "f4");
  // Most edits to the JSON change its length, so they are tried with the length put right too.
  if (const size_t last = bytes.rfind('}'); last != std::string::npos && last >= sizeof(uint64_t)) {
    const uint64_t header_bytes = last + 1 - sizeof(uint64_t);
    std::memcpy(bytes.data(), &header_bytes, sizeof(header_bytes));
    kgauge::read_any_bytes(bytes, "u8");
  }
  return 0;
}
