#include "run/job.h"

#include <algorithm>
#include <set>

#include "base/cache.h"
#include "run/fingerprint.h"
#include "run/interrupt.h"
#include "spec/python.h"

namespace kgauge {
namespace {

void tolerating_mistakes(const Selection& selection, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    if (!selection.on_mistake) throw;
    selection.on_mistake(error.what());
  }
}

std::vector<Spec> load_specs(const Strings& targets, const Selection& selection) {
  std::vector<Spec> specs;
  std::set<Path> files;
  for (const std::string& target : targets) {
    tolerating_mistakes(selection, [&] {
      for (Spec& spec : load_target(target)) {
        if (files.insert(spec.folder / Path(spec.root.where.file).filename()).second) specs.push_back(std::move(spec));
      }
    });
  }
  return specs;
}

// A problem's workloads are fixed points, so an axis that they have chooses among them. Returns whether any has it.
bool choose_workloads(std::vector<Spec>& workloads, const Item& option, const std::string& text, bool must_match) {
  bool chosen = false;
  const size_t dropped = std::erase_if(workloads, [&](const Spec& spec) {
    Spec asked = spec;
    if (!override_axis(asked, option)) return false;
    const bool wanted = contains(asked.axes.points(), spec.axes.points().at(0));
    chosen |= wanted;
    return !wanted;
  });
  if (dropped > 0 && !chosen && must_match)
    fail(option.where, "no workload has {}; choose from those that `kgauge list` shows, or add one to the file", text);
  return chosen || dropped > 0;
}

std::vector<DeviceName> chosen_devices(std::vector<DeviceName> names, const std::vector<Spec>& specs) {
  std::vector<const Backend*> used;
  for (const Spec& spec : specs) {
    for (const KernelSpec& kernel : spec.kernels) add_unique(used, kernel.backend);
  }
  const bool by_default = names.empty();
  for (const Backend& backend : backends()) {
    if (by_default) names.push_back({&backend});
  }
  std::erase_if(names, [&](const DeviceName& name) { return !contains(used, name.backend); });
  return names;
}

}  // namespace

Job::Job(const Spawner& spawner, Selection selection, const RunOptions& options)
    : spawner_(spawner),
      selection_(std::move(selection)),
      options_(options),
      device_list_(list_devices(selection_.devices)) {
  groups_ = load_groups();
  for (const std::string& text : selection_.axes) apply_axis(text);
  for (Spec& spec : groups_[0].specs) place_python_kernels(spec, device_list_.names());
  for (Group& group : groups_) {
    if (!group.supervisors.empty() || group.specs.empty()) continue;
    for (const DeviceName& name : chosen_devices(device_list_.names(), group.specs)) {
      RunOptions own = options;
      // AddressSanitizer sees only code that was compiled for it.
      if (group.specs[0].hosted && !name.backend->has_kernels) own.verify.sanitize = false;
      group.supervisors.push_back(&supervisors_.emplace_back(spawner_, group.host, name, own));
    }
  }
  if (!selection_.for_search) assign_cases();
}

void Job::apply_axis(const std::string& text) {
  const Item option = parse_axis_option(text);
  const bool must_match = !selection_.on_mistake && !selection_.in_round;
  Strings known;
  bool applied = false;
  std::vector<Spec*> specs;
  for (Group& group : groups_) {
    if (group.is_script) applied |= choose_workloads(group.specs, option, text, must_match);
    for (Spec& spec : group.specs) {
      for (const std::string& name : spec.axes.names()) add_unique(known, name);
      if (!group.is_script) specs.push_back(&spec);
    }
  }
  for (Spec* spec : specs) applied |= override_axis(*spec, option);
  if (applied) return;
  // Only as a last resort, since one spec's axis may share its name with another kernel's private value.
  for (Spec* spec : specs) applied |= override_derived(*spec, option);
  if (!applied && must_match)
    fail(option.where, "no spec here has an axis or a param '{}'; {}", option.key, suggest(option.key, known));
}

// The devices of a pool get the same cases at the same positions.
void Job::assign_cases() {
  Owners owners;
  CaseAssignment next;
  std::map<Strings, CaseAssignment> pools;  // where each starts
  for (const Group& group : groups_) {
    for (Supervisor* supervisor : group.supervisors) {
      const Backend* backend = supervisor->device().name.backend;
      next.supervisor = supervisor;
      next.pool = contains(device_list_.pooled, backend) ? pool_name(*backend) : "";
      next.in_turn = group.in_turn;
      ++next.pool_number;
      const auto [start, is_first] =
          pools.try_emplace({digest(group.host), group.is_script ? "script" : "",
                             next.pool.empty() ? std::to_string(next.pool_number) : next.pool},
                            next);
      CaseAssignment again = start->second;
      again.supervisor = supervisor;
      add_cases(group.specs, is_first ? next : again, owners);
    }
  }
}

Job::Group Job::program_group(const std::string& target) {
  Group group{program_command(target)};
  Supervisor lister(spawner_, group.host, {find_backend("cpu")}, {.timeout_s = options_.timeout_s});
  const std::string absence = lister.device().absence;
  throw_if_interrupted();
  if (!absence.empty()) fail({target}, "{}", absence);
  for (Item& root : lister.describe({target}).specs) group.specs.push_back(hosted_spec(std::move(root), target));
  if (group.specs.empty())
    fail({target}, "this program holds no benchmark; add a KGAUGE_BENCHMARK, in a file that is linked into it");
  return group;
}

