// The worker for scripts of Benchmark classes. The script is a kgauge._worker.Scripts.
#include <map>

#include "native/subject.h"
#include "run/worker.h"

namespace kgauge {
namespace {

Described describe_script(const nb::object& script) {
  Described described;
  for (const nb::handle workload : call_guarded([&] { return script.attr("workloads")(); })) {
    const Location where{nb::cast<std::string>(workload.attr("file")), nb::cast<int>(workload.attr("line"))};
    Item& root = described.specs.emplace_back(
        Item{.items = {scalar_item("name", nb::cast<std::string>(workload.attr("name")), where)}, .where = where});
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

// A workload's kernel and its reference are timed together, and the reference's result waits to be asked for.
class ScriptRunner {
 public:
  explicit ScriptRunner(const nb::object& script) : script_(script) {}

  Result run(const Case& c, const RunOptions& options, const OnPhase& on_phase) {
    if (!waiting_.contains(c.id)) {
      waiting_.clear();
      const std::optional<Failure> failure = failure_of(c, [&] {
        const nb::object before_first_call = nb::cpp_function([&] { on_phase(Phase::Verify); });
        const nb::object subjects = call_guarded([&] {
          return script_.attr("subjects")(c.benchmark, c.kernel, options.verify.seed, options.measure.cold,
                                          before_first_call);
        });
        std::vector<Case> cases;
        for (Result& result : run_subjects(subjects, options, on_phase, cases)) waiting_[result.id] = std::move(result);
      });
      if (failure) waiting_[c.id] = result_for(c, failure->status, failure->reason);
    }
    Result result = std::move(waiting_.extract(c.id).mapped());
    // A reference may rightly be a stored tensor, or run on the CPU. If it is broken, the kernel's case says so.
    if (c.kernel == kReferenceKernel && (result.status == Status::Wrong || result.status == Status::Error))
      return result_for(c, Status::Skipped, "the reference was not timed: " + split(result.reason, ';')[0]);
    return result;
  }

 private:
  const nb::object& script_;
  std::map<std::string, Result> waiting_;
};

}  // namespace

void serve_script(const nb::object& script) {
  ScriptRunner runner(script);
  Place place;
  const Catalogue catalogue{.describe = [&] { return describe_script(script); },
                            .run = [&](const Case& c, Device&, auto&&... rest) { return runner.run(c, rest...); },
                            .device = [&]() -> Device& {
                              place = nb::cast<Place>(call_guarded([&] { return script.attr("open")(); }));
                              return *place.device;
                            }};
  serve_as_worker({}, {}, &catalogue);
}

}  // namespace kgauge
