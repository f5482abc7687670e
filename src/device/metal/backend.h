// The Metal backend's entry in the list of backends.
#pragma once

#include "device/backend.h"

namespace kgauge {

inline std::string metal_type_name(DType type) { return kernel_type(&Spellings::metal, type); }

// What a spec may ask of Metal. Off a Mac there is this much, so that Metal cases load and are skipped.
inline Backend metal_backend_outline() {
  return {.name = "metal",
          .extensions = {".metal", ".metallib"},
          .has_lambdas = true,
          .has_constants = true,
          .numbers_constants = true,
          .has_slots = true,
          .numbered = false,
          .flushes_f16 = true,
          .has_fast_math = [](const Code& code) { return !contains(code.flags, "-fno-fast-math"); },
          .type_name = metal_type_name,
          .devices = []() -> std::vector<DeviceInfo> {
            fail({}, "Metal exists only on macOS; run these kernels on a Mac with Apple silicon");
          }};
}

Backend metal_backend();

}  // namespace kgauge
