// The lower layer, for one-off experiments. It verifies nothing. Failures are thrown as std::runtime_error.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "kgauge/basics.hpp"
#include "kgauge/timing.hpp"

namespace kgauge::api {

template <typename T>
constexpr const char* dtype_of() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "name the dtype of any other type yourself");
  if (std::is_same_v<T, bool>) return "bool";
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? "f32" : "f64";
  if (sizeof(T) == 1) return std::is_signed_v<T> ? "i8" : "u8";
  return sizeof(T) == 2 ? "i16" : sizeof(T) == 8 ? "i64" : std::is_signed_v<T> ? "i32" : "u32";
}

// Memory on a device. Copies of a Buffer share it.
class Buffer {
 public:
  struct State;
  explicit Buffer(std::shared_ptr<State> state) : state_(std::move(state)) {}

  [[nodiscard]] std::string dtype() const;
  [[nodiscard]] std::int64_t size_bytes() const;
  // The device's own address of it. Null on OpenCL.
  [[nodiscard]] void* data() const;
  // On Metal, its MTLBuffer.
  [[nodiscard]] void* handle() const;

  // Each moves the whole buffer, and fails unless that has `size_bytes`.
  void write(const void* from, std::int64_t size_bytes) const;
  void read(void* to, std::int64_t size_bytes) const;
  template <typename T>
  [[nodiscard]] std::vector<T> read() const {
    std::vector<T> values(static_cast<std::size_t>(size_bytes()) / sizeof(T));
    read(values.data(), static_cast<std::int64_t>(values.size() * sizeof(T)));
    return values;
  }

  [[nodiscard]] const State& state() const { return *state_; }

 private:
  std::shared_ptr<State> state_;
};

// An argument or a constant. A number has the dtype of its C++ type.
struct Arg {
  enum class Kind { Buffer, Integer, Real, Stream, Null, Local };

  Arg(const Buffer& memory) : kind(Kind::Buffer), buffer(memory) {}
  template <typename T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  Arg(T number) : Arg(std::is_same_v<T, std::uint16_t> ? "u16" : dtype_of<T>(), number) {}
  // As in Arg("bf16", 0.5).
  template <typename T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  Arg(std::string type, T number)
      : kind(std::is_integral_v<T> ? Kind::Integer : Kind::Real),
        dtype(std::move(type)),
        integer(std::is_integral_v<T> ? static_cast<std::int64_t>(number) : 0),
        real(static_cast<double>(number)) {}
  Arg(Stream /*the device's*/) : kind(Kind::Stream) {}
  Arg(std::nullptr_t) : kind(Kind::Null) {}
  // OpenCL's local memory.
  static Arg local(std::int64_t size_bytes) {
    Arg arg(size_bytes);
    arg.kind = Kind::Local;
    return arg;
  }

  Kind kind;
  std::optional<Buffer> buffer;
  std::string dtype;
  std::int64_t integer = 0;
  double real = 0;
};

// Enqueues one launch. It keeps its kernel and its buffers alive.
using Launch = std::function<void()>;
using Extents = std::vector<std::int64_t>;

class Kernel {
 public:
  struct State;
  explicit Kernel(std::shared_ptr<State> state) : state_(std::move(state)) {}

  // Builds it, through the disk cache, and checks the arguments against its parameters. `grid` counts blocks.
  [[nodiscard]] Launch bind(const Extents& grid, const Extents& block, const std::vector<Arg>& args,
                            std::int64_t shared_bytes = 0, Where where = Where::here()) const;
  // For a host function, as all CPU kernels are.
  [[nodiscard]] Launch bind(const std::vector<Arg>& args, Where where = Where::here()) const;

  bool operator==(const Kernel& other) const { return state_ == other.state_; }

 private:
  std::shared_ptr<State> state_;
};

// A source file.
class Library {
 public:
  struct State;
  explicit Library(std::shared_ptr<State> state) : state_(std::move(state)) {}

  // The same entry with the same constants gives the same kernel. On CUDA the constants are __constant__ symbols. On
  // OpenCL and the CPU, which have none, they are macros of their types. On Metal they are function constants, by name
  // or by index.
  [[nodiscard]] Kernel kernel(const std::string& entry, const std::map<std::string, Arg>& constants = {},
                              Where where = Where::here()) const;

 private:
  std::shared_ptr<State> state_;
};

struct BuildOptions {
  std::map<std::string, std::string> defines;
  std::vector<std::string> flags, include, link;
};

struct Timing {
  double median_us = 0, mean_us = 0, min_us = 0, p10_us = 0;
  std::array<double, 2> ci_us{};  // 95%, of the median
  std::vector<double> samples_us;
  bool stable = false;  // the median is known to 0.5%
  std::string timer, cold_by;
  std::vector<std::string> notes;
};

struct Bound {
  std::string bound;  // "memory", "compute" or "launch"
  std::string roof;
  double peak = 0;  // of that roof: GB/s, GFLOP/s or µs
  double bound_us = 0;
};

class Device {
 public:
  struct State;
  // "cpu", "cuda", "metal", "opencl:1".
  explicit Device(const std::string& name);

  [[nodiscard]] std::string id() const;
  [[nodiscard]] std::string name() const;
  [[nodiscard]] Stream stream() const;

  [[nodiscard]] Library load(const std::string& source_path, const BuildOptions& options = {},
                             Where where = Where::here()) const;
  // It starts as zeros.
  [[nodiscard]] Buffer buffer(const std::string& dtype, std::int64_t elements) const;
  template <typename T>
  [[nodiscard]] Buffer buffer(const std::vector<T>& values) const {
    Buffer made = buffer(dtype_of<T>(), static_cast<std::int64_t>(values.size()));
    made.write(values.data(), static_cast<std::int64_t>(values.size() * sizeof(T)));
    return made;
  }
  void finish() const;

  // Of whatever `launch` enqueues, by the timer and the stopping rule of `kgauge run`.
  [[nodiscard]] Timing time(const Launch& launch, const TimeOptions& options = {}) const;
  // The least time for this work. The first call on a machine measures the device's ceilings.
  [[nodiscard]] Bound bound(double bytes, double flops = 0, const std::string& dtype = "f32", bool cold = true) const;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace kgauge::api
