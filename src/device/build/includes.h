// Finds what a source may include, for the compilers that cannot say what they read: NVRTC and OpenCL's.
#pragma once

#include "device/build/dependencies.h"

namespace kgauge {

struct Directives {
  Strings headers;        // of each #include, #import, #embed and __has_include, with its opening quote or bracket
  bool computed = false;  // one names a macro, and so perhaps any file
};

// It errs towards finding too many: those in comments, in strings and under any #if count too.
Directives find_directives(std::string_view text);

// Where a compiler may look for a header that a file in the folder `beside` names.
std::vector<Anchored> places_of_header(const std::string& header, const Anchored& beside,
                                       const std::vector<Anchored>& folders);

// Follows the directives of `text` through `folders`. Every candidate counts, so that nothing rests on one compiler's
// order of search. A flag that starts with none of `harmless` may name further files, and leaves the list incomplete.
Dependencies scan_includes(const Code& code, const std::string& text, const std::vector<Anchored>& folders,
                           const Strings& harmless);

}  // namespace kgauge
