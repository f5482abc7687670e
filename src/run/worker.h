// The worker processes, in which all of the user's code, all compilers and all drivers run.
#pragma once

#include "device/backend.h"
#include "run/protocol.h"

namespace kgauge {

// A worker that `restarts` exits with this when it is to be replaced.
constexpr int kRestartCode = 75;

// What a benchmark program or a script adds to its worker.
struct Catalogue {
  // A mistake is thrown as an Error.
  std::function<Described()> describe;
  // For cases that have a Hosting, or code in Python. It gives them their callables, and runs them on an Executor.
  std::function<Results(const Task&, Device&, const OnPhase&)> run;
  // In place of the device that the worker was asked for. May be empty.
  std::function<Device&()> device;
  bool restarts = false;
};

// These answer requests on the channel until the parent closes it.
[[noreturn]] void serve_as_worker(const DeviceName& name, const DeviceOptions& options,
                                  const Catalogue* catalogue = nullptr);
[[noreturn]] void serve_as_builder();

}  // namespace kgauge
