// A worker or a builder, as the kgauge process sees it.
#pragma once

#include "base/process.h"
#include "run/protocol.h"

namespace kgauge {

// What all of one command's workers are started from.
struct Spawner {
  Path program;       // a kgauge binary
  TempFolder folder;  // that they share: see base/cache.h
};

class WorkerProcess {
 public:
  // Does not wait for it. Without a `run_folder` it shares nothing with the others.
  WorkerProcess(Command command, const Path& run_folder);

  // Waits for its first line. Fails if that is another release's, and returns false if none comes.
  bool shake_hands(double timeout_s);
  void send(const Message& message) { process_->channel().send(encode_message(message)); }
  // Nothing if the time ran out, the process has gone or Ctrl-C came.
  std::optional<Message> receive(double timeout_s);
  [[nodiscard]] bool gone() { return process_->channel().closed() || process_->has_exited(); }
  void suspend(bool suspended) const { process_->suspend(suspended); }
  // Returns its wait status. It has `grace_s` to exit by itself.
  int stop(double grace_s = 0);

 private:
  std::optional<std::string> receive_line(double timeout_s);

  TempFolder temporary_;  // its TMPDIR, so that a killed process leaves no file behind
  std::string name_;
  std::optional<Child> process_;
};

}  // namespace kgauge
