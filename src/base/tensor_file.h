// Reads tensors from .npy and .safetensors files, and writes .npy.
#pragma once

#include <string>

#include "base/dtype.h"
#include "base/files.h"

namespace kgauge {

// Row-major and little-endian, whatever the file was.
struct HostTensor {
  DType dtype = DType::F32;
  Shape shape;
  std::string bytes;
};

// `name` picks a tensor of a .safetensors file; with `only_one_will_do`, a file's sole tensor is taken whatever its
// name. Errors name the file, and have no Location: the caller knows which line asked for it.
struct TensorSource {
  Path path;
  std::string name;
  bool only_one_will_do = true;
};

// Checks the header against the file's length, and leaves `bytes` empty.
HostTensor read_tensor_header(const TensorSource& source);
HostTensor read_tensor(const TensorSource& source);

// Types that NumPy lacks are widened to f32, exactly. Block formats are not accepted.
void write_npy(const Path& path, const HostTensor& tensor);

}  // namespace kgauge
