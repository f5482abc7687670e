// Builds shared libraries for this processor with the system compiler.
#pragma once

#include "device/build/artifact.h"
#include "device/code.h"

namespace kgauge {

// CXX, or the first of c++, g++ and clang++ on PATH.
Strings system_compiler();

// Apple's compiler has none. Without it, OpenMP's pragmas are ignored and a kernel runs on one core.
bool has_openmp();
std::string cpu_type_name(DType type);
Artifact compile_for_cpu(const Code& given, bool sanitize);
std::string compile_cpu_routines(const std::string& source);

}  // namespace kgauge
