// Runs one device's tasks in a worker process, and starts another whenever a case could meet what an earlier one left.
#pragma once

#include "run/worker_process.h"
#include "spec/expand.h"

namespace kgauge {

constexpr const char* kUnsanitizedNote = "no sanitizer can see into this code, so the usual checks ran";

class Supervisor {
 public:
  // Starts the worker and does not wait for it. `host` starts a benchmark program or a script; without one, the worker
  // is kgauge's own.
  Supervisor(const Spawner& spawner, Strings host, const DeviceName& device, RunOptions options);

  // Waits for the worker to open the device.
  const DeviceChoice& device();
  // Why the worker has no device: in its own words, or else because it did not live to say.
  [[nodiscard]] const std::string& absence() const { return absence_; }
  [[nodiscard]] bool was_lost() const { return lost_; }
  // The benchmarks that the program itself holds. Fails at `where` if it cannot say.
  Described describe(const Location& where);
  [[nodiscard]] const Spawner& spawner() const { return spawner_; }
  [[nodiscard]] const RunOptions& options() const { return options_; }
  [[nodiscard]] bool sanitizes() const { return options_.verify.sanitize; }

  // Code on the host gets a new process wherever that costs little, and wherever its statics cannot be loaded afresh.
  // Elsewhere a worker goes on until it sees that a case has changed it.
  [[nodiscard]] bool needs_own_process(const Task& task) const;
  // It sets the task's options. Nothing if Ctrl-C came first.
  std::optional<Results> run(
      Task task, const OnPhase& on_phase = [](Phase) {});
  // In a worker that has run no kernel. Fails if the probes do, or if Ctrl-C comes first.
  Ceilings probe();
  // The next request goes to a fresh worker.
  void retire();
  void stop();

 private:
  void start();
  // Returns whether the device is open.
  bool open();
  std::optional<Results> ask(const Task& task, const OnPhase& on_phase);
  std::optional<Results> run_in_python(Task task, const OnPhase& on_phase);
  // Launches a case that has passed once more, in a worker of its own.
  void run_tool(const SanitizerTool& tool, Task task, Result& result) const;
  Failure loss_of(const Case& c, Phase phase, double limit_s);

  const Spawner& spawner_;
  Strings host_;
  DeviceName name_;
  RunOptions options_;
  std::optional<DeviceChoice> device_;
  std::unique_ptr<WorkerProcess> worker_;
  // It idles until its successor has opened the device, if the backend overlaps workers.
  std::unique_ptr<WorkerProcess> retired_;
  std::unique_ptr<Supervisor> python_;  // for the tasks that have code in Python
  std::optional<Opened> opened_;
  bool must_restart_ = false;
  std::string start_failure_, absence_;
  bool lost_ = false;
  int tasks_in_worker_ = 0;
};

}  // namespace kgauge
