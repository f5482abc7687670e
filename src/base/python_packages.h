// Finds the files that pip has installed, such as NVIDIA's libraries and PyTorch's headers.
#pragma once

#include <optional>

#include "base/files.h"

namespace kgauge {

// KGAUGE_PYTHON, or python3.
std::string python_program();

struct PythonFolders {
  Strings packages;     // sys.path
  std::string headers;  // where Python.h is
};
// For a process that is itself Python. Any other asks `python_program()`, once.
void use_python_folders(PythonFolders folders);
const PythonFolders& python_folders();

// The first place in the packages where this file or folder is.
std::optional<Path> find_in_python_packages(const Path& relative);

}  // namespace kgauge
