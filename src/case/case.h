// A Case: one kernel, at one point of its axes, on one device. It is plain data, so it can be sent to a worker.
#pragma once

#include <optional>

#include "base/tensor_file.h"
#include "base/value.h"
#include "case/callable.h"
#include "device/code.h"
#include "device/facts.h"
#include "formula/formula.h"
#include "formula/precision.h"

namespace kgauge {

struct Fill {
  enum class Kind { Normal, Uniform, Integers, Constant, File, Given };  // the case's callable loads a Given one
  Kind kind = Kind::Normal;
  // The mean and deviation, the limits (the upper one excluded), or the constant. Given data that repeats has b = 0.
  double a = 0, b = 1;
  std::string text = "normal(0, 1)";
  std::string path, name;  // File; `name` is set if the user picked a tensor in it
  Location where;

  [[nodiscard]] bool is_random() const { return kind != Kind::Constant && kind != Kind::File && kind != Kind::Given; }
};

// One that is neither an input nor an output is scratch.
struct Tensor {
  std::string name;
  DType dtype = DType::F32;
  Shape shape;
  bool input = false, output = false;
  std::vector<Fill> fills;  // for an output or scratch, its `init`
  std::vector<int> layout;  // the dimensions in memory, slowest first; empty for row-major
  Location where;

  [[nodiscard]] int64_t bytes() const { return size_bytes(dtype, shape); }
  [[nodiscard]] bool is_written() const { return output || !input; }
  // It is written and has a starting value, so it must be put back before each launch.
  [[nodiscard]] bool is_restored() const { return is_written() && !fills.empty(); }
  // A shorter list of fills goes back to its first.
  [[nodiscard]] const Fill& fill(size_t set) const { return fills.at(set < fills.size() ? set : 0); }
};

struct Reference {
  // The case's callable gives a Twofold one, in fp64 and at working precision.
  enum class Kind { None, Formula, Function, Files, Twofold };
  Kind kind = Kind::None;
  std::string formula;
  Scope scope;              // the names that the formula may use
  Code function;            // with no source, it is the callable's
  std::vector<Fill> files;  // one for each output, in order
  Location where;
};

struct Tolerance {
  double rtol = 0, atol = 0;
};

struct Constant {
  std::string name;
  Argument value;
  Location where;
};

struct Step {
  int code = 0, launch = 0;
};

// Its side in a table of the CPU against a device. On the device, it is also timed with its copies.
enum class Offload { No, Host, Device };

// What names a case, in a Case and in its Result.
struct CaseName {
  std::string id, benchmark, kernel, device;
  Scope axes;
  Scope variant;      // params and defines
  bool timed = true;  // false for a [check] shape
};

// Of a kernel that a benchmark program or a script holds.
struct Hosting {
  Location where;
  Scope scope;  // all that it may ask for: axes, params and derived values
};

struct Case : CaseName {
  std::string skip_reason;  // if set, nothing below is
  std::vector<Tensor> tensors;
  Reference reference;
  std::vector<Code> codes;
  std::vector<Step> steps;
  std::vector<Constant> constants;
  Precision precision;
  std::optional<Tolerance> tolerance;
  bool rotate = true;
  Offload offload = Offload::No;
  std::optional<double> flops;
  double bytes = 0;
  Strings notes;
  std::optional<Hosting> hosting;
  // In place of codes and steps. It does not travel, so the process that holds it sets it.
  std::shared_ptr<Callable> callable;
  bool new_values = true;  // false where the reference does not follow the inputs

  [[nodiscard]] Location where() const {
    return hosting ? hosting->where : codes.empty() ? Location{} : codes[0].where;
  }
};

// A file's only tensor is taken whatever its name, unless the user named one.
inline TensorSource tensor_source(const Fill& fill, const Tensor& tensor) {
  return {fill.path, fill.name.empty() ? tensor.name : fill.name, fill.name.empty()};
}

// The number of sets of fills.
size_t fill_sets(const Case& c);
// "normal(0, 1)", or "x: uniform(0, 1), w: ones".
std::string describe_fills(const Case& c, size_t set);

// Sets the bytes and the precision that follow from the tensors alone.
void set_default_standard(Case& c);
// Sets the reference and the costs that follow from it. `counted` is false if the user gives the FLOPs.
void set_formula(Case& c, std::string formula, Scope scope, const Location& where, bool counted);

// Each FormulaTensor's `source` is its place among the case's tensors.
Formula formula_of(const Case& c);

// Fails at the largest tensor's line unless the tensors, and `extra_bytes`, fit.
void check_fits(const std::vector<Tensor>& tensors, const DeviceInfo& device, double extra_bytes = 0);

}  // namespace kgauge
