// Finds NVRTC, CUPTI, the headers and nvcc at run time: in a CUDA toolkit, or in the `nvidia-*` packages of pip.
#pragma once

#include <optional>

#include "base/files.h"
#include "base/shared_library.h"

namespace kgauge {

struct Toolkit {
  int major = 0;  // zero if there is none
  Path root;
  Strings include_folders, library_folders;
};

// The first that has NVRTC and that the driver can run, of CUDA_HOME, CUDA_PATH, the nvcc on PATH, /usr/local/cuda,
// the toolkit that kgauge was built with, and Python's packages.
const Toolkit& toolkit();
// In that toolkit, or on PATH.
std::optional<Path> find_toolkit_program(const std::string& name);
inline std::optional<Path> find_nvcc() { return find_toolkit_program("nvcc"); }
// One of its headers, or of Triton's own modules.
bool is_toolkit_file(const Path& file);

// libNAME.so.MAJOR, in that toolkit.
std::optional<Path> toolkit_library_file(const std::string& name);
std::optional<SharedLibrary> find_toolkit_library(const std::string& name);

// How to get the libraries, to end a message with.
std::string how_to_install_cuda();

}  // namespace kgauge
