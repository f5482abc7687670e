// Finds the files that a source includes, so that a build can be keyed by their content.
#pragma once

#include "device/code.h"

namespace kgauge {

struct Includes {
  std::string digest;  // of the content of every header found, under the name by which it was included
  bool uses_openmp = false;
  // An #include of a macro may name any file. Such a build gets a digest that no other process will have.
  bool computed = false;
};

// Follows every #include and __has_include, whatever #if stands around it. Headers that belong to the compiler are
// not followed: its version stands for them.
Includes scan_includes(const Code& code, const std::string& text);

}  // namespace kgauge
