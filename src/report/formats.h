// The formats that contents can be saved in.
#pragma once

#include "model/contents.h"

namespace kgauge {

struct Format {
  enum class Holds { Runs, Either, Both };
  std::string flag, ending, what;
  Holds holds;
  std::string (*render)(const Contents&);
};

const std::vector<Format>& formats();
// Null if there is none.
const Format* find_format(const std::string& flag);

// For a terminal.
std::string contents_text(const Contents& contents, bool colour, bool verbose);
// The first that applies to either part.
int exit_code(const Contents& contents);

}  // namespace kgauge
