#include "run/job.h"

#include <algorithm>
#include <map>

#include "run/ceilings.h"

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

std::vector<Spec> load_specs(const Selection& selection) {
  std::vector<Spec> specs;
  const auto file_of = [](const Spec& spec) { return spec.folder / Path(spec.root.where.file).filename(); };
  for (const std::string& target : selection.targets) {
    tolerating_mistakes(selection, [&] {
      for (Spec& spec : load_target(target)) {
        if (std::none_of(specs.begin(), specs.end(),
                         [&](const Spec& other) { return file_of(other) == file_of(spec); }))
          specs.push_back(std::move(spec));
      }
    });
  }
  for (const std::string& text : selection.axes) {
    const Item option = parse_axis_option(text);
    Strings known;
    bool applied = false;
    for (Spec& spec : specs) {
      applied |= override_axis(spec, option);
      for (const std::string& name : spec.axes.names()) add_unique(known, name);
    }
    if (!applied && !selection.on_mistake)
      fail(option.where, "no spec here has an axis or a param '{}'; {}", option.key, suggest(option.key, known));
  }
  return specs;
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
  const std::vector<Spec> specs = load_specs(selection_);
  for (const DeviceName& name : chosen_devices(selection_, specs)) supervisors_.emplace_back(program, name, options);
  for (Supervisor& supervisor : supervisors_) add_cases(specs, supervisor);
}

void Job::add_cases(const std::vector<Spec>& specs, Supervisor& supervisor) {
  DeviceChoice device = supervisor.device();
  for (const DeviceInfo& other : devices()) device.beside_gpu |= other.is_gpu;
  std::map<std::string, const Spec*> owners;
  for (const Spec& spec : specs) {
    std::vector<Case> cases;
    tolerating_mistakes(selection_, [&] { cases = expand_spec(spec, device, selection_.filters); });
    for (Case& c : cases) {
      const auto [owner, added] = owners.try_emplace(c.id, &spec);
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
    if (supervisor.device().absence.empty()) present.push_back(supervisor.device().info);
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
  for (Supervisor& supervisor : supervisors_) {
    const size_t first = results.size();
    size_t last = first;
    std::vector<Case> runnable;
    size_t builds = 0;
    for (; last < cases_.size() && cases_[last].device == supervisor.device().info.id; ++last) {
      if (!cases_[last].skip_reason.empty()) continue;
      runnable.push_back(cases_[last]);
      builds += cases_[last].codes.size() + 2;  // and the verifier's routines, and the reference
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
      if (options_.verify.sanitize && supervisor.device().name.backend->sanitizer == nullptr && c.skip_reason.empty())
        result->notes.emplace_back("this backend has no sanitizer, so the usual checks ran");
      results.push_back(std::move(*result));
    }
    // Last, so that the probes leave no heat and no spinning thread behind for a case.
    const auto on_probing = [&] { on_progress("probing", results.size(), cases_.size(), supervisor.device().info.id); };
    if (options_.roofline) {
      if (auto found = add_rooflines(supervisor, std::span(cases_).subspan(first), std::span(results).subspan(first),
                                     on_probing))
        ceilings_.push_back(std::move(*found));
    }
    if (results.size() < last) break;
    if (&supervisor != &supervisors_.back()) supervisor.stop();
  }
  return results;
}

}  // namespace kgauge
