// Finds the CUDA toolkit's files at run time.
#pragma once

#include <optional>

#include "base/files.h"
#include "base/shared_library.h"

namespace kgauge {

// The first of CUDA_HOME, CUDA_PATH, the nvcc on PATH, /usr/local/cuda and the toolkit that kgauge was built with.
const Path& toolkit_root();
Strings toolkit_include_folders();
Strings toolkit_library_folders();
std::optional<Path> find_nvcc();

// libNAME.so of the major version that kgauge was built for.
std::optional<SharedLibrary> find_toolkit_library(const std::string& name);

}  // namespace kgauge
