#include "gate/gate.h"

#include <unistd.h>

#include <fstream>

#include "base/clock.h"
#include "gate/saved.h"
#include "gate/spec_rounds.h"
#include "spec/suites.h"

namespace kgauge {
namespace {

enum class TargetKind { Specs, Program, Saved };

TargetKind kind_of(const std::string& target) {
  if (!is_file(target) || lower_case(target).ends_with(".toml")) return TargetKind::Specs;
  // Some file systems mark every file as executable.
  std::string start(4, '\0');
  std::ifstream(target, std::ios::binary).read(start.data(), static_cast<std::streamsize>(start.size()));
  const bool runs = (start.starts_with("#!") || start == "\177ELF") && ::access(target.c_str(), X_OK) == 0;
  return runs ? TargetKind::Program : TargetKind::Saved;
}

void plan_scripts(const Scripts& scripts, const Both<Path>& folders, const Setting& setting, Plan& plan) {
  Both<Side> fates{{is_folder(folders.base) ? Side::State::Sound : Side::State::Absent}, {Side::State::Sound}};
  for (const bool is_head : {true, false}) {
    for (const std::string& line : scripts.build) {
      if (fates.of(is_head).sound())
        fates.of(is_head) = build_side(shell_command(line, folders.of(is_head)), line, setting);
    }
  }
  for (const std::string& line : scripts.run)
    plan.programs.push_back({line, "", {shell_command(line, folders.base), shell_command(line, folders.head)}, fates});
}

void plan_target(const std::string& target, const Revisions& revisions, Plan& plan) {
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

void plan_program(const std::string& target, Revisions& revisions, Plan& plan) {
  const Path file = revisions.relative(target);
  const Path folder = revisions.relative(".");
  if (!is_file(revisions.head_copy() / file))
    fail({target}, "git ignores this program, so the base has none; say how to make it: --build CMD --run {}",
         shell_quote(target));
  const auto in_tree = [&](const Path& tree) {
    return Command{{tree / file}, is_folder(tree / folder) ? tree / folder : tree};
  };
  Program& program = plan.programs.emplace_back(
      Program{target, file.filename(), {in_tree(revisions.base()), in_tree(revisions.head_copy())}});
  if (!is_file(revisions.base() / file)) program.fates.base = {};
}

Plan plan_gate(const GateRequest& request, Revisions& revisions, const Setting& setting) {
  Plan plan = request.manifest.file.empty() ? Plan{} : plan_manifest(request.manifest, revisions, setting);
  Strings targets = setting.selection.targets;
  if (targets.empty() && request.scripts.run.empty() && request.manifest.file.empty()) targets = {"."};
  for (const std::string& target : targets) {
    if (kind_of(target) == TargetKind::Program) {
      plan_program(target, revisions, plan);
    } else {
      plan_target(target, revisions, plan);
    }
  }
  if (request.scripts.run.empty()) return plan;
  for (const Strings& lines : {request.scripts.build, request.scripts.run}) {
    for (const std::string& line : lines) {
      if (has_text(line, revisions.root().string() + "/"))
        plan.warnings.push_back(fmt::format(
            "`{}` names a file in the working tree, which both sides then use; give a relative path", line));
    }
  }
  const Path folder = revisions.relative(".");
  std::filesystem::create_directories(revisions.head_copy() / folder);
  plan_scripts(request.scripts, {revisions.base() / folder, revisions.head_copy() / folder}, setting, plan);
  return plan;
}

void carry_out(Plan plan, SpecSides sides, const Setting& setting, Comparison& comparison) {
  comparison.warnings = std::move(plan.warnings);
  sides.targets = plan.specs;
  std::vector<Player> players{spec_player(match_specs(sides, setting, comparison), setting, !plan.programs.empty())};
  for (Program& program : plan.programs) players.push_back(program_player(std::move(program), setting, comparison));
  play_rounds(comparison, players, now_s);
  conclude(comparison);
}

}  // namespace

Comparison run_gate(const GateRequest& request, const Setting& setting) {
  Revisions revisions(request.base_ref);
  Comparison comparison{revisions.base_title(), "the working tree", setting.gate};
  try {
    carry_out(plan_gate(request, revisions, setting), {.tolerant = true}, setting, comparison);
  } catch (const Error& error) {
    throw Error({}, revisions.tidied(error.what()));
  }
  for (std::string& warning : comparison.warnings) warning = revisions.tidied(warning);
  for (Pair& pair : comparison.pairs) pair.reason = revisions.tidied(pair.reason);
  return comparison;
}

Comparison run_compare(const Both<std::string>& targets, const Scripts& scripts, const Setting& setting, bool force) {
  for (const std::string& target : {targets.base, targets.head}) {
    if (!scripts.run.empty() && !is_folder(target))
      fail({target}, "with --run, each side is a folder to run it in; name one");
    if (!is_file(target) && !is_folder(target)) load_target(target);  // a built-in suite, or a mistake
  }
  const TargetKind kind = kind_of(targets.head);
  if (kind != kind_of(targets.base))
    fail({targets.head},
         "this is not of a kind with {}; compare two specs or folders, two programs, or two saved files", targets.base);
  if (kind == TargetKind::Saved) return compare_saved(targets, setting, force);
  const Both<Path> paths{std::filesystem::absolute(targets.base), std::filesystem::absolute(targets.head)};
  Plan plan;
  if (!scripts.run.empty()) {
    plan_scripts(scripts, paths, setting, plan);
  } else if (kind == TargetKind::Program) {
    plan.programs.push_back({targets.head, paths.head.filename(), {{{paths.base}}, {{paths.head}}}});
  } else {
    plan.specs = {{targets.base}, {targets.head}};
  }
  Comparison comparison{targets.base, targets.head, setting.gate};
  carry_out(std::move(plan), {.one_benchmark = is_file(targets.base) && is_file(targets.head)}, setting, comparison);
  return comparison;
}

}  // namespace kgauge
