// The command line, for kgauge itself and for benchmark programs.
#pragma once

#include "run/worker.h"

namespace kgauge {

// Returns the exit code. A program with a catalogue is its own default target, and its default command is `run`.
int command_line(int argc, char** argv, const Catalogue* catalogue = nullptr);

}  // namespace kgauge
