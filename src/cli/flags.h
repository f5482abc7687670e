// The command line's flags, in groups that commands share.
#pragma once

#include <CLI/CLI.hpp>

#include "cli/gate_commands.h"
#include "cli/roofline_command.h"
#include "cli/tune_command.h"

namespace kgauge {

void add_json_option(CLI::App& command, Request& request);
// --json and all the others; without `for_runs`, those that can hold verdicts.
void add_format_options(CLI::App& command, Request& request, bool for_runs);
void add_report_options(CLI::App& command, Request& request, Strings& files);
void add_targets(CLI::App& command, Request& request);
void add_selection_options(CLI::App& command, Request& request);
// What `run` and `check` share.
void add_run_options(CLI::App& command, Request& request);
void add_timing_options(CLI::App& command, Request& request);
// `all` adds those that concern the timing and the output.
void add_script_options(CLI::App& command, Request& request, bool all);
// After the options of `run`.
void add_explain_options(CLI::App& command, Request& request);
void add_winners_option(CLI::App& command, Request& request);
void add_tune_options(CLI::App& command, Request& request, TuneRequest& tuning);
void add_new_options(CLI::App& command, NewRequest& request);
void add_roofline_options(CLI::App& command, Request& request, RooflineRequest& roofline);

void add_gate_options(CLI::App& command, Request& request, ComparisonRequest& comparing);
void add_compare_options(CLI::App& command, Request& request, ComparisonRequest& comparing);
void add_select_options(CLI::App& command, ComparisonRequest& request);

}  // namespace kgauge
