#include "run/worker.h"

#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>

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

}  // namespace

void serve_as_worker(const DeviceName& name, const DeviceOptions& options, const Catalogue* catalogue) {
  die_with_parent();
  const rlimit no_core_files{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core_files);
  Channel channel(Child::kChannelDescriptor);
  const auto send = [&](const Message& message) {
    std::fflush(stdout);  // what the kernel printed comes before anything that is said of it
    channel.send(encode_message(message));
  };
  std::unique_ptr<Device> opened;
  Device* device = nullptr;
  try {
    const bool chooses = catalogue != nullptr && catalogue->device;
    device = chooses ? &catalogue->device() : (opened = open_device(name, options)).get();
    send(Opened{device->info()});
  } catch (const Error& error) {
    send(Opened{.absence = error.what()});
  }
  while (device != nullptr && !channel.closed()) {
    const std::optional<std::string> line = channel.receive(3600);
    const std::optional<Message> request = line ? decode_message(*line) : std::nullopt;
    if (!request) continue;
    if (const auto* build = std::get_if<BuildRequest>(&*request)) {
      build_cases(build->cases, *device, [&] { send(Phase::Build); });
      send(Built{});
    } else if (const auto* run = std::get_if<RunRequest>(&*request)) {
      send(run->c.hosting ? catalogue->run(run->c, *device, run->options, send)
                          : run_case(run->c, *device, run->options, send));
    } else if (const auto* heat = std::get_if<HeatRequest>(&*request)) {
      send(run_heat(heat->heat, *device, heat->options, send));
    } else if (std::holds_alternative<ProbeRequest>(*request)) {
      send(probe(*device, *name.backend));
    } else if (std::holds_alternative<DescribeRequest>(*request)) {
      send(described_by(catalogue));
    }
  }
  ::_exit(0);  // drivers are slow to shut down, and the user's destructors may hang
}

}  // namespace kgauge
