// The built-in suites and ops: ordinary specs and kernels that travel inside the binary.
#pragma once

#include <optional>

#include "base/embedded.h"
#include "base/files.h"
#include "base/text.h"

namespace kgauge {

Strings suite_names();
// Writes the suites' files into the cache, where compilers can read them, and returns this one's folder.
Path suite_folder(const std::string& name);

// An op is a built-in spec, by its file's stem.
Strings op_names();
const EmbeddedFile* find_op(const std::string& name);

}  // namespace kgauge
