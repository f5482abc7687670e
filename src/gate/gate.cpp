#include "gate/gate.h"

#include <algorithm>

#include "base/clock.h"
#include "gate/python_rounds.h"
#include "gate/saved.h"
#include "gate/spec_rounds.h"
#include "gate/spec_sides.h"
#include "gate/verdicts.h"
#include "run/fingerprint.h"
#include "spec/suites.h"

namespace kgauge {
namespace {

enum class TargetKind { Specs, Program, Script, Calls, Saved };

// A script of `kgauge.bench` calls or a pytest file, where other scripts hold Benchmark classes or a problem.
bool holds_calls(const std::string& target) {
  if (!is_file(target) || !lower_case(target).ends_with(".py") || is_program(target)) return false;
  const std::string text = read_file(target);
  if (has_text(text, "kernels.benchmark") || has_text(text, "def get_init_inputs")) return false;
  return has_text(text, "kgauge") || !has_text(text, "Benchmark");
}

TargetKind kind_of(const std::string& target) {
  if (holds_calls(target)) return TargetKind::Calls;
  // Any other script that can be run is a program that prints its own measurements.
  if (is_script(target) &&
      (is_folder(target) || !is_program(target) || has_text(read_file(target), "kernels.benchmark")))
    return TargetKind::Script;
  if (!is_file(target) || lower_case(target).ends_with(".toml")) return TargetKind::Specs;
  return is_program(target) ? TargetKind::Program : TargetKind::Saved;
}

Strings script_run(const std::string& script, const HubKernel& kernel, const Setting& setting) {
  Strings words{setting.spawner.program, "run"};
  append(words, hub_flags(kernel));
  if (!script.empty()) words.push_back(script.starts_with('-') ? "./" + script : script);
  return words;
}

// What became of each side's build.
Both<Side> build_sides(const Scripts& scripts, const Both<Path>& folders, const Setting& setting) {
  Both<Side> fates{{is_folder(folders.base) ? Side::State::Sound : Side::State::Absent}, {Side::State::Sound}};
  for (const bool is_head : {true, false}) {
    for (const std::string& line : scripts.build) {
      if (fates.of(is_head).sound())
        fates.of(is_head) = build_side(shell_command(line, folders.of(is_head)), line, setting);
    }
  }
  return fates;
}

void plan_scripts(const Scripts& scripts, const Both<Path>& folders, const Both<Side>& fates, GatePlan& plan) {
  for (const std::string& line : scripts.run)
    plan.programs.push_back({line, "", {shell_command(line, folders.base), shell_command(line, folders.head)}, fates});
}

// A program runs all of its cases at once, so it goes whole to one shard.
void shard_programs(std::vector<Program>& programs, const Setting& setting) {
  Strings titles;
  for (const Program& program : programs) titles.push_back(program.title);
  const std::set<std::string> own = own_programs(titles, setting);
  std::erase_if(programs, [&](const Program& program) { return !own.contains(program.title); });
}

void plan_target(const std::string& target, const Revisions& revisions, GatePlan& plan) {
  const auto specs_at = [](const Path& path) {
    return is_folder(path) ? specs_under(path) : is_file(path) ? std::vector{path} : std::vector<Path>{};
  };
  const bool in_head = !specs_at(target).empty();
  const std::vector<Path> in_base = specs_at((revisions.base() / revisions.relative(target)).lexically_normal());
  plan.specs.base.insert(plan.specs.base.end(), in_base.begin(), in_base.end());
  if (!in_head && in_base.empty() && is_built_in(target)) plan.specs.base.push_back(target);
  // What only the base has is MISSING. What neither has is a mistake, which loading it reports.
  if (in_head || in_base.empty()) plan.specs.head.push_back(target);
}

Path folder_in(const Path& tree, const Revisions& revisions) {
  const Path folder = tree / revisions.relative(".");
  return is_folder(folder) ? folder : tree;
}

// `file` is run in each side's tree. A base that lacks it has nothing to run.
Program& plan_file(const std::string& target, const Path& file, Revisions& revisions, const Both<Side>& fates,
                   GatePlan& plan) {
  const auto in_tree = [&](const Path& tree) { return Command{{tree / file}, folder_in(tree, revisions)}; };
  Program& program = plan.programs.emplace_back(
      Program{target, "", {in_tree(revisions.base()), in_tree(revisions.head_copy())}, fates});
  if (fates.base.sound() && !is_file(revisions.base() / file)) program.fates.base = {};
  return program;
}

void plan_program(const std::string& target, Revisions& revisions, const Both<Side>& fates, GatePlan& plan) {
  const Path file = revisions.relative(target);
  if (fates.head.sound() && !is_file(revisions.head_copy() / file)) {
    fail(
        {target},
        "git ignores this program, and no --build makes it, so the sides have none; say how to make it: --build CMD {}",
        shell_quote(target));
  }
  plan_file(target, file, revisions, fates, plan).name = file.filename();
}

void plan_calls(const std::string& target, Revisions& revisions, const Both<Side>& fates, GatePlan& plan) {
  const Path file = revisions.relative(target);
  if (!is_file(revisions.head_copy() / file))
    fail({target}, "git ignores this script, so the sides have none; take it out of .gitignore");
  plan_file(target, file, revisions, fates, plan).is_python = true;
}

// Each side runs its own script on its own kernel. With no `target`, the scripts are the kernel's.
void plan_script(const std::string& target, Revisions& revisions, const Both<Side>& fates, const Setting& setting,
                 GatePlan& plan) {
  const HubKernel& kernel = setting.selection.hub;
  const bool local = is_file(kernel.name) || is_folder(kernel.name);
  if (!kernel.name.empty() && !local) {
    add_unique(
        plan.warnings,
        fmt::format("--kernel {} is not a path, so both sides get the same one unless it is a module in this folder",
                    kernel.name));
  }
  Program& program = plan.programs.emplace_back(Program{target.empty() ? kernel.name : target, "", {}, fates});
  for (const bool is_head : {false, true}) {
    const Path tree = is_head ? revisions.head_copy() : revisions.base();
    HubKernel own = kernel;
    if (local) own.name = tree / revisions.relative(kernel.name);
    const std::string script = target.empty() ? "" : (tree / revisions.relative(target)).string();
    program.commands.of(is_head) = {script_run(script, own, setting), folder_in(tree, revisions)};
    if (!is_head && fates.base.sound() && !script.empty() && !is_script(script)) program.fates.base = {};
  }
}

GatePlan plan_gate(const GateRequest& request, Revisions& revisions, const Setting& setting) {
  GatePlan plan = request.manifest.file.empty() ? GatePlan{} : plan_manifest(request.manifest, revisions, setting);
  std::vector<Program> rows = std::exchange(plan.programs, {});  // sharded already, before they were built
  const Scripts& scripts = request.scripts;
  Strings targets = setting.selection.targets;
  const bool only_kernel = targets.empty() && !setting.selection.hub.name.empty();
  if (targets.empty() && scripts.run.empty() && request.manifest.file.empty() && !only_kernel) targets = {"."};
  // A program may not be there until it is built.
  const auto kind_once_built = [&](const std::string& target) {
    const bool awaited = !scripts.build.empty() && !is_file(target) && !is_folder(target) && !is_built_in(target) &&
                         !lower_case(target).ends_with(".toml");
    return awaited ? TargetKind::Program : kind_of(target);
  };
  const bool runs = only_kernel || !scripts.run.empty() || std::any_of(targets.begin(), targets.end(), [&](auto& t) {
                      return kind_once_built(t) != TargetKind::Specs && kind_once_built(t) != TargetKind::Saved;
                    });
  if (!runs && !scripts.build.empty())
    fail({"--build"}, "nothing runs what this builds; name a program, or add --run CMD");
  Both<Path> folders;
  if (runs) {
    folders = {revisions.base() / revisions.relative("."), revisions.head_copy() / revisions.relative(".")};
    std::filesystem::create_directories(folders.head);
  }
  Both<Side> fates{{Side::State::Sound}, {Side::State::Sound}};
  if (!scripts.build.empty() || !scripts.run.empty()) fates = build_sides(scripts, folders, setting);
  if (only_kernel) plan_script("", revisions, fates, setting, plan);
  for (const std::string& target : targets) {
    const TargetKind kind = kind_once_built(target);
    if (kind == TargetKind::Program) {
      plan_program(target, revisions, fates, plan);
    } else if (kind == TargetKind::Script) {
      plan_script(target, revisions, fates, setting, plan);
    } else if (kind == TargetKind::Calls) {
      plan_calls(target, revisions, fates, plan);
    } else {
      plan_target(target, revisions, plan);
    }
  }
  for (const Strings& lines : {scripts.build, scripts.run}) {
    for (const std::string& line : lines) {
      if (has_text(line, revisions.root().string() + "/"))
        plan.warnings.push_back(fmt::format(
            "`{}` names a file in the working tree, which both sides then use; give a relative path", line));
    }
  }
  plan_scripts(scripts, folders, fates, plan);
  shard_programs(plan.programs, setting);
  plan.programs.insert(plan.programs.begin(), rows.begin(), rows.end());
  return plan;
}

// Returns the files that the base's specs read.
std::set<std::string> carry_out(GatePlan plan, SpecSides sides, const Setting& setting, Comparison& comparison) {
  comparison.warnings = std::move(plan.warnings);
  sides.targets = plan.specs;
  std::set<std::string> base_inputs = pair_specs(std::move(sides), setting, comparison);
  if (setting.sharder != nullptr) {
    setting.sharder->agree_on(options_digest(setting.run));
    comparison.shard = setting.sharder->shard();
  }
  std::vector<RoundSource> sources{spec_rounds(comparison, setting, !plan.programs.empty())};
  for (Program& program : plan.programs) sources.push_back(program_rounds(std::move(program), setting, comparison));
  run_rounds(comparison, sources, now_s);
  conclude(comparison);
  return base_inputs;
}

}  // namespace

Comparison run_gate(const GateRequest& request, const Setting& setting) {
  Revisions revisions(request.base_ref);
  Comparison comparison{revisions.base_title(), "the working tree", setting.gate};
  comparison.commits = revisions.commits();
  ::setenv(kTreesVariable,
           fmt::format("{}\n{}", revisions.root().string(), revisions.base().parent_path().string()).c_str(), 1);
  try {
    GatePlan plan = plan_gate(request, revisions, setting);
    const auto before_base = [&, head_targets = plan.specs.head](const std::set<std::string>& inputs,
                                                                 Strings& targets) {
      revisions.prepare_specs(inputs, head_targets, targets);
    };
    const std::set<std::string> inputs =
        carry_out(std::move(plan), {.tolerant = true, .before_base = before_base}, setting, comparison);
    append(comparison.warnings, revisions.warnings(inputs));
  } catch (const Error& error) {
    throw Error({}, revisions.tidied(error.what()));
  }
  for (std::string& warning : comparison.warnings) warning = revisions.tidied(warning);
  for (Pair& pair : comparison.pairs) {
    pair.reason = revisions.tidied(pair.reason);
    for (std::string& note : pair.notes) note = revisions.tidied(note);
  }
  return comparison;
}

Comparison run_compare(const Both<std::string>& targets, const Scripts& scripts, const Setting& setting, bool force) {
  if (scripts.run.empty() && !scripts.build.empty()) fail({"--build"}, "nothing runs what this builds; add --run CMD");
  for (const std::string& target : {targets.base, targets.head}) {
    if (!scripts.run.empty() && !is_folder(target))
      fail({target}, "with --run, each side is a folder to run it in; name one");
    if (!is_file(target) && !is_folder(target)) load_target(target);  // a built-in suite, or a mistake
  }
  const TargetKind kind = kind_of(targets.head);
  if (scripts.run.empty() && kind != kind_of(targets.base))
    fail({targets.head},
         "this is not of a kind with {}; compare two specs or folders, two programs, or two saved files", targets.base);
  if (kind == TargetKind::Saved && setting.sharder != nullptr)
    fail({"--shard"}, "saved files have no work to split; leave it out, and merge shards first with `kgauge report`");
  if (kind == TargetKind::Saved) return compare_saved(targets, setting, force);
  const Both<Path> paths{std::filesystem::absolute(targets.base), std::filesystem::absolute(targets.head)};
  GatePlan plan;
  if (!scripts.run.empty()) {
    plan_scripts(scripts, paths, build_sides(scripts, paths, setting), plan);
  } else if (kind == TargetKind::Script) {
    const HubKernel& kernel = setting.selection.hub;
    plan.programs.push_back(
        {targets.head, "", {{script_run(paths.base, kernel, setting)}, {script_run(paths.head, kernel, setting)}}});
  } else if (kind == TargetKind::Calls) {
    plan.programs.push_back({.title = targets.head, .commands = {{{paths.base}}, {{paths.head}}}, .is_python = true});
  } else if (kind == TargetKind::Program) {
    plan.programs.push_back({targets.head, paths.head.filename(), {{{paths.base}}, {{paths.head}}}});
  } else {
    plan.specs = {{targets.base}, {targets.head}};
  }
  shard_programs(plan.programs, setting);
  Comparison comparison{targets.base, targets.head, setting.gate};
  carry_out(std::move(plan), {.one_benchmark = is_file(targets.base) && is_file(targets.head)}, setting, comparison);
  return comparison;
}

}  // namespace kgauge
