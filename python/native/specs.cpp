// The worker for specs that have code in Python. The other side is kgauge._specs.Specs.
#include <bit>

#include "native/python_callable.h"
#include "native/subject.h"
#include "run/worker.h"

namespace kgauge {
namespace {

// A dtype is its name in a tuple, which tells it from a text.
nb::object python_value(const Value& value) {
  return std::visit(
      [](const auto& held) -> nb::object {
        if constexpr (std::is_same_v<std::decay_t<decltype(held)>, DType>) {
          return nb::make_tuple(std::string(dtype_name(held)));
        } else {
          return nb::cast(held);
        }
      },
      value);
}

// A tensor is a list of its place and its offset.
nb::object python_argument(const Argument& argument, const Scope& scope) {
  if (argument.kind == Argument::Kind::Null) return nb::none();
  if (argument.kind == Argument::Kind::Tensor) return nb::cast(Shape{argument.tensor, argument.offset_bytes});
  if (const Value* named = find_value(scope, argument.label)) return python_value(*named);
  const auto bytes = std::bit_cast<std::array<unsigned char, sizeof(argument.bits)>>(argument.bits);
  if (argument.dtype == DType::Bool) return nb::bool_(argument.bits != 0);
  if (kg::is_float(argument.dtype)) return nb::float_(kg::load(argument.dtype, bytes.data(), 0));
  return nb::int_(kg::load_integer(argument.dtype, bytes.data(), 0));
}

// In the order of the fields of kgauge._spec_calls.Step.
nb::tuple python_step(const Code& code, const Launch& launch) {
  nb::list arguments;
  for (const Argument& argument : launch.arguments) arguments.append(python_argument(argument, code.python->scope));
  nb::dict scope;
  for (const auto& [name, value] : code.python->scope) scope[name.c_str()] = python_value(value);
  return nb::make_tuple(code.source, code.include, launch.entry, launch.grid, arguments, scope, code.python->arrays);
}

// In the order of the fields of kgauge._spec_arrays.Declared.
nb::list python_tensors(const std::vector<Tensor>& tensors) {
  nb::list all;
  for (const Tensor& tensor : tensors) {
    all.append(nb::make_tuple(tensor.name, std::string(dtype_name(tensor.dtype)), tensor.shape, tensor.layout,
                              tensor.input, tensor.output, tensor.complex));
  }
  return all;
}

// The subjects that stand for a case's code in Python. Either may be None.
struct Hosted {
  nb::object kernel = nb::none(), reference = nb::none();
};

void host_reference(const nb::object& specs, const Place& place, Case& c, Hosted& hosted) {
  const Code& code = c.problem->reference.function;
  hosted.reference = blame(code.where, [&] {
    return call_guarded([&] {
      return specs.attr("reference")(python_step(code, code.launches.at(0)), python_tensors(c.problem->tensors));
    });
  });
  const auto problem = std::make_shared<Problem>(*c.problem);
  problem->host = std::make_shared<PythonCallable>(hosted.reference, place);
  c.problem = problem;
}

void host_kernel(const nb::object& specs, const Place& place, Case& c, Hosted& hosted, const OnPhase& on_phase) {
  Implementation& implementation = c.implementation;
  nb::list steps;
  for (const Step& step : implementation.steps) {
    const Code& code = implementation.codes.at(step.code);
    steps.append(python_step(code, code.launches.at(step.launch)));
  }
  hosted.kernel = call_guarded([&] {
    return specs.attr("kernel")(steps, python_tensors(tensors_of(c)), hosted.reference, phase_setter(on_phase));
  });
  implementation.callable = std::make_shared<PythonCallable>(hosted.kernel, place);
  implementation.hosting = Hosting{implementation.where()};
  implementation.codes.clear();
  implementation.steps.clear();
}

void add_what_python_found(const Hosted& hosted, Result& result) {
  for (const nb::object& subject : {hosted.kernel, hosted.reference}) {
    if (subject.is_none()) continue;
    if (result.shared_state.empty()) result.shared_state = nb::cast<std::string>(subject.attr("shared_state")());
    append(result.notes, field<Strings>(subject, "notes"));
  }
  if (hosted.reference.is_none() || result.flops) return;
  if (const nb::object work = hosted.reference.attr("work"); !work.is_none()) {
    result.flops = field<std::optional<double>>(work, "flops");
    result.at_most.flops = result.flops && field<bool>(work, "masked");
  }
}

Results run_specs(const nb::object& specs, const Place& place, Task task, const OnPhase& on_phase) {
  std::vector<Hosted> hosted(task.cases.size());
  Results results;
  for (size_t i = 0; i < hosted.size(); ++i) {
    Case& c = task.cases[i];
    const std::optional<Failure> failure = failure_of(c, [&] {
      on_phase(Phase::LoadReference);
      if (c.problem->reference.function.python) host_reference(specs, place, c, hosted[i]);
      on_phase(Phase::Load);
      if (c.implementation.codes.at(0).python) host_kernel(specs, place, c, hosted[i], on_phase);
    });
    if (!failure) continue;
    for (const Case& each : task.cases) results.push_back(result_for(each, failure));
    return results;
  }
  results = Executor().run(task, std::vector(hosted.size(), place.device.get()), on_phase);
  for (size_t i = 0; i < hosted.size(); ++i) add_what_python_found(hosted[i], results[i]);
  return results;
}

}  // namespace

void serve_specs(const nb::object& specs, bool restarts) {
  Place place;
  const Catalogue catalogue{.run = [&](const Task& task, Device&,
                                       const OnPhase& on_phase) { return run_specs(specs, place, task, on_phase); },
                            .device = [&]() -> Device& {
                              place = nb::cast<Place>(call_guarded([&] { return specs.attr("open")(); }));
                              return *place.device;
                            },
                            .restarts = restarts};
  serve_as_worker({}, {}, &catalogue);
}

}  // namespace kgauge
