// The command line: its commands and its help.
#include <csignal>

#include "cli/flags.h"
#include "cli/output.h"
#include "report/columns.h"
#include "run/interrupt.h"
#include "run/worker.h"

namespace kgauge {
namespace {

int run_command_line(int argc, char** argv) {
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
      "  kgauge check spec.toml --axis n=1,33     verify other shapes\n"
      "  kgauge gate --base main                  this folder's specs against the merge-base with main\n\n"
      "Exit codes: 0 all is well; 1 a case is wrong or crashed, or the gate blocks; 2 bad input, or a case in error;\n"
      "3 nothing ran.\n"
      "A spec runs code, as a Makefile does: run only specs that you trust.");
  Request request;
  ComparisonRequest comparing;
  NewRequest starting;
  RooflineRequest roofs;
  CLI::App* run = app.add_subcommand("run", "Verify and time kernels");
  CLI::App* check = app.add_subcommand("check", "Verify kernels without timing them");
  CLI::App* list = app.add_subcommand("list", "List the cases without running them");
  CLI::App* starter = app.add_subcommand("new", "Write a spec and a working starter kernel for a built-in op");
  CLI::App* devices = app.add_subcommand("devices", "List the devices, and say why a backend has none");
  CLI::App* roofline = app.add_subcommand("roofline", "Measure a device's ceilings, or look up a part's nominal ones");
  CLI::App* gate = app.add_subcommand("gate", "Compare the working tree with its merge-base, and fail on a regression");
  CLI::App* compare = app.add_subcommand("compare", "Compare two targets live, or two saved results");
  CLI::App* select = app.add_subcommand("select", "List the rows of a kernels.tsv that fit a host");
  CLI::App* worker = app.add_subcommand("worker", "Run cases for another kgauge process")->group("");
  for (CLI::App* command : {run, check, list}) {
    add_targets(*command, request);
    add_selection_options(*command, request);
  }
  for (CLI::App* command : {run, check}) add_verify_options(*command, request.options.verify);
  add_timing_options(*run, request);
  add_json_option(*devices, request);
  add_new_options(*starter, starting);
  add_roofline_options(*roofline, request, roofs);
  add_gate_options(*gate, request, comparing);
  add_compare_options(*compare, request, comparing);
  add_select_options(*select, comparing);
  std::string worker_device;
  worker->add_option("device", worker_device)->required();
  worker->add_flag("--sanitize", request.options.verify.sanitize);

  const Strings commands{"run", "check", "list", "new", "devices", "roofline", "gate", "compare", "select"};
  if (argc > 1 && argv[1][0] != '-' && !contains(commands, argv[1]) && argv[1] != worker->get_name())
    fail({"kgauge"}, "unknown command '{}'; {}", argv[1], suggest(argv[1], commands));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadInput;
  }
  if (*worker) serve_as_worker(parse_device_name(worker_device), {request.options.verify.sanitize});
  if (*starter) return new_command(starting);
  if (*devices) return devices_command(request);
  if (app.get_subcommands().empty()) {
    fmt::print(stderr, "{}", app.help());
    return kBadInput;
  }
  catch_interrupts();
  std::signal(SIGPIPE, SIG_IGN);  // `kgauge run | head` must still write its JSON and clean up
  if (*roofline) return roofline_command(request, roofs);
  if (*gate) return gate_command(request, comparing);
  if (*compare) return compare_command(request, comparing);
  if (*select) return select_command(comparing);
  if (request.selection.targets.empty()) request.selection.targets = {"."};
  request.options.timed = static_cast<bool>(*run);
  return *list ? list_command(request) : run_command(request);
}

}  // namespace
}  // namespace kgauge

int main(int argc, char** argv) {
  try {
    return kgauge::run_command_line(argc, argv);
  } catch (const kgauge::Interrupted&) {
    return kgauge::kSignalExitBase + kgauge::interrupted();
  } catch (const std::exception& error) {
    std::fputs((kgauge::printable(error.what()) + "\n").c_str(), stderr);
    return kgauge::kBadInput;
  }
}
