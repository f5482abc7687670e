// Runs a Python script once for each round, in a fork of an interpreter that has imported its libraries already.
#pragma once

#include "base/process.h"

namespace kgauge {

// Holds the working tree and the folder of the gate's copies of it, a line each. With these, Python code in a copy
// imports that copy's packages, even where an editable install points at the working tree.
constexpr const char* kTreesVariable = "KGAUGE_GATE_TREES";

// The other side is kgauge._rounds.
class PythonRounds {
 public:
  // Fails if the package cannot be started. `folder` gets what the script prints, and its temporary files.
  explicit PythonRounds(const Path& folder);

  // The command's one argument is the script. Ctrl-C ends it with Interrupted.
  Watched run(const Command& command, double timeout_s);

 private:
  void start();
  std::optional<std::string> answer(double timeout_s);

  Path log_;
  std::optional<Child> interpreter_;
};

}  // namespace kgauge