Job::Group Job::script_group(const Strings& targets, const std::string& device) {
  RunOptions options = options_;
  options.verify.sanitize = false;
  Strings command = script_command(targets, selection_.hub, device);
  if (selection_.in_round) command.emplace_back("--no-reference");
  Supervisor& supervisor = supervisors_.emplace_back(spawner_, command, DeviceName{find_backend("cpu")}, options);
  const Location where{targets.empty() ? "--kernel" : targets[0]};
  const std::string absence = supervisor.device().absence;
  throw_if_interrupted();
  if (supervisor.was_lost()) fail(where, "{}", python_worker_advice());
  if (!absence.empty()) fail(where, "{}", supervisor.absence());
  Described described = supervisor.describe(where);
  Group group{.supervisors = {&supervisor}, .is_script = true, .in_turn = described.in_turn};
  for (Item& root : described.specs) {
    const std::string script = targets.empty() ? "" : root.where.file;
    for (Item& kernel : child_item(root, "kernel", Item::Kind::List, {}).items)
      kernel.items.push_back(scalar_item("backend", supervisor.device().name.backend->name, kernel.where));
    group.specs.push_back(hosted_spec(std::move(root), targets.size() == 1 ? targets[0] : script));
  }
  if (script_facts_.empty()) script_facts_ = std::move(described.facts);
  return group;
}

std::vector<Job::Group> Job::load_groups() {
  Strings plain;
  Strings programs;
  Strings scripts;
  for (const std::string& target : selection_.targets) {
    const bool ours = program_version(target) && !lower_case(target).ends_with(".toml");
    add_unique(is_script(target) ? scripts : ours ? programs : plain, target);
  }
  const bool scripted = !scripts.empty() || (selection_.targets.empty() && !selection_.hub.name.empty());
  if (!scripted && !selection_.hub.name.empty() && !selection_.on_mistake)
    fail({"--kernel"},
         "this is for problems and for scripts of Benchmark classes; name one of those, or choose kernels with "
         "--filter");
  std::vector<Group> groups{{{}, load_specs(plain, selection_)}};
  for (const std::string& target : programs) groups.push_back(program_group(target));
  for (const std::string& device : selection_.devices.empty() ? Strings{""} : device_list_.texts) {
    if (scripted) groups.push_back(script_group(scripts, device));
  }
  return groups;
}

void Job::add_cases(const std::vector<Spec>& specs, CaseAssignment& assignment, Owners& owners) {
  DeviceChoice device = assignment.supervisor->device();
  for (const DeviceInfo& other : devices()) device.beside_gpu |= other.is_gpu;
  for (const Spec& spec : specs) {
    Expansion expansion;
    tolerating_mistakes(selection_,
                        [&] { expansion = expand_spec(spec, device, selection_.filters, selection_.winners); });
    std::vector<Case>& cases = expansion.cases;
    append(exclusions_, expansion.exclusions);
    assignment.target = spec.target;
    assignment.spec_digest = cases.empty() ? "" : spec_digest(spec);
    for (Case& c : cases) {
      const auto [owner, added] = owners.try_emplace({c.id, c.device}, &spec);
      if (!added && selection_.on_mistake) continue;
      if (!added)
        fail(spec.root.where, "the case {} is also in {}; give one of the specs another `name`", c.id,
             owner->second->root.where.file);
      if (!c.refusal || c.refusal->cause != Cause::Excluded) ++assignment.counted;
      for (Code& code : c.implementation.codes) code.explained = options_.explain;
      cases_.push_back(std::move(c));
      assignments_.push_back(assignment);
      ++assignment.position;
    }
    if (static_cast<double>(assignment.counted) > kMostCases)
      fail(spec.root.where,
           "with this spec the run has more than {:.0f} cases; run fewer specs at once, or use --filter", kMostCases);
  }
}

std::vector<DeviceInfo> Job::devices() {
  std::vector<DeviceInfo> present;
  for (Supervisor& supervisor : supervisors_) {
    const DeviceChoice& device = supervisor.device();
    if (device.absence.empty()) add_unique_by(present, device.info, &DeviceInfo::id);
  }
  return present;
}

std::vector<Placement> Job::placements() const {
  std::vector<Placement> all;
  for (const Group& group : groups_) {
    for (size_t i = 0; i < group.specs.size() && !group.is_script; ++i) {
      const Backend* pooled = nullptr;
      for (Supervisor* supervisor : group.supervisors) {
        const Backend* backend = supervisor->device().name.backend;
        if (backend != pooled) all.push_back({&group.specs[i]});
        all.back().supervisors.push_back(supervisor);
        pooled = contains(device_list_.pooled, backend) ? backend : nullptr;
      }
    }
  }
  return all;
}

void Job::keep(const std::function<bool(const Case&, const CaseAssignment&)>& wanted) {
  std::vector<size_t> kept;
  for (size_t i = 0; i < cases_.size(); ++i) {
    if (wanted(cases_[i], assignments_[i])) kept.push_back(i);
  }
  std::stable_sort(kept.begin(), kept.end(),
                   [&](size_t a, size_t b) { return assignments_[a].position < assignments_[b].position; });
  std::vector<Case> cases;
  std::vector<CaseAssignment> assignments;
  for (const size_t i : kept) {
    cases.push_back(std::move(cases_[i]));
    assignments.push_back(std::move(assignments_[i]));
  }
  cases_ = std::move(cases);
  assignments_ = std::move(assignments);
}

void Job::stop_workers() {
  for (Supervisor& supervisor : supervisors_) supervisor.stop();
}

}  // namespace kgauge
