#include "run/supervisor.h"

#include "base/clock.h"
#include "run/interrupt.h"

namespace kgauge {
namespace {

// A driver's start, one compile or one reference. Large templates take minutes to compile.
constexpr double kPatienceS = 900;
// The probes take a few seconds. Results that are already in hand must not wait long for them.
constexpr double kProbingS = 60;
// Loaded host code is never unloaded and may leak, so a worker is replaced now and then.
constexpr int kCasesInOneWorker = 256;
// Time for a worker that has closed its channel to be seen to exit, and for a sanitizer to finish its report.
constexpr double kExitGraceS = 2;

// Twice what the pauses take, if the samples are as many as usual.
double resting_s(const MeasureOptions& options) {
  constexpr int64_t kUsualSamples = 48;
  return 2 * options.pause_s *
         static_cast<double>(options.batch.value_or(1) *
                             (options.samples.value_or(kUsualSamples) + options.warmup.value_or(kUsualSamples)));
}

bool is_kernels_time(Phase phase) { return phase == Phase::Verify || phase == Phase::Time; }

}  // namespace

bool may_have_damaged_worker(Status status, const std::string& reason) {
  return status == Status::Crashed || (status == Status::Wrong && has_text(reason, "out of bounds"));
}

Supervisor::Supervisor(Strings program, const DeviceName& device, RunOptions options)
    : program_(std::move(program)), name_(device), options_(std::move(options)) {
  start();
}

void Supervisor::start() {
  Command command;
  if (options_.verify.sanitize && name_.backend->sanitizer != nullptr) {
    try {
      command = name_.backend->sanitizer();
    } catch (const Error& error) {
      start_failure_ = error.what();  // the device may be absent too, which would be the better thing to say
    }
  }
  append(command.arguments, program_);
  append(command.arguments, {"worker", name_.id()});
  if (name_.backend->sanitizer == nullptr) options_.verify.sanitize = false;
  if (options_.verify.sanitize) command.arguments.emplace_back("--sanitize");
  auto worker = std::make_unique<Worker>();
  command.variables.push_back("TMPDIR=" + worker->temporary.path().string());
  worker->process.emplace(command);
  worker_ = std::move(worker);
}

void Supervisor::retire() {
  if (worker_ && name_.backend->overlaps_workers) retired_ = std::move(worker_);
  worker_.reset();
  opened_ = false;
  cases_in_worker_ = 0;
}

void Supervisor::stop() {
  retire();
  retired_.reset();
}

bool Supervisor::worker_gone() { return worker_->process->channel().closed() || worker_->process->has_exited(); }

std::optional<Message> Supervisor::receive(double timeout_s) {
  constexpr double kLookS = 0.1;
  for (const double deadline_s = now_s() + timeout_s; interrupted() == 0;) {
    const bool gone = worker_gone();  // what it said before it went is still to be read
    if (const auto line = worker_->process->channel().receive(gone ? 0 : std::min(kLookS, deadline_s - now_s())))
      return decode_message(*line);
    if (gone || now_s() >= deadline_s) break;
  }
  return std::nullopt;
}

Opened Supervisor::await_opening() {
  if (!worker_) start();
  const std::optional<Message> message = receive(kPatienceS);
  retired_.reset();
  Opened opened;
  if (message && std::holds_alternative<Opened>(*message)) {
    opened = std::get<Opened>(*message);
  } else {
    opened.absence = fmt::format("{} {} while it opened the device; check the driver", kLostWorker,
                                 describe_exit(worker_->process->stop(worker_gone() ? kExitGraceS : 0)));
  }
  opened_ = opened.absence.empty();
  if (!opened_) stop();
  return opened;
}

const DeviceChoice& Supervisor::device() {
  if (!device_) {
    const Opened opened = await_opening();
    if (opened_ && !start_failure_.empty()) fail({"--sanitize"}, "{}", start_failure_);
    // A script chooses its own.
    if (opened_ && find_backend(split(opened.info.id, ':')[0]) != nullptr) name_ = parse_device_name(opened.info.id);
    device_ = opened_ ? DeviceChoice{name_, opened.info} : absent_device(name_, opened.absence);
  }
  return *device_;
}

Described Supervisor::describe(const Location& where) {
  worker_->process->channel().send(encode_message(DescribeRequest{}));
  std::optional<Message> answer = receive(kPatienceS);
  throw_if_interrupted();
  auto* described = answer ? std::get_if<Described>(&*answer) : nullptr;
  if (described == nullptr) {
    fail(where, "it {} while it listed its benchmarks; see what it printed above",
         describe_exit(worker_->process->stop(worker_gone() ? kExitGraceS : 0)));
  }
  if (!described->failure.empty()) throw Error({}, described->failure);
  return std::move(*described);
}

void Supervisor::build(std::vector<Case> cases, const std::function<void()>& on_progress) {
  if (!opened_ && !await_opening().absence.empty()) return;
  worker_->process->channel().send(encode_message(BuildRequest{std::move(cases)}));
  for (std::optional<Message> message; (message = receive(kPatienceS));) {
    if (std::holds_alternative<Built>(*message)) return;
    on_progress();
  }
  stop();
}

Result Supervisor::lost_case(const Case& c, Phase phase, double limit_s) {
  const bool gone = worker_gone();
  const std::string ending = describe_exit(worker_->process->stop(gone ? kExitGraceS : 0));
  if (!is_kernels_time(phase)) {
    const Location where = phase == Phase::Build ? c.where() : c.reference.where;
    const char* doing = phase == Phase::Build ? "building or loading the code" : "computing the reference";
    return result_for(
        c, Status::Error,
        gone ? fmt::format("{}the worker {} while {}; correct that code, or use a smaller shape", where.prefix(),
                           ending, doing)
             : fmt::format("{}{} took more than {:g} s; use a smaller shape, or raise --timeout above that",
                           where.prefix(), doing, limit_s));
  }
  const char* doing = phase == Phase::Time ? "being timed" : "being checked";
  if (!gone)
    return result_for(c, Status::Crashed,
                      fmt::format("it hung, or ran past the timeout of {:g} s, while {}; look for an endless loop or a "
                                  "barrier that some threads miss, or raise --timeout",
                                  limit_s, doing));
  const char* advice = options_.verify.sanitize                            ? "see the sanitizer's report above"
                       : ending.starts_with("exited")                      ? "a kernel must return to its caller"
                       : name_.backend->sanitizer != nullptr && !c.hosting ? "--sanitize finds the line"
                                                                           : "check its indices";
  return result_for(c, Status::Crashed,
                    fmt::format("the process {} while the kernel was {}; {}", ending, doing, advice));
}

std::optional<Message> Supervisor::ask(const Message& request, const Case& c, double timeout_s) {
  if (!opened_) {
    const Opened opened = await_opening();
    if (interrupted() != 0) return std::nullopt;
    if (!opened_) return result_for(c, Status::Error, "the device no longer opens: " + opened.absence);
  }
  worker_->process->channel().send(encode_message(request));
  const double kernel_limit_s = timeout_s + options_.measure.sustained_s + resting_s(options_.measure);
  const double own_limit_s = std::max(kPatienceS, timeout_s);
  double kernel_s = 0;
  for (Phase phase = Phase::Build;;) {
    const double start_s = now_s();
    std::optional<Message> message = receive(is_kernels_time(phase) ? kernel_limit_s - kernel_s : own_limit_s);
    if (is_kernels_time(phase)) kernel_s += now_s() - start_s;
    if (message && std::holds_alternative<Phase>(*message)) {
      phase = std::get<Phase>(*message);
      continue;
    }
    if (message) return message;
    if (interrupted() == 0) message = lost_case(c, phase, is_kernels_time(phase) ? timeout_s : own_limit_s);
    stop();
    return message;
  }
}

void Supervisor::retire_worker_after(Status status, const std::string& reason) {
  if (may_have_damaged_worker(status, reason) || ++cases_in_worker_ >= kCasesInOneWorker) retire();
}

std::optional<Result> Supervisor::run(const Case& c) {
  RunOptions options = options_;
  // Sampling must never be what runs a sound kernel into the timeout.
  options.measure.budget_s = std::min(options.measure.budget_s, options.timeout_s / 4) + resting_s(options.measure) / 2;
  std::optional<Message> answer = ask(RunRequest{c, options}, c, options.timeout_s);
  if (!answer) return std::nullopt;
  Result result = std::get<Result>(std::move(*answer));
  result.seed = options.verify.seed;
  retire_worker_after(result.status, result.reason);
  return result;
}

std::optional<HeatResult> Supervisor::run(const Heat& heat) {
  const std::optional<Message> answer = ask(HeatRequest{heat, options_}, heat.entrants.at(0).c,
                                            options_.timeout_s * static_cast<double>(heat.entrants.size()));
  if (!answer) return std::nullopt;
  const auto* lost = std::get_if<Result>(&*answer);
  const HeatResult result =
      lost != nullptr ? HeatResult{{}, lost->status, lost->reason} : std::get<HeatResult>(*answer);
  retire_worker_after(result.status, result.reason);
  return result;
}

Ceilings Supervisor::probe() {
  if (cases_in_worker_ > 0) retire();
  if (const Opened opened = opened_ ? Opened{} : await_opening(); !opened_) fail({}, "{}", opened.absence);
  worker_->process->channel().send(encode_message(ProbeRequest{}));
  const std::optional<Message> answer = receive(kProbingS);
  const bool gone = worker_gone();
  const auto* probed = answer ? std::get_if<Probed>(&*answer) : nullptr;
  if (probed != nullptr && probed->failure.empty()) return probed->ceilings;
  const std::string ending = describe_exit(worker_->process->stop(gone ? kExitGraceS : 0));
  stop();
  if (interrupted() != 0) fail({}, "the probes were interrupted; run `kgauge roofline`");
  if (probed != nullptr) fail({}, "{}", probed->failure);
  if (gone) fail({}, "the worker {} while it ran the probes; check the driver", ending);
  fail({}, "the probes took more than {:g} s; free the device of other work, or pass --no-roofline", kProbingS);
}

}  // namespace kgauge
