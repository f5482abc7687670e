#include "run/builders.h"

#include <algorithm>

#include "base/cache.h"
#include "base/parallel.h"
#include "device/backend.h"
#include "run/interrupt.h"
#include "verify/verifier.h"

namespace kgauge {
namespace {

// Large templates take minutes to compile.
constexpr double kLongestBuildS = 900;
// Each builder whose compiler needs the device holds a context on it.
constexpr size_t kMostContexts = 4;

// glibc would hand NVRTC's heap back after each compile, and page faults are slow in a virtual machine.
Command builder_command(const std::string& program) {
  return {.arguments = {program, "worker", "--builder"},
          .variables = {"MALLOC_TOP_PAD_=33554432", "MALLOC_MMAP_THRESHOLD_=33554432"}};
}

void forget_values(Argument& argument) {
  argument.bits = 0;
  argument.label.clear();
  for (Argument& member : argument.members) forget_values(member);
}

// No compiler sees the geometry of a launch, or the values of its arguments.
std::string compiled_part(Code code) {
  if (code.python) return code.source;
  for (Launch& launch : code.launches) {
    launch.grid.assign(launch.grid.empty() ? 0 : 1, 1);
    launch.block.clear();
    launch.shared_bytes = 0;
    for (Argument& argument : launch.arguments) forget_values(argument);
  }
  return packed(code);
}

}  // namespace

bool all_done(const Builds& builds) {
  return std::all_of(builds.begin(), builds.end(), [](const auto& build) { return build->done.load(); });
}

std::string digest_of(const Builds& builds) {
  Strings parts;
  for (const auto& build : builds) parts.push_back(build->compiled.digest);
  return digest(parts);
}

Builders::~Builders() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  work_changed_.notify_all();
  for (Slot& slot : slots_) slot.thread.join();
}

Builds Builders::submit(const Case& c, const DeviceInfo& device, bool sanitize) {
  const Backend& backend = *parse_device_name(device.id).backend;
  const DeviceInfo host{.id = "cpu"};
  const std::scoped_lock lock(mutex_);
  Builds builds;
  const auto add_code = [&](const Code& code, const DeviceInfo& target, bool sanitized, bool opens_device) {
    builds.push_back(enqueue(digest({target.id, compiled_part(code)}), {target, sanitized, code}, opens_device));
  };
  for (const Code& code : c.implementation.codes) add_code(code, device, sanitize, backend.compile == nullptr);
  if (c.problem->reference.kind == Reference::Kind::Function || c.problem->reference.function.python)
    add_code(c.problem->reference.function, host, false, false);
  if (last_problem_.lock() != c.problem) last_routines_ = routines_for(*c.problem);
  last_problem_ = c.problem;
  const DeviceInfo& reference_device = backend.compile_routines != nullptr ? device : host;
  for (const std::string& source : last_routines_)
    builds.push_back(
        enqueue(digest({reference_device.id, source}), {.device = reference_device, .routines = source}, false));
  return builds;
}

std::shared_ptr<const Build> Builders::enqueue(const std::string& key, BuildRequest request, bool opens_device) {
  std::shared_ptr<Build>& build = builds_[key];
  if (build) return build;
  build = std::make_shared<Build>();
  build->request = std::move(request);
  build->opens_device = opens_device;
  queue_.push_back(build);
  const auto idle = std::count_if(slots_.begin(), slots_.end(), std::mem_fn(&Slot::idle));
  if (idle < std::ssize(queue_) && std::ssize(slots_) < usable_cores()) {
    Slot& slot = slots_.emplace_back();
    slot.number = slots_.size() - 1;
    slot.thread = std::thread(&Builders::serve, this, std::ref(slot));
  }
  work_changed_.notify_all();
  return build;
}

void Builders::serve(Slot& slot) {
  const auto next = [&] {
    return std::find_if(queue_.begin(), queue_.end(),
                        [&](const auto& build) { return !build->opens_device || slot.number < kMostContexts; });
  };
  for (std::unique_lock lock(mutex_);;) {
    work_changed_.wait(lock, [&] { return stopping_ || (suspensions_ == 0 && next() != queue_.end()); });
    if (stopping_) return;
    const std::shared_ptr<Build> build = *next();
    queue_.erase(next());
    slot.idle = false;
    std::optional<Compiled> compiled;
    try {
      const bool is_new = !slot.process;
      if (is_new) slot.process.emplace(builder_command(spawner_.program), spawner_.folder.path());
      lock.unlock();
      compiled = await(*slot.process, *build, is_new);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the case's worker builds it
    }
    if (!lock) lock.lock();
    if (!compiled) slot.process.reset();
    // Where nothing is known of a build, no later run may take it for its own.
    build->compiled = compiled.value_or(Compiled{spawner_.folder.path()});
    build->request = {};
    build->done = interrupted() == 0;
    slot.idle = true;
    build_ended_.notify_all();
  }
}

std::optional<Compiled> Builders::await(WorkerProcess& process, Build& build, bool is_new) {
  constexpr double kLookS = 0.02;
  bool greeted = !is_new;
  if (greeted) process.send(build.request);
  while (!stopping_ && interrupted() == 0 && build.running_s < kLongestBuildS) {
    const bool gone = process.gone();
    if (!greeted && (greeted = process.shake_hands(kLookS))) process.send(build.request);
    std::optional<Message> message = greeted ? process.receive(kLookS) : std::nullopt;
    if (message && std::holds_alternative<Compiled>(*message)) return std::get<Compiled>(std::move(*message));
    if (gone) break;
    if (suspensions_ == 0) build.running_s = build.running_s + kLookS;
  }
  return std::nullopt;
}

void Builders::wait_for(const Builds& builds) {
  std::unique_lock lock(mutex_);
  if (!all_done(builds)) build_ended_.wait_for(lock, std::chrono::milliseconds(50));
}

std::shared_ptr<void> Builders::suspend() {
  const auto change = [this](int step) {
    const std::scoped_lock lock(mutex_);
    suspensions_ += step;
    for (const Slot& slot : slots_) {
      if (slot.process) slot.process->suspend(suspensions_ > 0);
    }
    work_changed_.notify_all();
  };
  change(1);
  return {nullptr, [change](void*) { change(-1); }};
}

}  // namespace kgauge
