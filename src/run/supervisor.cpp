#include "run/supervisor.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/clock.h"
#include "run/hosts.h"
#include "run/interrupt.h"

namespace kgauge {
namespace {

// A driver's start, one compile or one reference. Large templates take minutes to compile.
constexpr double kPatienceS = 900;
// A program's static constructors are its own time, but --timeout may be shorter than loading its libraries takes.
constexpr double kLeastStartS = 20;
// The probes take a few seconds. Results that are already in hand must not wait long for them.
constexpr double kProbingS = 60;
// Loaded host code is never unloaded and may leak, so a worker is replaced now and then.
constexpr int kTasksInOneWorker = 256;
constexpr int64_t kScreeningSamples = 5;

// Twice what the pauses take, if the samples are as many as usual.
double resting_s(const MeasureOptions& options) {
  constexpr int64_t kUsualSamples = 48;
  return 2 * options.pause_s *
         static_cast<double>(options.batch.value_or(1) *
                             (options.samples.value_or(kUsualSamples) + options.warmup.value_or(kUsualSamples)));
}

bool spoils_worker(const Result& result) {
  // Sampling finds nothing in a process that has read counters.
  const bool counted =
      result.profile && std::any_of(result.profile->kernels.begin(), result.profile->kernels.end(),
                                    [](const KernelProfile& kernel) { return kernel.counters.has_value(); });
  return counted || !result.shared_state.empty() || (result.cause && may_damage_process(*result.cause));
}

Results all_failed(const Task& task, const Failure& failure) {
  Results results;
  for (const Case& c : task.cases) {
    results.push_back(result_for(c, failure));
    results.back().seed = task.options.verify.seed;
  }
  return results;
}

}  // namespace

Supervisor::Supervisor(const Spawner& spawner, Strings host, const DeviceName& device, RunOptions options)
    : spawner_(spawner), host_(std::move(host)), name_(device), options_(std::move(options)) {
  // A kernel may change the worker's folder.
  if (std::string& folder = options_.verify.dump_folder; !folder.empty()) folder = std::filesystem::absolute(folder);
  start();
}

void Supervisor::start() {
  Command command;
  if (options_.verify.sanitize && name_.backend->sanitizer != nullptr) {
    try {
      command = name_.backend->sanitizer(options_.verify.tool);
    } catch (const Error& error) {
      start_failure_ = error.what();  // the device may be absent too, which would be the better thing to say
    }
  }
  append(command.arguments, host_.empty() ? Strings{spawner_.program} : host_);
  append(command.arguments, {"worker", name_.id()});
  if (name_.backend->sanitizer == nullptr) options_.verify.sanitize = false;
  if (options_.verify.sanitize) command.arguments.emplace_back("--sanitize");
  // A host may compile sources of its own, and change them as it goes.
  worker_ = std::make_unique<WorkerProcess>(command, host_.empty() ? spawner_.folder.path() : Path());
}

void Supervisor::retire() {
  tasks_in_worker_ = 0;
  must_restart_ |= opened_ && opened_->restarts;
  opened_.reset();
  if (must_restart_) return;
  if (worker_ && name_.backend->overlaps_workers) retired_ = std::move(worker_);
  worker_.reset();
}

void Supervisor::stop() {
  retire();
  must_restart_ = false;
  worker_.reset();
  retired_.reset();
  python_.reset();
}

bool Supervisor::open() {
  if (opened_) return true;
  if (std::exchange(must_restart_, false)) worker_->send(Order::Restart);
  if (!worker_) start();
  const bool is_program = host_.size() == 1;
  const bool greeted = worker_->shake_hands(is_program ? std::max(options_.timeout_s, kLeastStartS) : kPatienceS);
  const std::optional<Message> message = greeted ? worker_->receive(kPatienceS) : std::nullopt;
  retired_.reset();
  const Opened* opened = message ? std::get_if<Opened>(&*message) : nullptr;
  lost_ = opened == nullptr;
  if (!lost_) {
    absence_ = opened->absence;
  } else if (!greeted && !worker_->gone()) {
    absence_ = "the worker hung while it started; look at its static constructors, or raise --timeout";
  } else {
    absence_ =
        fmt::format("the worker {} while it opened the device; check the driver", describe_exit(worker_->stop()));
  }
  if (absence_.empty()) opened_ = *opened;
  if (!opened_) stop();
  return opened_.has_value();
}

const DeviceChoice& Supervisor::device() {
  if (device_) return *device_;
  if (!open()) return device_.emplace(absent_device(name_, absence_));
  if (!start_failure_.empty()) fail({"--sanitize"}, "{}", start_failure_);
  // A script chooses its own.
  if (find_backend(split(opened_->info.id, ':')[0]) != nullptr) name_ = parse_device_name(opened_->info.id);
  return device_.emplace(DeviceChoice{name_, opened_->info});
}

Described Supervisor::describe(const Location& where) {
  worker_->send(Order::Describe);
  std::optional<Message> answer = worker_->receive(kPatienceS);
  throw_if_interrupted();
  auto* described = answer ? std::get_if<Described>(&*answer) : nullptr;
  if (described == nullptr)
    fail(where, "it {} while it listed its benchmarks; see what it printed above", describe_exit(worker_->stop()));
  if (!described->failure.empty()) throw Error({}, described->failure);
  return std::move(*described);
}

Failure Supervisor::loss_of(const Case& c, Phase phase, double limit_s) {
  const bool gone = worker_->gone();
  const int status = worker_->stop();
  const std::string ending = describe_exit(status);
  if (phase == Phase::Build || phase == Phase::Reference || phase == Phase::LoadReference) {
    const bool building = phase == Phase::Build;
    const std::string where = (building ? c.implementation.where() : c.problem->reference.where).prefix();
    const char* doing = building                    ? "building the code"
                        : phase == Phase::Reference ? "computing the reference"
                                                    : "loading the reference";
    return {
        building ? Cause::Build : Cause::Reference,
        gone ? fmt::format("{}the worker {} while {}; correct that code, or use a smaller shape", where, ending, doing)
             : fmt::format("{}{} took more than {:g} s; use a smaller shape, or raise --timeout above that", where,
                           doing, limit_s)};
  }
  const char* doing = phase == Phase::Time ? "being timed" : phase == Phase::Load ? "being loaded" : "being checked";
  if (!gone) {
    return {Cause::Timeout,
            fmt::format(
                "it hung, or ran past the timeout of {:g} s, while {}; look for an endless loop {}, or raise --timeout",
                limit_s, doing,
                phase == Phase::Load ? "in a static constructor or an import" : "or a barrier that some threads miss")};
  }
  const Cause cause = !WIFSIGNALED(status)                                                       ? Cause::Exit
                      : contains(std::array{SIGKILL, SIGTERM, SIGHUP, SIGINT}, WTERMSIG(status)) ? Cause::Killed
                                                                                                 : Cause::Fault;
  const char* advice = options_.verify.sanitize ? "see the sanitizer's report above"
                       : cause == Cause::Exit   ? "a kernel must return to its caller"
                       : name_.backend->sanitizer != nullptr && !c.implementation.hosting && python_codes_of(c).empty()
                           ? "--sanitize finds the line"
                           : "check its indices";
  return {cause, fmt::format("the process {} while the kernel was {}; {}", ending, doing, advice)};
}

std::optional<Results> Supervisor::ask(const Task& task, const OnPhase& on_phase) {
  worker_->send(task);
  const auto cases = static_cast<double>(task.cases.size());
  const double users_limit_s =
      cases * (task.options.timeout_s + options_.measure.sustained_s + resting_s(options_.measure));
  const double own_limit_s = std::max(kPatienceS, options_.timeout_s);
  double users_s = 0;
  for (Phase phase = Phase::Build;;) {
    const double start_s = now_s();
    std::optional<Message> message = worker_->receive(is_users_time(phase) ? users_limit_s - users_s : own_limit_s);
    if (is_users_time(phase)) users_s += now_s() - start_s;
    if (message && std::holds_alternative<Phase>(*message)) {
      on_phase(phase = std::get<Phase>(*message));
      continue;
    }
    if (auto* results = message ? std::get_if<Results>(&*message) : nullptr) return std::move(*results);
    std::optional<Results> lost;
    if (interrupted() == 0)
      lost = all_failed(
          task, loss_of(task.cases[0], phase, is_users_time(phase) ? cases * task.options.timeout_s : own_limit_s));
    stop();
    return lost;
  }
}

bool Supervisor::needs_own_process(const Task& task) const {
  return !host_.empty() || needs_python(task) ||
         (name_.backend->opens_quickly && runs_on_host(task.cases.at(0).implementation));
}

std::optional<Results> Supervisor::run_in_python(Task task, const OnPhase& on_phase) {
  RunOptions options = options_;
  options.timed &= !std::exchange(options.verify.sanitize, false);
  task.options = options;
  const std::optional<Failure> failure = failure_of(task.cases[0], [&] {
    if (!python_) python_ = std::make_unique<Supervisor>(spawner_, python_command(name_.id()), name_, options);
    if (const std::string& absence = python_->device().absence; !absence.empty())
      fail({}, "{}", python_->was_lost() ? python_worker_advice() : python_->absence());
  });
  if (interrupted() != 0) return std::nullopt;
  if (failure) return all_failed(task, *failure);
  std::optional<Results> results = python_->run(std::move(task), on_phase);
  for (size_t i = 0; results && sanitizes() && i < results->size(); ++i)
    results->at(i).notes.emplace_back(kUnsanitizedNote);
  return results;
}

std::optional<Results> Supervisor::run(Task task, const OnPhase& on_phase) {
  if (host_.empty() && needs_python(task)) return run_in_python(std::move(task), on_phase);
  task.options = options_;
  if (task.screening) {
    task.options.measure = {.cold = options_.measure.cold, .warmup = 1, .samples = kScreeningSamples};
    task.options.timeout_s = task.screening->timeout_s.value_or(options_.timeout_s);
  }
  // Sampling must never be what runs a sound kernel into the timeout.
  task.options.measure.budget_s =
      std::min(options_.measure.budget_s, task.options.timeout_s / 4) + resting_s(options_.measure) / 2;
  const bool is_open = open();
  if (interrupted() != 0) return std::nullopt;
  if (!is_open) return all_failed(task, {Cause::Driver, "the device no longer opens: " + absence_});
  std::optional<Results> results = ask(task, on_phase);
  if (!results) return std::nullopt;
  // The wire names a param's value only as JSON can.
  for (size_t i = 0; i < task.cases.size(); ++i) static_cast<CaseName&>(results->at(i)) = task.cases[i];
  if (needs_own_process(task) || ++tasks_in_worker_ >= kTasksInOneWorker ||
      std::any_of(results->begin(), results->end(), spoils_worker))
    retire();
  if (sanitizes() && options_.verify.tool.empty() && results->size() == 1) {
    for (const SanitizerTool& tool : name_.backend->further_tools) {
      if (!results->front().failed() && interrupted() == 0) run_tool(tool, task, results->front());
    }
  }
  return results;
}

void Supervisor::run_tool(const SanitizerTool& tool, Task task, Result& result) const {
  RunOptions options = options_;
  options.verify.tool = tool.name;
  Supervisor watched(spawner_, host_, name_, options);
  task.options = options;
  task.retention = {};
  if (!watched.open())
    return result.set_failure({Cause::Driver, fmt::format("under {}, {}", tool.name, watched.absence_)});
  const std::optional<Results> launched = watched.ask(task, [](Phase) {});
  if (!launched) return;
  bool found = false;
  if (watched.worker_) {
    watched.worker_->send(Order::Quit);
    const int status = watched.worker_->stop(kProbingS);
    found = WIFEXITED(status) && WEXITSTATUS(status) == kToolFoundCode;
  }
  if (const Result& own = launched->front(); own.failed() && !found)
    return result.set_failure({*own.cause, fmt::format("under {}, {}", tool.name, own.reason)});
  if (found)
    return result.set_failure(
        {tool.cause, fmt::format("{} found {}; its report above has the line", tool.name, tool.finding)});
  result.checks.push_back(tool.name);
}

Ceilings Supervisor::probe() {
  if (tasks_in_worker_ > 0) retire();
  if (!open()) fail({}, "{}", absence_);
  worker_->send(Order::Probe);
  const std::optional<Message> answer = worker_->receive(kProbingS);
  const bool gone = worker_->gone();
  const auto* probed = answer ? std::get_if<Probed>(&*answer) : nullptr;
  if (probed != nullptr && probed->failure.empty()) return probed->ceilings;
  const std::string ending = describe_exit(worker_->stop());
  stop();
  if (interrupted() != 0) fail({}, "the probes were interrupted; run `kgauge roofline`");
  if (probed != nullptr) fail({}, "{}", probed->failure);
  if (gone) fail({}, "the worker {} while it ran the probes; check the driver", ending);
  fail({}, "the probes took more than {:g} s; free the device of other work, or pass --no-roofline", kProbingS);
}

}  // namespace kgauge
