// Builds shared libraries for this processor with the system compiler.
#pragma once

#include "device/code.h"

namespace kgauge {

// CXX, or the first of c++, g++ and clang++ on PATH.
Strings system_compiler();

std::string cpu_type_name(DType type);
std::string compile_for_cpu(const Code& code, bool sanitize);
std::string compile_cpu_routines(const std::string& source);

}  // namespace kgauge
