// Benchmarks whose kernels are lambdas. Each call here stands for a key of a spec, and takes the same text.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "kgauge/basics.hpp"

namespace kgauge::api {

// What a kernel or a reference is called with. A name that it lacks makes the case an error.
class Args {
 public:
  struct State;
  explicit Args(const State& state) : state_(state) {}

  // A tensor's memory, on the kernel's device. In a reference, every tensor is doubles in host memory.
  template <typename T = void>
  T* data(std::string_view tensor) const {
    using Plain = std::remove_cv_t<T>;
    return static_cast<T*>(address(tensor, std::is_same_v<Plain, float> ? 32 : std::is_same_v<Plain, double> ? 64 : 0));
  }
  // On Metal, the MTLBuffer that holds it, and where in that it starts.
  [[nodiscard]] Handle buffer(std::string_view tensor) const;
  [[nodiscard]] std::int64_t offset_bytes(std::string_view tensor) const;
  [[nodiscard]] std::int64_t elements(std::string_view tensor) const;
  // An axis, a param or a `let` value.
  [[nodiscard]] std::int64_t integer(std::string_view name) const;
  [[nodiscard]] double real(std::string_view name) const;
  // For a dtype, kgauge's name of it: "bf16".
  [[nodiscard]] std::string text(std::string_view name) const;
  // On Metal it is a compute encoder, which the lambda must not end.
  [[nodiscard]] Stream stream() const;

 private:
  [[nodiscard]] void* address(std::string_view tensor, int float_bits) const;

  const State& state_;
};

using Function = std::function<void(const Args&)>;

// A number, or text such as a dtype's name or an expression.
struct AxisValue {
  template <typename T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  AxisValue(T number) : value(static_cast<std::conditional_t<std::is_integral_v<T>, std::int64_t, double>>(number)) {}
  AxisValue(const char* text) : value(std::string(text)) {}
  AxisValue(std::string text) : value(std::move(text)) {}

  std::variant<std::int64_t, double, std::string> value;
};
using AxisValues = std::vector<AxisValue>;

// Mistakes are reported when the program runs, at the line of the call.
class Benchmark {
 public:
  struct State;
  explicit Benchmark(State& state) : state_(&state) {}

  // Takes the tensors, the reference and the axes of a built-in op.
  Benchmark op(const std::string& name, Where where = Where::here());
  // Several names move together: axis("M,N", {64, 64, 128, 32}) has two rows.
  Benchmark axis(const std::string& names, const AxisValues& values, Where where = Where::here());
  // Further values, which are verified and not timed.
  Benchmark check(const std::string& names, const AxisValues& values, Where where = Where::here());
  Benchmark let(const std::string& name, const std::string& expression, Where where = Where::here());
  // `type` is as in "f32[rows, d]". All fills are verified, and the first is timed.
  Benchmark input(const std::string& name, const std::string& type, const std::vector<std::string>& fills = {},
                  Where where = Where::here());
  Benchmark output(const std::string& name, const std::string& type, const std::string& init = "",
                   Where where = Where::here());
  Benchmark formula(const std::string& text, Where where = Where::here());
  Benchmark reference(Function on_doubles, Where where = Where::here());
  Benchmark flops(const AxisValue& amount, Where where = Where::here());
  Benchmark bytes(const AxisValue& amount, Where where = Where::here());

  // `backend` is "cpu", "cuda" or "metal". On a GPU, `launch` enqueues its work on the stream and does not wait.
  Benchmark kernel(const std::string& name, const std::string& backend, Function launch, Where where = Where::here());
  // These belong to the last kernel.
  Benchmark param(const std::string& names, const AxisValues& values, Where where = Where::here());
  Benchmark only_where(const std::string& condition, Where where = Where::here());
  Benchmark scratch(const std::string& name, const std::string& type, const std::string& init = "",
                    Where where = Where::here());
  Benchmark layout(const std::string& tensor, const AxisValues& order, Where where = Where::here());
  Benchmark precision(const std::string& format, Where where = Where::here());
  Benchmark accumulate(const std::string& format, Where where = Where::here());
  Benchmark rounding(const std::string& way, Where where = Where::here());
  Benchmark early_inputs(const AxisValues& names, Where where = Where::here());
  Benchmark tolerance(double rtol, double atol, Where where = Where::here());
  Benchmark no_rotation(Where where = Where::here());

 private:
  State* state_;
};

// Registers a benchmark for the life of the program.
Benchmark benchmark(const std::string& name, Where where = Where::here());

// kgauge's command line, over the registered benchmarks. kgauge::main is this and nothing else. The program is started
// again as each worker, so whatever comes before this call runs there too.
int run_main(int argc, char** argv);

}  // namespace kgauge::api

#define KGAUGE_JOIN_WORDS(a, b) a##b
#define KGAUGE_JOIN(a, b) KGAUGE_JOIN_WORDS(a, b)
// Registers a benchmark from outside any function: KGAUGE_BENCHMARK("name").axis(..).kernel(..);
#define KGAUGE_BENCHMARK(name) \
  [[maybe_unused]] static const auto KGAUGE_JOIN(kgauge_benchmark_, __COUNTER__) = ::kgauge::api::benchmark(name)
