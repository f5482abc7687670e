// What must hold when any bytes at all are read as a tensor file.
#pragma once

#include <cstdlib>
#include <sstream>
#include <string>

#include "base/tensor_formats.h"

namespace kgauge {

// Only Error may be thrown, and a tensor that is read agrees with its header.
inline void read_any_bytes(const std::string& bytes, const std::string& name) {
  std::istringstream stream(bytes);
  try {
    const HostTensor header = read_tensor_from(stream, {"input", name}, TensorPart::Header);
    const HostTensor tensor = read_tensor_from(stream, {"input", name}, TensorPart::Whole);
    if (tensor.dtype != header.dtype || tensor.shape != header.shape || tensor.shape.size() > kMaxRank) std::abort();
    if (std::ssize(tensor.bytes) != size_bytes(tensor.dtype, tensor.shape)) std::abort();
  } catch (const Error& error) {
    if (error.located() || !std::string_view(error.what()).starts_with("'input' ")) std::abort();
  }
}

}  // namespace kgauge
