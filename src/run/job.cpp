#include "run/job.h"

#include <algorithm>

#include "run/ceilings.h"
#include "run/interrupt.h"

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
  const auto file_of = [](const Spec& spec) { return spec.folder / Path(spec.root.where.file).filename(); };
  for (const std::string& target : targets) {
    tolerating_mistakes(selection, [&] {
      for (Spec& spec : load_target(target)) {
        if (std::none_of(specs.begin(), specs.end(),
                         [&](const Spec& other) { return file_of(other) == file_of(spec); }))
          specs.push_back(std::move(spec));
      }
    });
  }
  return specs;
}

void override_axes(const std::vector<Spec*>& specs, const Selection& selection) {
  for (const std::string& text : selection.axes) {
    const Item option = parse_axis_option(text);
    Strings known;
    bool applied = false;
    for (Spec* spec : specs) {
      applied |= override_axis(*spec, option);
      for (const std::string& name : spec->axes.names()) add_unique(known, name);
    }
    if (!applied && !selection.on_mistake && !selection.in_round)
      fail(option.where, "no spec here has an axis or a param '{}'; {}", option.key, suggest(option.key, known));
  }
}

std::vector<DeviceName> chosen_devices(const Selection& selection, const std::vector<Spec>& specs) {
  std::vector<const Backend*> used;
  for (const Spec& spec : specs) {
    for (const KernelSpec& kernel : spec.kernels) add_unique(used, kernel.backend);
  }
  std::vector<DeviceName> names;
  for (const std::string& text : selection.devices)
    add_unique(names, blame({"--device"}, [&] { return parse_device_name(text); }));
  for (const Backend& backend : backends()) {
    if (selection.devices.empty()) names.push_back({&backend});
  }
  std::erase_if(names, [&](const DeviceName& name) { return !contains(used, name.backend); });
  return names;
}

}  // namespace

Job::Job(const Path& program, Selection selection, const RunOptions& options)
    : selection_(std::move(selection)), options_(options) {
  std::vector<Group> groups = load_groups(program);
  std::vector<Spec*> specs;
  for (Group& group : groups) {
    for (Spec& spec : group.specs) specs.push_back(&spec);
  }
  override_axes(specs, selection_);
  for (Group& group : groups) {
    if (!group.supervisors.empty() || group.specs.empty()) continue;
    for (const DeviceName& name : chosen_devices(selection_, group.specs)) {
      RunOptions own = options;
      // AddressSanitizer sees only code that was compiled for it.
      if (group.specs[0].hosted && !name.backend->has_kernels) own.verify.sanitize = false;
      group.supervisors.push_back(&supervisors_.emplace_back(group.program, name, own));
    }
  }
  std::map<Strings, const Spec*> owners;
  for (const Group& group : groups) {
    for (Supervisor* supervisor : group.supervisors) {
      add_cases(group.specs, *supervisor, owners);
      shares_.emplace_back(supervisor, cases_.size());
    }
  }
}

Job::Group Job::program_group(const std::string& target) {
  Group group{program_command(target)};
  Supervisor lister(group.program, {find_backend("cpu")}, {});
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
  Supervisor& supervisor = supervisors_.emplace_back(command, DeviceName{find_backend("cpu")}, options);
  const Location where{targets.empty() ? "--kernel" : targets[0]};
  const std::string absence = supervisor.device().absence;
  throw_if_interrupted();
  if (has_text(absence, kLostWorker))
    fail(where, "{} could not start kgauge's worker; pip install kgauge there, or set KGAUGE_PYTHON", command[0]);
  if (!absence.empty()) fail(where, "{}", absence.substr(absence.find(": ") + 2));
  Described described = supervisor.describe(where);
  Group group{.supervisors = {&supervisor}};
  for (Item& root : described.specs) {
    const std::string script = targets.empty() ? "" : root.where.file;
    for (Item& kernel : child_item(root, "kernel", Item::Kind::List, {}).items)
      kernel.items.push_back(scalar_item("backend", supervisor.device().name.backend->name, kernel.where));
    group.specs.push_back(hosted_spec(std::move(root), targets.size() == 1 ? targets[0] : script));
  }
  if (script_facts_.empty()) script_facts_ = std::move(described.facts);
  return group;
}

std::vector<Job::Group> Job::load_groups(const Path& program) {
  Strings plain;
  Strings programs;
  Strings scripts;
  for (const std::string& target : selection_.targets) {
    const bool ours = program_version(target) && !lower_case(target).ends_with(".toml");
    add_unique(is_script(target) ? scripts : ours ? programs : plain, target);
  }
  const bool scripted = !scripts.empty() || (selection_.targets.empty() && !selection_.hub.name.empty());
  if (!scripted && !selection_.hub.name.empty() && !selection_.on_mistake)
    fail({"--kernel"}, "this is for scripts of Benchmark classes; name a .py file, or choose kernels with --filter");
  std::vector<Group> groups{{{program}, load_specs(plain, selection_)}};
  for (const std::string& target : programs) groups.push_back(program_group(target));
  for (const std::string& device : selection_.devices.empty() ? Strings{""} : selection_.devices) {
    if (scripted) groups.push_back(script_group(scripts, device));
  }
  return groups;
}

