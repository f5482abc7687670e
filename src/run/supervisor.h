// Runs one device's cases in a worker process, and starts another whenever a case has cost it that one.
#pragma once

#include "run/protocol.h"
#include "spec/expand.h"

namespace kgauge {

// A kernel that crashed or wrote out of bounds may have. A merely inaccurate one has not.
bool may_have_damaged_worker(Status status, const std::string& reason);

// How the reason for a device's absence starts, if the worker did not live to give one.
constexpr const char* kLostWorker = "the worker";

class Supervisor {
 public:
  // Starts the worker and does not wait for it. `program` starts a kgauge binary, a benchmark program or a script.
  Supervisor(Strings program, const DeviceName& device, RunOptions options);

  // Waits for the worker to open the device.
  const DeviceChoice& device();
  // The benchmarks that the program itself holds. Fails at `where` if it cannot say.
  Described describe(const Location& where);
  [[nodiscard]] bool sanitizes() const { return options_.verify.sanitize; }
  // Whatever goes wrong here is met again, and reported, by the case that it belongs to.
  void build(std::vector<Case> cases, const std::function<void()>& on_progress);
  // Nothing if Ctrl-C came first.
  std::optional<Result> run(const Case& c);
  std::optional<HeatResult> run(const Heat& heat);
  // In a worker that has run no kernel. Fails if the probes do, or if Ctrl-C comes first.
  Ceilings probe();
  // The next request goes to a fresh worker.
  void retire();
  void stop();

 private:
  struct Worker {
    TempFolder temporary;  // its TMPDIR, so that a killed worker leaves no file behind
    std::optional<Child> process;
  };

  void start();
  Opened await_opening();
  // Nothing if the time ran out, the worker has gone or Ctrl-C came.
  std::optional<Message> receive(double timeout_s);
  [[nodiscard]] bool worker_gone();
  // The worker's answer, or a Result for `c` if the worker was lost. Nothing if Ctrl-C came first.
  std::optional<Message> ask(const Message& request, const Case& c, double timeout_s);
  void retire_worker_after(Status status, const std::string& reason);
  Result lost_case(const Case& c, Phase phase, double limit_s);

  Strings program_;
  DeviceName name_;
  RunOptions options_;
  std::optional<DeviceChoice> device_;
  std::unique_ptr<Worker> worker_;
  // It idles until its successor has opened the device, if the backend overlaps workers.
  std::unique_ptr<Worker> retired_;
  std::string start_failure_;
  bool opened_ = false;
  int cases_in_worker_ = 0;
};

}  // namespace kgauge
