#include "run/worker.h"

#include <sys/resource.h>
#include <unistd.h>
#include <algorithm>

#include <cstdio>

#include "base/cache.h"
#include "roofline/probes.h"
#include "run/protocol.h"

namespace kgauge {
namespace {

Probed probe(Device& device, const Backend& backend) {
  try {
    return {measure_ceilings(device, backend)};
  } catch (const Error& error) {
    return {.failure = error.what()};
  }
}

Described described_by(const Catalogue* catalogue) {
  try {
    return catalogue != nullptr ? catalogue->describe() : Described{};
  } catch (const Error& error) {
    return {.failure = error.what()};
  }
}

// The variables that host code may ask for: those whose names it holds.
Strings variables_named_in(const std::string& binary) {
  constexpr size_t kShortestName = 3;
  Strings found;
  for (const std::string& entry : has_text(binary, "getenv") ? environment_with({}) : Strings{}) {
    const std::string name = entry.substr(0, entry.find('='));
    if (name.size() >= kShortestName && name != "TMPDIR" && has_text(binary, name + '\0')) found.push_back(entry);
  }
  std::sort(found.begin(), found.end());
  return found;
}

Compiled compile_request(const BuildRequest& request) {
  const DeviceName name = parse_device_name(request.device.id);
  const Backend& backend = *name.backend;
  try {
    if (!request.code) {
      backend.compile_routines(request.routines, request.device);
      return {};
    }
    if (request.code->python) return {file_digest(request.code->source), {request.code->source}};
    const Artifact artifact = backend.compile != nullptr
                                  ? backend.compile(*request.code, request.device, {request.sanitize})
                                  : shared_device(name).compile(*request.code);
    return {digest({artifact.identity, artifact.libraries_digest, digest(variables_named_in(artifact.binary))}),
            artifact.inputs};
  } catch (const Error& error) {
    return {digest({error.what()})};
  }
}

class Parent {
 public:
  Parent() {
    die_with_parent();
    const rlimit no_core_files{0, 0};
    ::setrlimit(RLIMIT_CORE, &no_core_files);
    // Another kgauge that the user's code starts is a run of its own.
    run_folder();
    ::unsetenv(kRunFolderVariable);
    channel_.emplace(Child::kChannelDescriptor).send(kHandshake);
  }

  void send(const Message& message) {
    if (::getpid() != pid_) ::_exit(127);  // a process that the user's code forked does not speak for this one
    std::fflush(stdout);                   // what the kernel printed comes before anything that is said of it
    channel_->send(encode_message(message));
  }

  Message next() {
    while (!channel_->closed()) {
      const std::optional<std::string> line = channel_->receive(3600);
      if (std::optional<Message> request = line ? decode_message(*line) : std::nullopt) return std::move(*request);
    }
    ::_exit(0);  // drivers are slow to shut down, and the user's destructors may hang
  }

 private:
  std::optional<Channel> channel_;
  pid_t pid_ = ::getpid();
};

}  // namespace

void serve_as_worker(const DeviceName& name, const DeviceOptions& options, const Catalogue* catalogue) {
  Parent parent;
  watch_for_forks();
  std::unique_ptr<Device> opened;
  Device* device = nullptr;
  try {
    const bool chooses = catalogue != nullptr && catalogue->device;
    device = chooses ? &catalogue->device() : (opened = open_device(name, options)).get();
    parent.send(Opened{.info = device->info(), .restarts = catalogue != nullptr && catalogue->restarts});
  } catch (const Error& error) {
    parent.send(Opened{.absence = error.what()});
    ::_exit(0);
  }
  const OnPhase on_phase = [&](Phase phase) { parent.send(phase); };
  for (Executor executor;;) {
    const Message request = parent.next();
    if (const auto* task = std::get_if<Task>(&request)) {
      parent.send(task->cases.at(0).implementation.hosting || needs_python(*task)
                      ? catalogue->run(*task, *device, on_phase)
                      : executor.run(*task, std::vector(task->cases.size(), device), on_phase));
      continue;
    }
    switch (std::get<Order>(request)) {
      case Order::Probe: parent.send(probe(*device, *name.backend)); break;
      case Order::Describe: parent.send(described_by(catalogue)); break;
      case Order::Restart: ::_exit(kRestartCode);
      case Order::Quit: ::_exit(0);
    }
  }
}

void serve_as_builder() {
  // With a compiler on every core, the worker that feeds the device must still come first.
  constexpr int kNiceness = 10;
  ::setpriority(PRIO_PROCESS, 0, kNiceness);
  for (Parent parent;;) parent.send(compile_request(std::get<BuildRequest>(parent.next())));
}

}  // namespace kgauge
