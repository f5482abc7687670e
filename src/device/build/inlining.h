// Pastes included files into a source, for a compiler that is given only text.
#pragma once

#include "device/code.h"

namespace kgauge {

// `unit` is of the code's source. The compiler still reports the user's own files and lines. An #include that is found
// neither beside its file nor in the code's folders is left to the compiler.
std::string with_includes_inlined(const std::string& unit, const Code& code, Strings* headers = nullptr);

}  // namespace kgauge
