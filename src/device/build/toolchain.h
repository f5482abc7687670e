// Runs gcc, clang or nvcc, and has the preprocessor and the linker say what they read.
#pragma once

#include "device/build/folder.h"
#include "device/build/source.h"

namespace kgauge {

struct Toolchain {
  Strings command;  // with all of its arguments
  // What stands before an option for the host's compiler. Empty if the command is that compiler.
  std::string to_host;
  bool links = false;
  // Takes out of the log what was asked for, and is no message to the user. May be empty.
  std::function<void(std::string& log)> sift;
};

// What `compiler --version` prints.
std::string compiler_version(const Strings& compiler);

// Of the compiler, and of the variables that steer it.
std::string toolchain_digest(const Strings& compiler);

// Runs in the spec's folder, and must make `product`. Fails with the compiler's words if it does not.
Built run_toolchain(const Toolchain& toolchain, const BuildFolder& folder, const Path& product);

// The shared libraries that the loader brings in for this program or library, but for the language's runtimes.
Strings libraries_loaded_by(const Path& file);

// Sets the artifact's libraries. Those for which `is_vendors` holds count in the digest alone.
void find_libraries(Artifact& artifact, const Strings& linked, const std::function<bool(const Path&)>& is_vendors);

}  // namespace kgauge
