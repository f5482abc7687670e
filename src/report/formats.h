// The formats that findings can be saved in.
#pragma once

#include "model/findings.h"

namespace kgauge {

struct Format {
  enum class Holds { Runs, Either, Both };
  std::string flag, ending, what;
  Holds holds;
  std::string (*render)(const Findings&);
};

const std::vector<Format>& formats();
// Null if there is none.
const Format* find_format(const std::string& flag);

// For a terminal.
std::string findings_text(const Findings& findings, bool colour, bool verbose);
// The first that applies to either part.
int exit_code(const Findings& findings);

}  // namespace kgauge
