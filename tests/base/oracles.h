// Reaches the files that other programs wrote, under tests/oracles.
#pragma once

#include <string>
#include <vector>

#include "base/tensor_file.h"
#include "support/project.h"

namespace kgauge {

inline Path oracle_path(const std::string& name) { return repository("tests/oracles") / name; }

inline std::vector<double> elements_of(const HostTensor& tensor) {
  std::vector<double> elements(element_count(tensor.shape));
  for (int64_t i = 0; i < std::ssize(elements); ++i) elements[i] = kg::load(tensor.dtype, tensor.bytes.data(), i);
  return elements;
}

}  // namespace kgauge
