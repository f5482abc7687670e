#include "cli/command_line.h"

#include <algorithm>
#include <csignal>

#include "base/embedded.h"
#include "cli/completion.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "report/columns.h"
#include "run/interrupt.h"

namespace kgauge {
namespace {

// In a round of a gate, a run gets the gate's flags and prints JSON, however it was started.
void join_round(Strings& words, Request& request) {
  const std::string flags = environment(kRoundVariable);
  if (flags.empty() || words.empty() || words[0] != "run") return;
  ::unsetenv(kRoundVariable);
  request.selection.in_round = true;
  const Strings own = words;
  for (const std::string& flag : split(flags, '\n')) {
    const std::string name = split(flag, '=')[0];
    if (std::none_of(own.begin(), own.end(), [&](const std::string& word) { return split(word, '=')[0] == name; }))
      words.push_back(flag);
  }
}

int run_command_line(Strings words, const Catalogue* catalogue) {
  CLI::App app(
      "kgauge says whether a compute kernel is right, how long it takes, how far that is from the\n"
      "hardware's limit, and whether a change made it slower.",
      "kgauge");
  app.set_version_flag("--version", "kgauge " KGAUGE_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Examples:\n"
      "  kgauge run relu                          a built-in suite, on every backend that is here\n"
      "  kgauge new rmsnorm                       a spec and a kernel to start from\n"
      "  kgauge run spec.toml --baseline cublas   your kernels beside a library\n"
      "  kgauge run spec.toml --html report.html  the same as a page with charts\n"
      "  kgauge check spec.toml --axis n=1,33     verify other shapes\n"
      "  kgauge explain spec.toml                 why it is slow, at which line, and what to change\n"
      "  kgauge tune spec.toml --budget 30        the fastest variant that is right\n"
      "  kgauge gate --base main                  this folder's specs against the merge-base with main\n\n"
      "Exit codes: 0 all is well; 1 a case is wrong or crashed, or the gate blocks; 2 bad input, or a case in error;\n"
      "3 nothing ran.\n"
      "A spec runs code, as a Makefile does: run only specs that you trust.");
  Request request;
  ComparisonRequest comparing;
  NewRequest starting;
  RooflineRequest roofs;
  TuneRequest tuning;
  CLI::App* run = app.add_subcommand("run", "Verify and time kernels");
  CLI::App* check = app.add_subcommand("check", "Verify kernels without timing them");
  CLI::App* explain = app.add_subcommand("explain", "Verify and time kernels, and say why each is slow");
  CLI::App* tune = app.add_subcommand("tune", "Search a kernel's params for the fastest variant that is right");
  CLI::App* list = app.add_subcommand("list", "List the cases without running them");
  CLI::App* starter = app.add_subcommand("new", "Write a spec and a working starter kernel for a built-in op");
  CLI::App* devices = app.add_subcommand("devices", "List the devices, and say why a backend has none");
  CLI::App* roofline = app.add_subcommand("roofline", "Measure a device's ceilings, or look up a part's nominal ones");
  CLI::App* gate = app.add_subcommand("gate", "Compare the working tree with its merge-base, and fail on a regression");
  CLI::App* compare = app.add_subcommand("compare", "Compare two targets live, or two saved results");
  CLI::App* select = app.add_subcommand("select", "List the rows of a kernels.tsv that fit a host");
  CLI::App* report = app.add_subcommand("report", "Merge saved results, and show them or write them in any format");
  CLI::App* schema = app.add_subcommand("schema", "Print the JSON Schema of specs or of results");
  CLI::App* completion = app.add_subcommand("completion", "Print a shell's completion script");
  CLI::App* worker = app.add_subcommand("worker", "Run cases for another kgauge process")->group("");
  for (CLI::App* command : {run, check, explain, list}) {
    add_targets(*command, request);
    add_selection_options(*command, request);
    add_winners_option(*command, request);
  }
  for (CLI::App* command : {run, check, explain}) add_run_options(*command, request);
  for (CLI::App* command : {run, explain}) add_timing_options(*command, request);
  for (CLI::App* command : {run, check, explain, list}) add_script_options(*command, request, command == run);
  add_explain_options(*explain, request);
  for (CLI::App* command : {list, devices}) add_json_option(*command, request);
  Strings files;
  add_report_options(*report, request, files);
  std::string choice;
  for (const auto& [command, choices] : {std::pair{schema, "spec|results"}, {completion, "bash|zsh|fish"}})
    command->add_option("which", choice)
        ->required()
        ->type_name(choices)
        ->check(CLI::IsMember(split(choices, '|')).description(""));
  add_tune_options(*tune, request, tuning);
  add_new_options(*starter, starting);
  add_roofline_options(*roofline, request, roofs);
  add_gate_options(*gate, request, comparing);
  add_compare_options(*compare, request, comparing);
  add_select_options(*select, comparing);
  std::string worker_device;
  CLI::Option* builder = worker->add_flag("--builder");
  worker->add_option("device", worker_device)->excludes(builder);
  worker->add_flag("--sanitize", request.options.verify.sanitize);

  if (!words.empty() && words[0] == kCompleteCommand) return complete_command(app, {words.begin() + 1, words.end()});
  Strings commands;
  for (const CLI::App* command : app.get_subcommands([&](CLI::App* each) { return each != worker; }))
    commands.push_back(command->get_name());
  const bool asks_version = words == Strings{"--version"};
  if (catalogue != nullptr && !asks_version && (words.empty() || words[0].starts_with('-')))
    words.insert(words.begin(), "run");
  if (!words.empty() && !words[0].starts_with('-') && !contains(commands, words[0]) && words[0] != worker->get_name())
    fail({"kgauge"}, "unknown command '{}'; {}", words[0], suggest(words[0], commands));
  join_round(words, request);
  // As `kernels benchmark` has it.
  for (size_t i = 1; i < words.size() && words[0] == "run"; ++i) {
    if (words[i] != "--json" || (i + 1 < words.size() && !words[i + 1].starts_with("--"))) continue;
    words.erase(words.begin() + static_cast<ptrdiff_t>(i));
    request.bare_json = true;
  }
  try {
    std::reverse(words.begin(), words.end());
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadInput;
  }
  if (*builder) serve_as_builder();
  if (*worker) serve_as_worker(parse_device_name(worker_device), {request.options.verify.sanitize}, catalogue);
  if (*starter) return new_command(starting);
  if (*devices) return devices_command(request);
  if (*schema || *completion) {
    const std::string file = *schema ? "schemas/" + choice + ".schema.json" : "src/cli/data/completion." + choice;
    print_to(stdout, std::string(embedded_file(file).content));
    return 0;
  }
  if (app.get_subcommands().empty()) {
    fmt::print(stderr, "{}", app.help());
    return kBadInput;
  }
  std::signal(SIGPIPE, SIG_IGN);  // `kgauge run | head` must still write its JSON and clean up
  if (*report) return report_command(request, files);
  catch_interrupts();
  if (*roofline) return roofline_command(request, roofs);
  if (*gate) return gate_command(request, comparing);
  if (*compare) return compare_command(request, comparing);
  if (*select) return select_command(comparing);
  if (request.selection.targets.empty() && request.selection.hub.name.empty())
    request.selection.targets = {catalogue != nullptr ? display_path(own_executable()) : "."};
  if (*tune) return tune_command(request, tuning);
  request.options.timed = *run || *explain;
  request.options.explain = static_cast<bool>(*explain);
  return *list ? list_command(request) : run_command(request);
}

}  // namespace

int command_line(int argc, char** argv, const Catalogue* catalogue) {
  try {
    return run_command_line({argv + std::min(argc, 1), argv + argc}, catalogue);
  } catch (const Interrupted&) {
    return kSignalExitBase + interrupted();
  } catch (const std::exception& error) {
    std::fputs((printable(error.what()) + "\n").c_str(), stderr);
    return kBadInput;
  }
}

}  // namespace kgauge
