#include "cli/flags.h"

#include "report/formats.h"
#include "spec/suites.h"

namespace kgauge {
namespace {

// CLI11's own ranges let NaN through, and print their limits in full.
CLI::Validator between(double least, double most) {
  return {[=](const std::string& text) -> std::string {
            const std::optional<double> value = parse_real(text);
            return value && *value >= least && *value <= most
                       ? ""
                       : fmt::format("'{}' will not do; give a number from {} to {}", text, least, most);
          },
          ""};
}

// "cuda[:N], metal or cpu"
std::string devices_help() {
  Strings names;
  for (const Backend& backend : backends()) names.push_back(backend.name + (backend.numbered ? "[:N]" : ""));
  return join({names.begin(), names.end() - 1}, ", ") + " or " + names.back();
}

CLI::Option* add_list(CLI::App& command, const char* name, Strings& values, const char* type, const std::string& help) {
  return command.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
}

CLI::Option* add_destination(CLI::App& command, Request& request, const std::string& flag, const std::string& what) {
  const auto set = [&request, flag](const std::string& path) {
    if (!path.empty()) request.destinations[flag] = path;
  };
  return command.add_option_function<std::string>(flag, set, "Also write " + what + " to this file")->type_name("FILE");
}

void add_baseline_option(CLI::App& command, Request& request) {
  command.add_option("--baseline", request.baseline, "Show each case's speed-up over this kernel")->type_name("KERNEL");
}

void add_cache_option(CLI::App& command, MeasureOptions& options) {
  command
      .add_option_function<std::string>(
          "--cache", [&options](const std::string& mode) { options.cold = lower_case(mode) == "cold"; },
          "cold (the default) goes round copies of the tensors; warm reuses one")
      ->type_name("MODE")
      ->check(CLI::IsMember({"cold", "warm"}, CLI::ignore_case).description(""))
      ->group("Timing");
}

void add_roofline_flag(CLI::App& command, Request& request) {
  command
      .add_flag_callback(
          "--no-roofline", [&request] { request.options.roofline = false; },
          "Leave out the bounds, and so the probes of a first run")
      ->group("Timing");
}

double parse_threshold(const std::string& text) {
  const bool percent = text.ends_with('%');
  const double given = parse_real(std::string(trim(percent ? text.substr(0, text.size() - 1) : text))).value_or(-1);
  if (given < 0) fail({"--threshold"}, "'{}' will not do; give a percentage or a share, as in 2% or 0.02", text);
  // A bare 2 would mean 200%, and let nearly anything pass.
  if (!percent && given >= 1)
    fail({"--threshold"}, "'{0}' would be {1:g}%; write {0}% or {1:g}%, whichever is meant", text, 100 * given);
  return percent ? given / 100 : given;
}

void add_comparing_options(CLI::App& command, Request& request, ComparisonRequest& comparing) {
  GateOptions& options = comparing.options;
  add_selection_options(command, request);
  add_winners_option(command, request);
  add_format_options(command, request, false);
  add_script_options(command, request, false);
  command.get_option("--timeout")
      ->description("Time that a kernel may take in one case, or a program (300 by default) in one run")
      ->each([&comparing](const std::string& text) { comparing.timeout_s = parse_real(text); });
  add_cache_option(command, request.options.measure);
  command.add_option("--trials", options.most_rounds, "Rounds after which a case is decided, or NOISY")
      ->type_name("N")
      ->capture_default_str()
      ->check(between(1, 10'000))
      ->group("Timing");
  command.add_option("--budget", options.budget_s, "Time after which no further round starts, once five have run")
      ->type_name("SECONDS")
      ->capture_default_str()
      ->check(between(0, 1e6))
      ->group("Timing");
  command.add_flag("--always-measure", options.always_measure, "Time a case even if its compiled code is identical")
      ->group("Timing");

  command
      .add_option_function<std::string>(
          "--threshold", [&options](const std::string& text) { options.threshold = parse_threshold(text); },
          "The slowdown that blocks, as 2% or 0.02. Default: 2%")
      ->type_name("SHARE")
      ->group("Verdicts");
  command.add_option("--error-factor", options.error_factor, "Growth of the error that is NUMERICS")
      ->type_name("X")
      ->capture_default_str()
      ->check(between(1, 1e30))
      ->group("Verdicts");
  add_list(command, "--allow-missing", options.allow_missing, "GLOB", "Cases that may be MISSING; repeatable")
      ->group("Verdicts");
  add_list(command, "--allow-weakened", options.allow_weakened, "GLOB", "Cases that may be WEAKENED; repeatable")
      ->group("Verdicts");
  command.add_flag("--fail-on-new", options.fail_on_new, "Block on NEW too")->group("Verdicts");
  command.add_flag("--fail-on-noisy", options.fail_on_noisy, "Block on NOISY too")->group("Verdicts");
  command.add_flag("--fail-on-numerics", options.fail_on_numerics, "Block on NUMERICS too")->group("Verdicts");

  Scripts& scripts = comparing.gate.scripts;
  add_list(command, "--build", scripts.build, "CMD", "Shell command that is run once on each side first; repeatable")
      ->group("Programs");
  add_list(command, "--run", scripts.run, "CMD",
           "Shell command that prints SyclKittens' lines, or Google Benchmark's or nvbench's JSON; repeatable")
      ->group("Programs");
}

std::vector<CLI::Option*> add_host_options(CLI::App& command, ComparisonRequest& request) {
  return {command
              .add_option_function<int>(
                  "--devices", [&request](int count) { request.devices = count; },
                  "Devices that this host has. Default: SK_NUM_DEVICES, or its GPUs")
              ->type_name("N")
              ->check(between(0, 1e6)),
          add_list(command, "--tier", request.tiers, "TIER", "fast (the default), full or multi; repeatable")
              ->check(CLI::IsMember(tier_names()).description(""))};
}

}  // namespace

void add_json_option(CLI::App& command, Request& request) {
  add_destination(command, request, "--json", "JSON")
      ->description("Also write JSON to this file; - is standard output");
}

void add_format_options(CLI::App& command, Request& request, bool for_runs) {
  if (for_runs)
    command.add_flag("--verbose", request.verbose, "Give every case a row, skipped ones too, and more columns");
  for (const Format& format : formats()) {
    if (for_runs || format.holds != Format::Holds::Runs)
      add_destination(command, request, format.flag, format.what)->group("Output, where - is standard output");
  }
}

void add_report_options(CLI::App& command, Request& request, Strings& files) {
  command.add_option("files", files, "What run, check, gate or compare saved with --json; every shard of a suite")
      ->type_name("FILE")
      ->required();
  add_baseline_option(command, request);
  add_format_options(command, request, true);
}

void add_targets(CLI::App& command, Request& request) {
  command
      .add_option(
          "targets", request.selection.targets,
          "Specs, folders of specs, benchmark programs, Python scripts, problems, built-in ops, or built-in suites (" +
              join(suite_names(), ", ") + "). Default: this folder")
      ->type_name("TARGET");
}

void add_selection_options(CLI::App& command, Request& request) {
  Selection& selection = request.selection;
  add_list(command, "--device", selection.devices, "DEVICE",
           devices_help() +
               "; repeatable. cuda:all splits the cases over the GPUs. Default: the "
               "first of each backend");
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
  command
      .add_option_function<std::string>(
          "--shard", [&request](const std::string& text) { request.shard = parse_shard(text); },
          "Only part I of N, counted from 1. `kgauge report` merges the parts")
      ->type_name("I/N");
}

void add_run_options(CLI::App& command, Request& request) {
  VerifyOptions& options = request.options.verify;
  command.add_flag("--resume", request.resume, "Keep the cases that an interrupted run of this command finished");
  add_format_options(command, request, true);
  command.add_option("--dump", options.dump_folder, "Save each case's tensors here as .npy")->type_name("DIR");
  command.add_flag("--sanitize", options.sanitize, "Run under compute-sanitizer or AddressSanitizer, and do not time");
}

void add_timing_options(CLI::App& command, Request& request) {
  MeasureOptions& options = request.options.measure;
  add_baseline_option(command, request);
  command.get_option("--baseline")->group("Timing");
  add_cache_option(command, options);
  for (const api::TimeOption& option : api::kTimeOptions) {
    const std::string flag = std::string("--") + option.name;
    const auto set = [&options, &option](auto value) { set_option(options, option, static_cast<double>(value)); };
    CLI::Option* added = option.real != nullptr ? command.add_option_function<double>(flag, set, option.help)
                                                : command.add_option_function<int64_t>(flag, set, option.help);
    added->type_name(option.kind)->check(between(option.least, option.most))->group("Timing");
    if (option.real != nullptr && options.*option.real != 0)
      added->default_str(fmt::format("{}", options.*option.real));
  }
  command.get_option("--sustained")->excludes("--pause", "--samples");
  add_roofline_flag(command, request);
}

void add_script_options(CLI::App& command, Request& request, bool all) {
  const char* const group = "Problem sets, and scripts of Hugging Face Benchmark classes";
  HubKernel& hub = request.selection.hub;
  CLI::Option* kernel = command
                            .add_option("--kernel", hub.name,
                                        "A problem's solution, or a folder of them; or what self.kernel is: a "
                                        "repository, a folder, a .py file or a module")
                            ->type_name("KERNEL")
                            ->group(group);
  CLI::Option* branch =
      command.add_option("--branch", hub.branch, "The repository's branch")->type_name("NAME")->needs(kernel);
  branch->group(group);
  command.add_option("--version", hub.version, "The repository's version. Default: its newest")
      ->type_name("N")
      ->needs(kernel)
      ->excludes(branch)
      ->check(between(0, 1e9))
      ->group(group);
  if (!all) return;
  MeasureOptions& options = request.options.measure;
  command
      .add_option_function<int64_t>(
          "--iterations",
          [&options](int64_t count) {
            options.samples = count;
            options.batch = 1;
          },
          "The same as --samples N --batch 1")
      ->type_name("N")
      ->check(between(1, 1e6))
      ->excludes("--samples", "--batch", "--sustained")
      ->group(group);
  add_destination(command, request, "--output", "the JSON of `kernels benchmark` or KernelBench, or a trace,")
      ->group(group);
}

void add_explain_options(CLI::App& command, Request& request) {
  command.remove_option(command.get_option("--sanitize"));
  command.add_flag_callback(
      "--no-counters", [&request] { request.options.counters = false; },
      "Read no hardware counters and sample no GPU, as where the driver refuses that");
}

void add_winners_option(CLI::App& command, Request& request) {
  command
      .add_option_function<std::string>(
          "--winners", [&request](const std::string& file) { request.selection.winners = Winners(file); },
          "Of a tuned kernel, only the variants that `kgauge tune --export` wrote to this file")
      ->type_name("FILE");
}

void add_tune_options(CLI::App& command, Request& request, TuneRequest& tuning) {
  add_targets(command, request);
  add_selection_options(command, request);
  command.get_option("--seed")->description("Seed of the search and of the fills");
  command.get_option("--filter")->description("Only kernels whose name, benchmark or shape matches; repeatable");
  SearchLimits& limits = tuning.limits;
  const char* const group = "The search";
  command
      .add_option_function<double>(
          "--budget", [&limits](double seconds) { limits.budget_s = seconds; },
          "Time for all searches together. The finalists' checks come after it")
      ->type_name("SECONDS")
      ->check(between(0.001, 1e6))
      ->group(group);
  command
      .add_option_function<int64_t>(
          "--evaluations", [&limits](int64_t count) { limits.evaluations = count; },
          fmt::format("Variants to try for each kernel and shape. Default: {}, without --budget", kUsualEvaluations))
      ->type_name("N")
      ->check(between(1, kMostCases))
      ->group(group);
  command.add_flag("--resume", limits.resume, "Go on from the variants that the last search tried")->group(group);
  command.add_option("--replay", tuning.replay, "Search this cache file of Kernel Tuner, with no device")
      ->type_name("CACHE")
      ->excludes("targets", "--device", "--filter", "--axis", "--shard", "--budget", "--resume")
      ->group(group);
  add_list(command, "--export", tuning.exports, "FILE",
           "Write the winners as JSON, or as macros to NAME.h, or every variant to NAME_T4.json; repeatable")
      ->group(group);
  add_cache_option(command, request.options.measure);
  add_roofline_flag(command, request);
  add_format_options(command, request, true);
}

void add_new_options(CLI::App& command, NewRequest& request) {
  command.add_option("op", request.op, "One of: " + join(op_names(), ", "))->type_name("OP")->required();
  command.add_option("folder", request.folder, "Where to write. Default: this folder")->type_name("FOLDER");
  command.add_option("--device", request.device, devices_help() + ". Default: the first with a GPU here, or cpu")
      ->type_name("DEVICE");
}

void add_roofline_options(CLI::App& command, Request& request, RooflineRequest& roofline) {
  CLI::Option* device = add_list(command, "--device", request.selection.devices, "DEVICE",
                                 devices_help() + "; repeatable. Default: the first of each backend");
  CLI::Option* refresh =
      command.add_flag("--refresh", roofline.refresh, "Measure again, in place of the saved figures");
  CLI::Option* part =
      add_list(command, "--spec", roofline.parts, "PART", "Use a part's nominal figures, and no device; repeatable");
  part->excludes(device, refresh);
  command.add_flag("--list", roofline.list, "List the parts that --spec knows")->excludes(device, refresh, part);
  add_json_option(command, request);
  command.add_option("--bytes", roofline.bytes, "Bytes that the work moves, as in 1e9 or 128MB")
      ->type_name("AMOUNT")
      ->group("The bound for some work");
  command.add_option("--flops", roofline.flops, "FLOPs that it does, as in 2*4096^3 or 137G")
      ->type_name("AMOUNT")
      ->group("The bound for some work");
  command.add_option("--dtype", roofline.dtype, "Their format; the fastest unit for it is the roof")
      ->type_name("DTYPE")
      ->capture_default_str()
      ->group("The bound for some work");
  add_cache_option(command, request.options.measure);
  command.get_option("--cache")
      ->description("cold (the default), or warm for data that stays in the cache")
      ->group("The bound for some work");
}

void add_gate_options(CLI::App& command, Request& request, ComparisonRequest& comparing) {
  add_targets(command, request);
  command
      .add_option("--base", comparing.gate.base_ref,
                  "Compare with the merge-base of HEAD and this. Default: the default branch")
      ->type_name("REF");
  add_comparing_options(command, request, comparing);
  ManifestRequest& manifest = comparing.gate.manifest;
  CLI::Option* file = command.add_option("--manifest", manifest.file, "Gate the rows of this kernels.tsv")
                          ->type_name("FILE")
                          ->group("Manifests");
  std::vector<CLI::Option*> options = add_host_options(command, comparing);
  options.push_back(command.add_option("--iters", manifest.iterations, "A program's first argument"));
  options.push_back(command.add_option("--warmup", manifest.warmup, "Its second"));
  for (const char* name : {"--iters", "--warmup"})
    command.get_option(name)->type_name("N")->capture_default_str()->check(between(0, 1e9));
  for (CLI::Option* option : options) option->needs(file)->group("Manifests");
}

void add_compare_options(CLI::App& command, Request& request, ComparisonRequest& comparing) {
  command.add_option("base", comparing.targets.base, "A spec, a folder, a suite, a program, or saved results")
      ->type_name("TARGET")
      ->required();
  command.add_option("head", comparing.targets.head, "Another of the same kind")->type_name("TARGET")->required();
  command.add_flag("--force", comparing.force, "Compare saved files of different devices or methods");
  add_comparing_options(command, request, comparing);
}

void add_select_options(CLI::App& command, ComparisonRequest& request) {
  command.add_option("--manifest", request.gate.manifest.file, "Default: kernels.tsv, here or in benchmarks/suites")
      ->type_name("FILE");
  add_host_options(command, request);
  command.add_option("--what", request.what, "paths (the default), dirs, targets or table")
      ->type_name("KIND")
      ->check(CLI::IsMember({"paths", "dirs", "targets", "table"}).description(""));
  command.add_flag("--check", request.check, "First fail if any row, selected or not, names something missing");
  command.add_flag("--quiet", request.quiet, "Do not say why rows are skipped");
}

}  // namespace kgauge
