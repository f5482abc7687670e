#include "run/worker_process.h"

#include "base/cache.h"
#include "base/clock.h"
#include "run/interrupt.h"

namespace kgauge {

WorkerProcess::WorkerProcess(Command command, const Path& run_folder) : name_(display_path(command.arguments.at(0))) {
  append(command.variables,
         {"TMPDIR=" + temporary_.path().string(), fmt::format("{}={}", kRunFolderVariable, run_folder.string())});
  process_.emplace(command);
}

bool WorkerProcess::shake_hands(double timeout_s) {
  const std::optional<std::string> line = receive_line(timeout_s);
  if (!line || *line == kHandshake) return line.has_value();
  fail({name_}, "this holds {}, and cannot work for {}; rebuild or reinstall it",
       line->starts_with("kgauge ") ? *line : "an earlier kgauge", kHandshake);
}

std::optional<std::string> WorkerProcess::receive_line(double timeout_s) {
  constexpr double kLookS = 0.1;
  for (const double deadline_s = now_s() + timeout_s; interrupted() == 0;) {
    const bool has_gone = gone();  // what it said before it went is still to be read
    if (auto line = process_->channel().receive(has_gone ? 0 : std::min(kLookS, deadline_s - now_s()))) return line;
    if (has_gone || now_s() >= deadline_s) break;
  }
  return std::nullopt;
}

std::optional<Message> WorkerProcess::receive(double timeout_s) {
  const std::optional<std::string> line = receive_line(timeout_s);
  return line ? decode_message(*line) : std::nullopt;
}

int WorkerProcess::stop(double grace_s) {
  // Time for one that has closed its channel to be seen to exit, and for a sanitizer to finish its report.
  constexpr double kExitGraceS = 2;
  return process_->stop(std::max(grace_s, gone() ? kExitGraceS : 0));
}

}  // namespace kgauge
