#include "gate/python_rounds.h"

#include "base/clock.h"
#include "gate/json_access.h"
#include "run/hosts.h"
#include "run/interrupt.h"

namespace kgauge {

PythonRounds::PythonRounds(const Path& folder) : log_(folder / "script.log") { start(); }

void PythonRounds::start() {
  constexpr double kLongestStartS = 300;
  Command command{python_module_command("_rounds")};
  command.variables = {fmt::format("{}={}", kTempVariable, log_.parent_path().string())};
  interpreter_.emplace(command);
  if (!answer(kLongestStartS)) fail({}, "{}", python_worker_advice());
}

std::optional<std::string> PythonRounds::answer(double timeout_s) {
  constexpr double kLookS = 0.1;
  for (const double deadline_s = now_s() + timeout_s; now_s() < deadline_s && !interpreter_->channel().closed();) {
    throw_if_interrupted();
    if (std::optional<std::string> line = interpreter_->channel().receive(kLookS)) return line;
  }
  return std::nullopt;
}

Watched PythonRounds::run(const Command& command, double timeout_s) {
  if (!interpreter_) start();
  const Json request{{"script", command.arguments.at(0)},
                     {"folder", command.folder.string()},
                     {"variables", command.variables},
                     {"log", log_.string()}};
  interpreter_->channel().send(request.dump(-1, ' ', false, Json::error_handler_t::replace));
  Watched watched;
  if (const std::optional<std::string> line = answer(timeout_s)) {
    watched.wait_status = Json::parse(*line).at("ended");
  } else {
    watched.cut_short = !interpreter_->channel().closed();
    watched.wait_status = interpreter_->stop(0);
    interpreter_.reset();
  }
  watched.out = try_read_file(log_).value_or("");
  return watched;
}

}  // namespace kgauge
