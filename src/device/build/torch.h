// Builds a source that includes PyTorch's headers, as the files of its extensions do.
#pragma once

#include "device/code.h"

namespace kgauge {

bool includes_torch(std::string_view source);
// With the headers and the libraries of the PyTorch that Python has, after any that the code names itself.
Code with_torch(Code code, bool for_cuda);

}  // namespace kgauge
