// The worker for scripts of Benchmark classes and for problem sets. The script is a kgauge._catalogue.Catalogue.
#include <map>

#include "native/python_callable.h"
#include "native/subject.h"
#include "run/worker.h"

namespace kgauge {
namespace {

Described describe_script(const nb::object& script) {
  Described described{.in_turn = field<bool>(script, "in_turn")};
  for (const nb::handle workload : call_guarded([&] { return script.attr("workloads")(); })) {
    const Location where{nb::cast<std::string>(workload.attr("file")), nb::cast<int>(workload.attr("line"))};
    Item& root = described.specs.emplace_back(
        Item{.items = {scalar_item("name", nb::cast<std::string>(workload.attr("name")), where)}, .where = where});
    CaseName name{.benchmark = root.items[0].text(), .axes = scope_of(workload.attr("axes"))};
    for (const auto& [axis, value] : name.axes)
      child_item(root, "axes", Item::Kind::Table, where).items.push_back(scalar_item(axis, value, where));
    for (const auto& [kernel, record] : field<std::map<std::string, std::string>>(workload, "records")) {
      name.kernel = kernel;
      described.facts.emplace_back(case_id(name), record);
    }
    for (const std::string& kernel : nb::cast<Strings>(workload.attr("kernels"))) {
      child_item(root, "kernel", Item::Kind::List, where)
          .items.push_back({.key = "kernel", .items = {scalar_item("name", kernel, where)}, .where = where});
    }
  }
  const nb::object facts = call_guarded([&] { return script.attr("facts")(); });
  for (const auto& [name, value] : nb::cast<std::map<std::string, std::string>>(facts))
    described.facts.emplace_back(name, value);
  return described;
}

// One of a workload's cases, or its kernel and its reference in turn.
Results run_workload(const nb::object& script, const Task& task, const OnPhase& on_phase) {
  Strings kernels;
  for (const Case& c : task.cases) kernels.push_back(c.kernel);
  Results results;
  const std::optional<Failure> failure = failure_of(task.cases[0], [&] {
    std::map<std::string, std::string> axes;
    for (const auto& [name, value] : task.cases[0].axes) axes[name] = format_value(value);
    const nb::object subjects = call_guarded([&] {
      return script.attr("subjects")(task.cases[0].benchmark, axes, kernels, task.options.verify.seed,
                                     task.options.measure.cold, phase_setter(on_phase));
    });
    std::vector<Case> cases;
    results = run_subjects(subjects, task.options, on_phase, cases);
  });
  for (size_t i = results.size(); i < task.cases.size(); ++i) results.push_back(result_for(task.cases[i], failure));
  for (size_t i = 0; i < results.size(); ++i) {
    // A reference may rightly be a stored tensor, or run on the CPU. If it is broken, the kernel's case says so.
    if (!field<bool>(script, "in_turn") || kernels[i] != kReferenceKernel ||
        (results[i].status != Status::Wrong && results[i].status != Status::Error))
      continue;
    results[i] = result_for(
        task.cases[i], Failure{*results[i].cause, "the reference was not timed: " + split(results[i].reason, ';')[0]});
    results[i].status = Status::Skipped;
  }
  return results;
}

}  // namespace

void serve_script(const nb::object& script, bool restarts) {
  Place place;
  const Catalogue catalogue{
      .describe = [&] { return describe_script(script); },
      .run = [&](const Task& task, Device&, const OnPhase& on_phase) { return run_workload(script, task, on_phase); },
      .device = [&]() -> Device& {
        place = nb::cast<Place>(call_guarded([&] { return script.attr("open")(); }));
        return *place.device;
      },
      .restarts = restarts};
  serve_as_worker({}, {}, &catalogue);
}

}  // namespace kgauge
