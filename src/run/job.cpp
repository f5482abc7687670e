#include "run/job.h"

#include <algorithm>
#include <set>

#include "base/cache.h"
#include "run/fingerprint.h"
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

Job::Job(const Path& program, Selection selection, const RunOptions& options)
    : selection_(std::move(selection)), options_(options), device_list_(list_devices(selection_.devices)) {
  std::vector<Group> groups = load_groups(program);
  std::vector<Spec*> specs;
  for (Group& group : groups) {
    for (Spec& spec : group.specs) specs.push_back(&spec);
  }
  override_axes(specs, selection_);
  for (Group& group : groups) {
    if (!group.supervisors.empty() || group.specs.empty()) continue;
    for (const DeviceName& name : chosen_devices(device_list_.names(), group.specs)) {
      RunOptions own = options;
      // AddressSanitizer sees only code that was compiled for it.
      if (group.specs[0].hosted && !name.backend->has_kernels) own.verify.sanitize = false;
      group.supervisors.push_back(&supervisors_.emplace_back(group.program, name, own));
    }
  }
  Owners owners;
  Post post;
  std::map<Strings, Post> firsts;  // of the teams
  for (const Group& group : groups) {
    for (Supervisor* supervisor : group.supervisors) {
      const DeviceName name = supervisor->device().name;
      post.supervisor = supervisor;
      post.pool = contains(device_list_.pooled, name.backend) ? pool_name(*name.backend) : "";
      ++post.team;
      const Strings team{digest(group.program), post.pool.empty() ? std::to_string(post.team) : post.pool};
      const auto [first, added] = firsts.try_emplace(team, post);
      Post again = first->second;
      again.supervisor = supervisor;
      add_cases(group.specs, added ? post : again, owners);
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
  for (const std::string& device : selection_.devices.empty() ? Strings{""} : device_list_.texts) {
    if (scripted) groups.push_back(script_group(scripts, device));
  }
  return groups;
}

void Job::add_cases(const std::vector<Spec>& specs, Post& post, Owners& owners) {
  DeviceChoice device = post.supervisor->device();
  for (const DeviceInfo& other : devices()) device.beside_gpu |= other.is_gpu;
  for (const Spec& spec : specs) {
    std::vector<Case> cases;
    tolerating_mistakes(selection_, [&] { cases = expand_spec(spec, device, selection_.filters); });
    post.target = spec.target;
    post.spec_digest = cases.empty() ? "" : spec_digest(spec);
    for (Case& c : cases) {
      const auto [owner, added] = owners.try_emplace({c.id, c.device}, &spec);
      if (!added && selection_.on_mistake) continue;
      if (!added)
        fail(spec.root.where, "the case {} is also in {}; give one of the specs another `name`", c.id,
             owner->second->root.where.file);
      cases_.push_back(std::move(c));
      posts_.push_back(post);
      ++post.position;
    }
    if (static_cast<double>(post.position) > kMostCases)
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

void Job::keep(const std::function<bool(const Case&, const Post&)>& wanted) {
  std::vector<size_t> kept;
  for (size_t i = 0; i < cases_.size(); ++i) {
    if (wanted(cases_[i], posts_[i])) kept.push_back(i);
  }
  std::stable_sort(kept.begin(), kept.end(),
                   [&](size_t a, size_t b) { return posts_[a].position < posts_[b].position; });
  std::vector<Case> cases;
  std::vector<Post> posts;
  for (const size_t i : kept) {
    cases.push_back(std::move(cases_[i]));
    posts.push_back(std::move(posts_[i]));
  }
  cases_ = std::move(cases);
  posts_ = std::move(posts);
}

void Job::stop_workers() {
  for (Supervisor& supervisor : supervisors_) supervisor.stop();
}

}  // namespace kgauge
