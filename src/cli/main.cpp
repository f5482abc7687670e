// The command line: its flags and its help.
#include <CLI/CLI.hpp>
#include <csignal>

#include "cli/commands.h"
#include "report/columns.h"
#include "run/interrupt.h"
#include "run/worker.h"
#include "spec/suites.h"

namespace kgauge {
namespace {

constexpr int kBadInput = 2;

// CLI11's own ranges let NaN through, and print their limits in full.
CLI::Validator between(double least, double most) {
  return {[=](const std::string& text) -> std::string {
            char* end = nullptr;
            const double value = std::strtod(text.c_str(), &end);
            return !text.empty() && *end == '\0' && value >= least && value <= most
                       ? ""
                       : fmt::format("'{}' will not do; give a number from {} to {}", text, least, most);
          },
          ""};
}

void add_list(CLI::App& command, const char* name, Strings& values, const char* type, const char* help) {
  command.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
}

void add_json_option(CLI::App& command, Request& request) {
  command.add_option("--json", request.json_path, "Also write JSON to this file; - is standard output")
      ->type_name("FILE");
}

void add_selection_options(CLI::App& command, Request& request) {
  Selection& selection = request.selection;
  command
      .add_option(
          "targets", selection.targets,
          "Specs, folders of specs, or built-in suites (" + join(suite_names(), ", ") + "). Default: this folder")
      ->type_name("TARGET");
  add_list(command, "--device", selection.devices, "DEVICE",
           "cpu, cuda[:N], opencl[:N] or metal; repeatable. Default: the first of each backend");
  add_list(command, "--filter", selection.filters, "GLOB",
           "Only cases whose id, benchmark or kernel matches; repeatable");
  add_list(command, "--axis", selection.axes, "NAME=V,..", "Replace an axis's or a param's values; repeatable");
  command.add_option("--seed", request.options.verify.seed, "Seed of the fills")
      ->type_name("N")
      ->capture_default_str()
      ->check(between(0, 0x1p64));
  command.add_option("--timeout", request.options.timeout_s, "Time that a kernel may take in one case")
      ->type_name("SECONDS")
      ->capture_default_str()
      ->check(between(0.001, 1e6));
  add_json_option(command, request);
}

void add_verify_options(CLI::App& command, VerifyOptions& options) {
  command.add_option("--dump", options.dump_folder, "Save each case's tensors here as .npy")->type_name("DIR");
  command.add_flag("--sanitize", options.sanitize, "Run under compute-sanitizer or AddressSanitizer, and do not time");
}

void add_timing_options(CLI::App& command, Request& request) {
  MeasureOptions& options = request.options.measure;
  const auto count = [&](const char* name, std::optional<int64_t>& value, double least, const char* help) {
    return command
        .add_option_function<int64_t>(
            name, [&value](int64_t given) { value = given; }, help)
        ->type_name("N")
        ->check(between(least, 1e6))
        ->group("Timing");
  };
  command.add_option("--baseline", request.baseline, "Show each case's speed-up over this kernel")
      ->type_name("KERNEL")
      ->group("Timing");
  command
      .add_option_function<std::string>(
          "--cache", [&options](const std::string& mode) { options.cold = lower_case(mode) == "cold"; },
          "cold (the default) goes round copies of the tensors; warm reuses one")
      ->type_name("MODE")
      ->check(CLI::IsMember({"cold", "warm"}, CLI::ignore_case).description(""))
      ->group("Timing");
  CLI::Option* sustained =
      command
          .add_option("--sustained", options.sustained_s, "Run this long without a pause, and report the second half")
          ->type_name("SECONDS")
          ->check(between(0.001, 86400))
          ->group("Timing");
  command.add_option("--budget", options.budget_s, "Time after which sampling ends, narrow interval or not")
      ->type_name("SECONDS")
      ->capture_default_str()
      ->check(between(0.001, 86400))
      ->group("Timing");
  count("--warmup", options.warmup, 0, "Samples to discard first. Default: until the time is steady");
  count("--samples", options.samples, 1, "Samples to take. Default: until the median is known to 0.5%")
      ->excludes(sustained);
  count("--batch", options.batch, 1, "Launches in a sample. Default: enough to hide the timer's cost");
}

int run_command_line(int argc, char** argv) {
  CLI::App app("kgauge says whether a compute kernel is right, and how long it takes.", "kgauge");
  app.set_version_flag("--version", "kgauge " KGAUGE_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Examples:\n"
      "  kgauge run relu                          a built-in suite, on every backend that is here\n"
      "  kgauge run spec.toml --baseline cublas   your kernels beside a library\n"
      "  kgauge check spec.toml --axis n=1,33     verify other shapes\n\n"
      "Exit codes: 0 all is well; 1 a case is wrong or crashed; 2 bad input, or a case in error; 3 nothing ran.\n"
      "A spec runs code, as a Makefile does: run only specs that you trust.");
  Request request;
  CLI::App* run = app.add_subcommand("run", "Verify and time kernels");
  CLI::App* check = app.add_subcommand("check", "Verify kernels without timing them");
  CLI::App* list = app.add_subcommand("list", "List the cases without running them");
  CLI::App* devices = app.add_subcommand("devices", "List the devices, and say why a backend has none");
  CLI::App* worker = app.add_subcommand("worker", "Run cases for another kgauge process")->group("");
  for (CLI::App* command : {run, check, list}) add_selection_options(*command, request);
  for (CLI::App* command : {run, check}) add_verify_options(*command, request.options.verify);
  add_timing_options(*run, request);
  add_json_option(*devices, request);
  std::string worker_device;
  worker->add_option("device", worker_device)->required();
  worker->add_flag("--sanitize", request.options.verify.sanitize);

  const Strings commands{"run", "check", "list", "devices"};
  if (argc > 1 && argv[1][0] != '-' && !contains(commands, argv[1]) && argv[1] != worker->get_name())
    fail({"kgauge"}, "unknown command '{}'; {}", argv[1], suggest(argv[1], commands));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadInput;
  }
  if (*worker) serve_as_worker(parse_device_name(worker_device), {request.options.verify.sanitize});
  if (*devices) return devices_command(request);
  if (app.get_subcommands().empty()) {
    fmt::print(stderr, "{}", app.help());
    return kBadInput;
  }
  if (request.selection.targets.empty()) request.selection.targets = {"."};
  request.options.timed = static_cast<bool>(*run);
  catch_interrupts();
  std::signal(SIGPIPE, SIG_IGN);  // `kgauge run | head` must still write its JSON and clean up
  return *list ? list_command(request) : run_command(request);
}

}  // namespace
}  // namespace kgauge

int main(int argc, char** argv) {
  try {
    return kgauge::run_command_line(argc, argv);
  } catch (const std::exception& error) {
    std::fputs((kgauge::printable(error.what()) + "\n").c_str(), stderr);
    return kgauge::kBadInput;
  }
}
