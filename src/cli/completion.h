// Shell completion. Each shell's script asks kgauge itself, so it never falls behind the flags.
#pragma once

#include <CLI/CLI.hpp>

#include "base/text.h"

namespace kgauge {

// The hidden command that the scripts call, with the words after "kgauge" up to the one being typed.
constexpr const char* kCompleteCommand = "__complete";

// Prints a candidate on each line. Returns 0 if file names fit too, and 1 otherwise.
int complete_command(const CLI::App& app, const Strings& words);

}  // namespace kgauge
