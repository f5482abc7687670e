#include "native/python_callable.h"

namespace kgauge {
namespace {

nb::list regions(const std::vector<Span>& spans, const std::string& memory) {
  nb::list all;
  for (const Span& span : spans) all.append(region_of(span, memory));
  return all;
}

}  // namespace

Scope scope_of(const nb::handle& values) {
  Scope scope;
  for (const auto& [name, value] : nb::borrow<nb::dict>(values)) {
    const auto plain = nb::cast<std::variant<bool, int64_t, double, std::string>>(value);
    Value held = std::visit([](const auto& each) { return Value(each); }, plain);
    if (const auto* text = std::get_if<std::string>(&held); text != nullptr && parse_dtype(*text))
      held = *parse_dtype(*text);
    scope.emplace_back(nb::cast<std::string>(name), std::move(held));
  }
  return scope;
}

PythonCallable::PythonCallable(const nb::handle& subject, const Place& place)
    : subject_(nb::borrow(subject)),
      memory_(place.memory),
      reference_memory_(place.backend != nullptr && place.backend->has_python ? place.memory : "cpu"),
      stateful_(field<bool>(subject, "stateful")) {}

Call PythonCallable::bind(const std::vector<Span>& tensors) {
  return [call = ask("bind", regions(tensors, memory_))] { call_guarded([&] { return call(); }); };
}

Strings PythonCallable::machine_code(const std::function<void()>& replay) {
  std::exception_ptr thrown;
  // What the replay throws is the core's own, and must not turn into an error of Python's on the way.
  const auto guarded = [&] {
    try {
      replay();
    } catch (...) {
      thrown = std::current_exception();
    }
  };
  Strings images;
  for (const nb::handle image : ask("machine_code", nb::cpp_function(guarded))) {
    const auto bytes = nb::cast<nb::bytes>(image);
    images.emplace_back(bytes.c_str(), bytes.size());
  }
  if (thrown) std::rethrow_exception(thrown);
  return images;
}

void PythonCallable::load_input(size_t tensor, const Span& row_major) {
  ask("load_input", tensor, region_of(row_major, reference_memory_));
}

std::vector<ProblemHost::Evaluated> PythonCallable::evaluate(const Evaluation& request) {
  const Precision& precision = request.precision;
  const kg::Rounding r = rounding_for(precision, false);
  // In the order of Level's fields.
  const nb::tuple level = nb::make_tuple(r.unit, operand_unit(precision), r.sum_unit, r.chain,
                                         precision.rounding <= OutputRounding::Nearest,
                                         precision.as_written || request.added, request.added);
  std::vector<Evaluated> found;
  for (const auto& [exact, slope, middle_slope, vanishes] :
       nb::cast<std::vector<std::tuple<bool, double, double, bool>>>(
           ask("evaluate", regions(request.inputs, reference_memory_), regions(request.expected, reference_memory_),
               level)))
    found.push_back({exact, slope, middle_slope, vanishes});
  return found;
}

}  // namespace kgauge