void Job::add_cases(const std::vector<Spec>& specs, Supervisor& supervisor, std::map<Strings, const Spec*>& owners) {
  DeviceChoice device = supervisor.device();
  for (const DeviceInfo& other : devices()) device.beside_gpu |= other.is_gpu;
  for (const Spec& spec : specs) {
    std::vector<Case> cases;
    tolerating_mistakes(selection_, [&] { cases = expand_spec(spec, device, selection_.filters); });
    for (Case& c : cases) {
      const auto [owner, added] = owners.try_emplace({c.id, c.device}, &spec);
      if (!added && selection_.on_mistake) continue;
      if (!added)
        fail(spec.root.where, "the case {} is also in {}; give one of the specs another `name`", c.id,
             owner->second->root.where.file);
      cases_.push_back(std::move(c));
      targets_.push_back(spec.target);
    }
    if (static_cast<double>(cases_.size()) > kMostCases)
      fail(spec.root.where,
           "with this spec the run has more than {:.0f} cases; run fewer specs at once, or use --filter", kMostCases);
  }
}

std::vector<DeviceInfo> Job::devices() {
  std::vector<DeviceInfo> present;
  for (Supervisor& supervisor : supervisors_) {
    const DeviceChoice& device = supervisor.device();
    const auto same = [&](const DeviceInfo& other) { return other.id == device.info.id; };
    if (device.absence.empty() && std::none_of(present.begin(), present.end(), same)) present.push_back(device.info);
  }
  return present;
}

std::string Job::repeat_command(size_t index) const {
  const Case& c = cases_[index];
  const std::string& target = targets_[index];
  Strings words{"kgauge",
                options_.timed && c.timed ? "run" : "check",
                target.starts_with('-') ? "./" + target : target,
                "--device",
                c.device,
                "--filter",
                c.id,
                "--seed",
                std::to_string(options_.verify.seed)};
  if (c.hosting && is_program(target) && !is_script(target)) {
    words[2] = has_text(target, "/") ? target : "./" + target;
    words[0] = words[2];
  }
  if (target.empty() || words[0] != "kgauge") words.erase(words.begin() + 2);
  if (c.hosting && words[0] == "kgauge") append(words, hub_flags(selection_.hub));
  for (const std::string& axis : selection_.axes) {
    const std::string name(trim(split(split(axis, '=')[0], ',')[0]));
    if (find_value(c.axes, name) != nullptr || find_value(c.variant, name) != nullptr) append(words, {"--axis", axis});
  }
  // On its own, a CPU would get the spec's [no_gpu] sizes.
  for (const auto& [name, value] : c.offload != Offload::No && c.timed ? c.axes : Scope{})
    append(words, {"--axis", name + "=" + format_value(value)});
  if (options_.timed && c.timed && !options_.measure.cold) append(words, {"--cache", "warm"});
  if (options_.timeout_s != RunOptions{}.timeout_s) append(words, {"--timeout", fmt::format("{}", options_.timeout_s)});
  if (options_.verify.sanitize) words.emplace_back("--sanitize");
  std::transform(words.begin(), words.end(), words.begin(), shell_quote);
  return join(words, " ");
}

std::vector<Result> Job::run(const OnProgress& on_progress) {
  std::vector<Result> results;
  // One device at a time, and all of its compiling first, so that nothing of ours competes with a timed kernel.
  for (const auto& share : shares_) {
    Supervisor& supervisor = *share.first;
    const size_t first = results.size();
    const size_t last = share.second;
    std::vector<Case> runnable;
    size_t builds = 0;
    for (size_t i = first; i < last; ++i) {
      if (!cases_[i].skip_reason.empty()) continue;
      runnable.push_back(cases_[i]);
      builds += cases_[i].codes.size() + 2;  // and the verifier's routines, and the reference
    }
    size_t built = 0;
    if (!runnable.empty())
      supervisor.build(std::move(runnable),
                       [&] { on_progress("compiling", ++built, builds, supervisor.device().info.id); });
    for (size_t i = first; i < last; ++i) {
      const Case& c = cases_[i];
      on_progress(options_.timed ? "running" : "checking", i, cases_.size(), c.id);
      std::optional<Result> result =
          c.skip_reason.empty() ? supervisor.run(c) : result_for(c, Status::Skipped, c.skip_reason);
      if (!result) break;
      if (result->status == Status::Wrong || result->status == Status::Crashed) result->repeat = repeat_command(i);
      if (options_.verify.sanitize && !supervisor.sanitizes() && c.skip_reason.empty()) {
        result->notes.emplace_back(c.hosting ? "no sanitizer can see into this code, so the usual checks ran"
                                             : "this backend has no sanitizer, so the usual checks ran");
      }
      results.push_back(std::move(*result));
    }
    // Last, so that the probes leave no heat and no spinning thread behind for a case.
    Prober prober = prober_in_worker(supervisor);
    prober.probe = [&] {
      on_progress("probing", results.size(), cases_.size(), prober.info.id);
      return supervisor.probe();
    };
    if (options_.roofline) {
      const auto same = [&](const Ceilings& other) { return other.device == prober.info.id; };
      auto found = add_rooflines(prober, std::span(cases_).subspan(first), std::span(results).subspan(first));
      if (found && std::none_of(ceilings_.begin(), ceilings_.end(), same)) ceilings_.push_back(std::move(*found));
    }
    if (results.size() < last) break;
    if (&share != &shares_.back()) supervisor.stop();
  }
  return results;
}

}  // namespace kgauge
