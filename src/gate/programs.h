// Rounds for existing benchmark programs: in each, both sides run once as fresh processes, in random order.
#pragma once

#include "base/process.h"
#include "gate/rounds.h"
#include "gate/setting.h"

namespace kgauge {

// Holds flags, one a line, for any `run` of kgauge or of a benchmark program that a round starts.
constexpr const char* kRoundVariable = "KGAUGE_ROUND";

// Names the file to which the Python package adds the results of each call in a round.
constexpr const char* kCallsVariable = "KGAUGE_ROUND_CALLS";

struct Program {
  std::string title;  // names it where it has named no case
  std::string name;   // stands before its lines' labels, if it is set
  Both<Command> commands;
  // A side is run unless this says that it is broken, skipped or absent.
  Both<Side> fates{{Side::State::Sound}, {Side::State::Sound}};
  bool is_python = false;  // each command is only the path of a script of calls, or of a pytest file
};

// Those of the programs so named that fall to this shard. Without one, all.
std::set<std::string> own_programs(const Strings& titles, const Setting& setting);

// The user's own command line, which the shell gets exactly as it was typed. Of several lines, any that fails ends it.
Command shell_command(const std::string& line, const Path& folder);

// Sound, or Broken with the end of what the command printed.
Side build_side(const Command& command, const std::string& title, const Setting& setting);

// `setting` and `comparison` must outlive the source, which adds a pair for each case that the program names.
RoundSource program_rounds(Program program, const Setting& setting, Comparison& comparison);

}  // namespace kgauge
