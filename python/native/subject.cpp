#include "native/subject.h"

#include <algorithm>

#include "explain/explain.h"
#include "native/python_callable.h"
#include "report/json.h"
#include "report/table.h"
#include "run/ceilings.h"
#include "run/executor.h"
#include "run/worker.h"
#include "spec/expand.h"
#include "spec/tensors.h"

namespace kgauge {
namespace {

Tensor tensor_of(const nb::handle& given, const Location& where) {
  Tensor tensor{.name = field<std::string>(given, "name"),
                .dtype = parse_dtype(field<std::string>(given, "dtype")).value(),
                .shape = field<Shape>(given, "shape"),
                .input = field<bool>(given, "input"),
                .output = field<bool>(given, "output"),
                .where = where};
  if (tensor.shape.size() > kMaxRank) tensor.shape = {element_count(tensor.shape)};
  const auto start = field<std::string>(given, "start");
  if (start == "zeros") tensor.fills = {{.kind = Fill::Kind::Constant, .text = "zeros"}};
  if (start == "given") {
    tensor.fills = {{.kind = Fill::Kind::Given,
                     .a = field<bool>(given, "negatable") ? 1.0 : 0.0,
                     .b = field<bool>(given, "varied") ? 1.0 : 0.0,
                     .text = "as given"}};
  }
  for (const std::string& text : field<Strings>(given, "fills"))
    tensor.fills.push_back(parse_fill(text, tensor, where));
  return tensor;
}

void read_accuracy_of(const nb::handle& standard, Implementation& implementation) {
  for (const char* key : kPrecisionKeys) {
    if (const auto given = field<std::optional<std::string>>(standard, key))
      declare(implementation.precision, key, *given, implementation.where());
  }
  const auto rtol = field<std::optional<double>>(standard, "rtol");
  const auto atol = field<std::optional<double>>(standard, "atol");
  if (rtol || atol) implementation.tolerance = {rtol.value_or(0), atol.value_or(0)};
}

void take_traced_work(const nb::handle& work, Problem& problem) {
  problem.flops = field<std::optional<double>>(work, "flops");
  problem.bytes = std::max(problem.bytes - field<double>(work, "untouched_bytes"), 0.0);
  const bool masked = field<bool>(work, "masked");
  problem.at_most = {masked && problem.flops, (masked || field<bool>(work, "may_touch_less")) && problem.bytes > 0};
}

void complete(const nb::handle& subject, Case& c) {
  const Location where = c.implementation.where();
  const auto callable = std::make_shared<PythonCallable>(subject, field<const Place&>(subject, "place"));
  Problem problem{.new_values = field<bool>(subject, "new_values"), .host = callable};
  // The subject numbers its own tensors, so its scratch stays among the others.
  for (const nb::handle tensor : subject.attr("tensors")) {
    problem.tensors.push_back(tensor_of(tensor, where));
    const auto own = field<std::optional<std::pair<double, double>>>(tensor, "tolerance");
    c.implementation.own_tolerances.push_back(own ? std::optional(Tolerance{own->first, own->second}) : std::nullopt);
  }
  if (field<bool>(subject, "counted")) problem.bytes = bytes_moved(problem.tensors);
  problem.at_most.bytes = problem.bytes > 0 && may_skip_data(problem.tensors);
  const nb::object standard = subject.attr("standard");
  if (const auto formula = field<std::optional<std::string>>(subject, "formula")) {
    set_formula(problem, *formula, scope_of(subject.attr("scope")), where, standard.attr("flops").is_none());
  } else if (field<bool>(subject, "has_reference")) {
    problem.reference = {.kind = Reference::Kind::Traced, .where = where};
    if (const nb::object work = subject.attr("work"); !work.is_none()) take_traced_work(work, problem);
  }
  if (const auto flops = field<std::optional<double>>(standard, "flops"))
    std::tie(problem.flops, problem.at_most.flops) = std::pair{flops, false};
  if (const auto bytes = field<std::optional<double>>(standard, "bytes"))
    std::tie(problem.bytes, problem.at_most.bytes) = std::pair{*bytes, false};
  c.implementation.precision = default_precision(problem.tensors);
  read_accuracy_of(standard, c.implementation);
  c.implementation.rotate = field<bool>(subject, "rotate");
  c.implementation.callable = callable;
  c.problem = std::make_shared<const Problem>(std::move(problem));
}

// What the subject itself has to say of its result.
void conclude(const nb::handle& subject, const Case& c, Result& result) {
  Strings kernels;
  for (const Resources& kernel : result.resources) kernels.push_back(kernel.name);
  const std::optional<Failure> failure = failure_of(c, [&] {
    const nb::object counts = call_guarded([&] { return subject.attr("conclude")(kernels); });
    for (const auto& [name, count] : nb::cast<std::map<std::string, double>>(counts))
      result.add_metric(name, count, "");
  });
  if (failure) result.set_failure(*failure);
  append(result.notes, field<Strings>(subject, "notes"));
  if (field<bool>(subject, "differs") && result.cause == Cause::NoReference) result.cause = Cause::Differs;
  // What a function of the user's would catch is not measured, but for the gross faults that the subject tries.
  if (field<bool>(subject, "has_own_check")) result.sensitivity.reset();
  if (const auto weakness = field<std::string>(subject, "weakness"); !weakness.empty() && result.status == Status::Ok)
    result.set_failure({Cause::WeakCheck, weakness});
  const auto reworded = [&](const std::string& text) { return nb::cast<std::string>(subject.attr("reworded")(text)); };
  result.reason = reworded(result.reason);
  for (std::string& note : result.notes) note = reworded(note);
  if (result.roofline) result.roofline->impossible = reworded(result.roofline->impossible);
  // A framework's reference need not give the same bits in two processes, so the shapes stand for the problem.
  const auto problem = field<uint64_t>(subject, "problem");
  if (problem == 0 || result.reference_digest.empty()) return;
  result.reference_digest = fmt::format("{:016x}", problem);
  for (TensorFacts& tensor : result.tensors) tensor.sketches.clear();
}

RunOptions run_options_of(const nb::handle& given) {
  RunOptions options{
      .timed = field<bool>(given, "timed"),
      .verify = {.seed = field<uint64_t>(given, "seed"), .dump_folder = field<std::string>(given, "dump")},
      .roofline = field<bool>(given, "roofline"),
      .explain = field<bool>(given, "explain"),
      .counters = field<bool>(given, "counters")};
  options.measure = time_options_of(field<std::string>(given, "cache") == "cold", field<TimeValues>(given, "timing"));
  return options;
}

void add_place(const Place& place, const Case& c, Result& result, const RunOptions& options, Report& report) {
  add_unique_by(report.devices, place.device->info(), &DeviceInfo::id);
  const auto found = options.roofline && place.backend != nullptr
                         ? add_rooflines(prober_here(*place.device, *place.backend), {{c, result}})
                         : std::nullopt;
  if (result.roofline && !result.flops)
    result.notes.emplace_back("its FLOPs are unknown, so the roof is that of memory alone; pass `flops`");
  if (found) add_unique_by(report.ceilings, *found, &Ceilings::device);
  if (options.explain) explain(c, result, place.device->info(), found);
}

// The JSON and the text of all together, and then the text of each alone.
Strings report_on(const nb::list& subjects, const nb::handle& given, const std::string& baseline) {
  const RunOptions options = run_options_of(given);
  Report report{.baseline = baseline, .timed = options.timed};
  const nb::object told = given.attr("on_phase");
  const OnPhase on_phase = [&](Phase phase) { told(is_users_time(phase)); };
  std::vector<Case> cases;
  passing_interrupts([&] {
    report.results = run_subjects(subjects, options, on_phase, cases);
    for (size_t i = 0; i < cases.size(); ++i)
      add_place(field<const Place&>(subjects[i], "place"), cases[i], report.results[i], options, report);
  });
  Strings texts{report_json(report), errors_text(report) + report_text(report)};
  for (const Result& result : report.results) {
    const Report alone{.results = {result}, .devices = report.devices};
    texts.push_back(errors_text(alone) + report_text(alone));
  }
  return texts;
}

// The tensors that it reads and never sets, those that it sets, and those of them that it does not then read.
std::array<Strings, 3> formula_names(const std::string& formula, const std::string& file, int line) {
  Strings inputs;
  Strings targets;
  Strings finals;
  const std::function<void(const Expr&)> visit = [&](const Expr& expr) {
    if (expr.kind == Expr::Kind::Index && !contains(targets, expr.name)) add_unique(inputs, expr.name);
    std::erase(finals, expr.name);
    for (const Expr& arg : expr.args) visit(arg);
  };
  for (const Assignment& statement : parse_assignments(formula, {file, line})) {
    visit(statement.value);
    add_unique(targets, statement.target.name);
    add_unique(finals, statement.target.name);
  }
  return {inputs, targets, finals};
}

}  // namespace

std::vector<Result> run_subjects(const nb::handle& subjects, const RunOptions& options, const OnPhase& on_phase,
                                 std::vector<Case>& cases) {
  std::vector<Result> results;
  Task task{.options = options, .order_seed = options.verify.seed};
  std::vector<Device*> devices;
  std::vector<size_t> places;
  for (const nb::handle subject : subjects) {
    const auto& place = field<const Place&>(subject, "place");
    Case& c = cases.emplace_back(Case{{.benchmark = field<std::string>(subject, "benchmark"),
                                       .kernel = field<std::string>(subject, "kernel"),
                                       .device = place.device->info().id,
                                       .axes = scope_of(subject.attr("axes"))}});
    c.id = case_id(c);
    c.implementation.hosting = Hosting{{field<std::string>(subject, "file"), field<int>(subject, "line")}};
    const std::optional<Failure> failure = failure_of(c, [&] {
      call_guarded([&] { return subject.attr("raise_failure")(); });
      complete(subject, c);
    });
    results.push_back(failure ? result_for(c, failure) : Result{});
    if (failure) continue;
    task.cases.push_back(c);
    devices.push_back(place.device.get());
    places.push_back(results.size() - 1);
  }
  // Never destroyed, because it holds objects of Python's.
  static auto& keeper = *new Executor;
  task.problem_key = places.size() == 1 ? field<std::string>(subjects[places[0]], "problem_key") : "";
  task.retention.in_memory = !task.problem_key.empty();
  std::vector<Result> ran =
      task.retention.in_memory ? keeper.run(task, devices, on_phase) : Executor().run(task, devices, on_phase);
  for (size_t i = 0; i < ran.size(); ++i) results[places[i]] = std::move(ran[i]);
  for (size_t i = 0; i < results.size(); ++i) {
    conclude(subjects[i], cases[i], results[i]);
    if (!results[i].failed()) continue;
    const nb::object other = subjects[i].attr("instead")(name_of(*results[i].cause), results[i].reason);
    if (other.is_none()) continue;
    std::vector<Case> again;
    results[i] = run_subjects(nb::make_tuple(other), options, on_phase, again).at(0);
    cases[i] = again.at(0);
  }
  return results;
}

nb::object phase_setter(const OnPhase& on_phase) {
  static const std::map<std::string, Phase> phases{
      {"build", Phase::Build}, {"load", Phase::Load}, {"reference", Phase::Reference}, {"verify", Phase::Verify}};
  return nb::cpp_function([&on_phase](const std::string& name) { on_phase(phases.at(name)); });
}

void bind_subjects(nb::module_& module) {
  module.def("report_on", report_on);
  module.def("formula_names", formula_names);
  module.def("serve_script", serve_script);
  module.def("serve_specs", serve_specs);
  module.attr("restart_code") = kRestartCode;
}

}  // namespace kgauge
