// A benchmark program: its lambdas as the worker's catalogue.
#include "api/registry.h"
#include "cli/command_line.h"
#include "run/hosts.h"
#include "spec/tensors.h"

namespace kgauge {

struct api::Args::State {
  const Case& c;
  std::vector<Span> tensors;
  kgauge::Device& device;
  bool* follows_variant;  // null unless this is a reference's
  std::vector<Tensor> declared = tensors_of(c);

  [[nodiscard]] size_t tensor(std::string_view name) const {
    const int place = find_tensor(declared, name);
    if (place < 0 || place >= std::ssize(tensors) || tensors[place].buffer == nullptr)
      fail(where(), "the lambda asks for the tensor '{}'; {}", name, suggest(name, tensor_names(declared)));
    return place;
  }
  [[nodiscard]] const Value& value(std::string_view name) const {
    const Value* found = find_value(c.implementation.hosting->scope, name);
    if (found == nullptr)
      fail(where(), "the lambda asks for '{}', which is no axis or param; {}", name,
           suggest(name, names_in(c.implementation.hosting->scope)));
    // The derived values come after the params, and may rest on them.
    const Scope& scope = c.implementation.hosting->scope;
    if (in_reference() && !c.variant.empty() && found >= find_value(scope, c.variant[0].first)) *follows_variant = true;
    return *found;
  }
  [[nodiscard]] bool in_reference() const { return follows_variant != nullptr; }
  [[nodiscard]] Location where() const {
    return in_reference() ? c.problem->reference.where : c.implementation.where();
  }
};

namespace {

class Lambdas : public Callable, public ProblemHost {
 public:
  Lambdas(const Case& c, Device& device, const api::Function& kernel, const api::Function& reference)
      : case_(c), device_(device), kernel_(kernel), reference_(reference) {}

  Call bind(const std::vector<Span>& tensors) override { return call_of(kernel_, {case_, tensors, device_, nullptr}); }
  Call bind_reference(const std::vector<Span>& tensors) override {
    return call_of(reference_, {case_, tensors, device_, &follows_variant_});
  }
  [[nodiscard]] bool follows_variant() const override { return follows_variant_; }

 private:
  static Call call_of(const api::Function& function, api::Args::State state) {
    return [&function, state = std::move(state)] {
      function(api::Args(state));
      end_if_forked();
    };
  }

  const Case& case_;
  Device& device_;
  const api::Function& kernel_;
  const api::Function& reference_;
  bool follows_variant_ = false;
};

Described describe_registered() {
  Described described;
  for (const api::Benchmark::State& state : registered_benchmarks()) {
    if (!state.mistake.empty()) throw Error({}, state.mistake);
    if (state.kernels.empty()) fail(state.root.where, "this benchmark has no kernel; add a call of kernel()");
    described.specs.push_back(state.root);
  }
  return described;
}

// Null if the program does not hold the kernel.
std::shared_ptr<Lambdas> lambdas_of(const Case& given, Device& device) {
  const Backend* backend = parse_device_name(given.device).backend;
  for (const api::Benchmark::State& state : registered_benchmarks()) {
    for (size_t i = 0; i < state.kernels.size() && state.root.find("name")->text() == given.benchmark; ++i) {
      const Item& kernel = state.root.find("kernel")->items[i];
      // Two benchmarks may share a name and differ in their axes.
      if (kernel.find("name")->text() != given.kernel || find_backend(kernel.find("backend")->text()) != backend ||
          kernel.where.prefix() != given.implementation.where().prefix())
        continue;
      return std::make_shared<Lambdas>(given, device, state.kernels[i], state.reference);
    }
  }
  return nullptr;
}

Results run_registered(const Task& task, Device& device, const OnPhase& on_phase) {
  Task own = task;
  for (size_t i = 0; i < task.cases.size(); ++i) {
    const std::shared_ptr<Lambdas> lambdas = lambdas_of(task.cases[i], device);
    if (!lambdas) {
      const Failure failure{Cause::BadInput,
                            "the program no longer holds this kernel; register the same ones in every run"};
      Results refused(task.cases.size(), result_for(task.cases[i], failure));
      return refused;
    }
    const auto problem = std::make_shared<Problem>(*task.cases[i].problem);
    problem->host = lambdas;
    own.cases[i].problem = problem;
    own.cases[i].implementation.callable = lambdas;
  }
  return Executor().run(own, std::vector(own.cases.size(), &device), on_phase);
}

}  // namespace

void* api::Args::address(std::string_view tensor, int float_bits) const {
  const size_t place = state_.tensor(tensor);
  const DType held = state_.in_reference() ? DType::F64 : state_.declared[place].dtype;
  if (float_bits != 0 && held != (float_bits == 32 ? DType::F32 : DType::F64)) {
    fail(state_.where(), "the lambda reads '{}' as f{}, and {} {}; ask for that type", tensor, float_bits,
         state_.in_reference() ? "in a reference every tensor is" : "it is", dtype_name(held));
  }
  return state_.tensors[place].pointer();
}

int64_t api::Args::elements(std::string_view tensor) const {
  return element_count(state_.declared[state_.tensor(tensor)].shape);
}

int64_t api::Args::integer(std::string_view name) const {
  const Value& value = state_.value(name);
  if (const auto* whole = std::get_if<int64_t>(&value)) return *whole;
  return evaluate_integer({.kind = Expr::Kind::Name, .name = std::string(name), .line = state_.where().line},
                          state_.c.implementation.hosting->scope, state_.where());
}

double api::Args::real(std::string_view name) const {
  const auto* real = std::get_if<double>(&state_.value(name));
  return real != nullptr ? *real : static_cast<double>(integer(name));
}

std::string api::Args::text(std::string_view name) const { return format_value(state_.value(name)); }
api::Stream api::Args::stream() const { return {reinterpret_cast<void*>(state_.device.stream())}; }
api::Handle api::Args::buffer(std::string_view tensor) const {
  return {state_.tensors[state_.tensor(tensor)].buffer->handle()};
}
int64_t api::Args::offset_bytes(std::string_view tensor) const {
  return state_.tensors[state_.tensor(tensor)].offset_bytes;
}

int api::run_main(int argc, char** argv) {
  // `program_version` looks for this in the file, so the compiler must not drop it.
  [[maybe_unused]] const char* volatile mark = KGAUGE_MARK_START KGAUGE_MARK_END KGAUGE_HANDSHAKE;
  const Catalogue catalogue{describe_registered, run_registered};
  return command_line(argc, argv, &catalogue);
}

}  // namespace kgauge
