// The formats that findings can be saved in.
#pragma once

#include "report/findings.h"

namespace kgauge {

struct Format {
  enum class Holds { Runs, Either, Both };
  std::string flag, what;
  Holds holds;
  std::string (*render)(const Findings&);
};

const std::vector<Format>& formats();

// For a terminal.
std::string findings_text(const Findings& findings, bool colour);
// The first that applies to either part.
int exit_code(const Findings& findings);

}  // namespace kgauge
