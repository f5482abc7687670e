#include "gate/manifest_plan.h"

#include <algorithm>

#include "gate/manifest_check.h"

namespace kgauge {
namespace {

class ManifestPlanner {
 public:
  ManifestPlanner(const ManifestRequest& request, Revisions& revisions, const Setting& setting)
      : request_(request), setting_(setting), user_(read_manifest(request.file)) {
    const auto moved_to = [&](const Path& tree) {
      return Manifest{tree / revisions.relative(user_.file), (tree / revisions.relative(user_.root)).lexically_normal(),
                      user_.rows};
    };
    // Even a dry run of make may write, so programs are dealt with in a copy.
    const bool only_specs = std::all_of(user_.rows.begin(), user_.rows.end(), std::mem_fn(&ManifestRow::is_spec));
    manifests_ = {moved_to(revisions.base()), only_specs ? user_ : moved_to(revisions.head_copy())};
    plan_.warnings = check_manifest(manifests_.head);
    manifests_.base.rows.clear();
    try {
      if (!is_file(manifests_.base.file)) find_renamed(revisions);
      if (const auto text = try_read_file(manifests_.base.file))
        manifests_.base.rows = parse_manifest(*text, manifests_.base.file);
    } catch (const Error& error) {
      plan_.warnings.push_back(
          fmt::format("the base's manifest does not load, so a dropped row would go unseen: {}", error.what()));
    }
  }

  GatePlan run() {
    Strings paths;
    for (const bool is_head : {true, false}) {
      for (const ManifestRow& row : manifests_.of(is_head).rows) {
        if (why_skipped(row, request_.host).empty()) add_unique(paths, row.path);
      }
    }
    for (const ManifestRow& row : user_.rows) {
      if (!contains(paths, row.path))
        plan_.warnings.push_back(fmt::format("skipped {}: {}", row.path, why_skipped(row, request_.host)));
    }
    Strings programs = paths;
    std::erase_if(programs, [](const std::string& path) { return ManifestRow{.path = path}.is_spec(); });
    const std::set<std::string> own = own_programs(programs, setting_);
    for (const std::string& path : paths) {
      const Both<const ManifestRow*> rows{row_for(path, false), row_for(path, true)};
      // What head has newly listed may well exist in the base.
      const ManifestRow& base_row = rows.base != nullptr ? *rows.base : *rows.head;
      if (base_row.is_spec()) {
        add_spec(base_row, rows.head);
      } else if (own.contains(path)) {
        const auto namesakes =
            std::count_if(paths.begin(), paths.end(), [&](const Path& p) { return p.filename() == base_row.binary(); });
        add_program(namesakes > 1 ? path : base_row.binary(), base_row, rows.head);
      }
    }
    return std::move(plan_);
  }

 private:
  // A deleted file that has a row of head's manifest is taken to be the base's.
  void find_renamed(const Revisions& revisions) {
    for (const std::string& name : revisions.deleted_files()) {
      const Path file = revisions.base() / name;
      const std::string text = file.extension() == user_.file.extension() || file.extension() == ".tsv"
                                   ? try_read_file(file).value_or("")
                                   : "";
      if (std::none_of(user_.rows.begin(), user_.rows.end(),
                       [&](const ManifestRow& row) { return has_text(text, row.path); }))
        continue;
      manifests_.base.file = file;
      plan_.warnings.push_back(
          fmt::format("the base has no {}, so its {} stands for that", display_path(user_.file), name));
      return;
    }
    plan_.warnings.push_back(
        fmt::format("the base has no {}, so a dropped row would go unseen", display_path(user_.file)));
  }

  // One that fits this host, if there is a choice.
  [[nodiscard]] const ManifestRow* row_for(const std::string& path, bool is_head) const {
    const ManifestRow* found = nullptr;
    for (const ManifestRow& row : manifests_.of(is_head).rows) {
      if (row.path == path && (found == nullptr || !why_skipped(*found, request_.host).empty())) found = &row;
    }
    return found;
  }

  void add_spec(const ManifestRow& base_row, const ManifestRow* head_row) {
    if (const Path spec = manifests_.base.spec_of(base_row); is_file(spec)) plan_.specs.base.push_back(spec);
    if (head_row != nullptr && why_skipped(*head_row, request_.host).empty())
      plan_.specs.head.push_back(display_path(user_.spec_of(*head_row)));
  }

  void add_program(const std::string& name, const ManifestRow& base_row, const ManifestRow* head_row) {
    Program& program = plan_.programs.emplace_back(Program{name, name});
    if (head_row == nullptr) {
      program.fates.head = {Side::State::Skipped, "its row is no longer in the manifest"};
    } else if (const std::string why = why_skipped(*head_row, request_.host); !why.empty()) {
      program.fates.head = {Side::State::Skipped, why};
    } else {
      prepare(program, *head_row, true);
    }
    prepare(program, base_row, false);
  }

  void prepare(Program& program, const ManifestRow& row, bool is_head) {
    const Manifest& manifest = manifests_.of(is_head);
    Side& fate = program.fates.of(is_head);
    const Strings variables{fmt::format("SK_NUM_DEVICES={}", request_.host.devices)};
    if (!is_folder(manifest.folder_of(row))) {
      fate = {};
      return;
    }
    const Strings make{"make", "-C", "kernels/" + row.folder(), row.target};
    const auto [built, added] = builds_.of(is_head).try_emplace(make);
    if (added) built->second = build_side({make, manifest.root, variables}, join(make, " "), setting_);
    fate = built->second;
    if (fate.sound() && !is_file(manifest.binary_of(row))) {
      if (is_head)
        fail(row.where, "`{}` did not make build/{}; correct the row, or remove it", join(make, " "), row.binary());
      fate = {};
    }
    Command& command = program.commands.of(is_head) = {{manifest.binary_of(row)}, manifest.root, variables};
    if (row.tier != "multi")
      append(command.arguments, {std::to_string(request_.iterations), std::to_string(request_.warmup)});
  }

  const ManifestRequest& request_;
  const Setting& setting_;
  Manifest user_;
  Both<Manifest> manifests_;
  Both<std::map<Strings, Side>> builds_;
  GatePlan plan_;
};

}  // namespace

GatePlan plan_manifest(const ManifestRequest& request, Revisions& revisions, const Setting& setting) {
  return ManifestPlanner(request, revisions, setting).run();
}

}  // namespace kgauge
