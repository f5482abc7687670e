// The worker process, in which all of the user's code and all drivers run.
#pragma once

#include "device/backend.h"
#include "run/protocol.h"

namespace kgauge {

// What a benchmark program or a script adds to its worker.
struct Catalogue {
  // A mistake is thrown as an Error.
  std::function<Described()> describe;
  // For the cases that have a Hosting.
  std::function<Result(const Case&, Device&, const RunOptions&, const OnPhase&)> run;
  // In place of the device that the worker was asked for. May be empty.
  std::function<Device&()> device;
};

// Opens the device and answers requests on the channel until the parent closes it.
[[noreturn]] void serve_as_worker(const DeviceName& name, const DeviceOptions& options,
                                  const Catalogue* catalogue = nullptr);

}  // namespace kgauge
