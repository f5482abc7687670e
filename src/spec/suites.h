// The built-in suites and ops: ordinary specs and kernels that travel inside the binary.
#pragma once

#include <optional>

#include "base/embedded.h"
#include "base/files.h"
#include "base/text.h"

namespace kgauge {

Strings suite_names();

// An op is a built-in spec, by its file's stem.
Strings op_names();
const EmbeddedFile* find_op(const std::string& name);

// Whether this is the name of a suite or of an op.
bool is_built_in(const std::string& name);
// Writes the suites' files into the cache, where compilers can read them, and returns the specs of that name.
std::vector<Path> built_in_specs(const std::string& name);

}  // namespace kgauge
