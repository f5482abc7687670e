// A Problem: the tensors, their fills, the reference and the costs, at one point of the axes.
#pragma once

#include <memory>

#include "base/archive.h"
#include "base/tensor_file.h"
#include "base/value.h"
#include "device/code.h"
#include "device/facts.h"
#include "formula/formula.h"
#include "formula/precision.h"
#include "model/callable.h"

namespace kgauge {

struct Fill {
  // The problem's host loads a Given one. A Saved one is the value that the reference's formula gives it.
  enum class Kind { Normal, Uniform, Integers, Constant, File, Given, Permutation, Offsets, Expression, Saved };
  Kind kind = Kind::Normal;
  // The mean and deviation, the limits (the upper one excluded), or the constant. Given data that repeats has b = 0,
  // and a = 1 if it may be negated. A permutation's values lie below b, and offsets reach it in steps of at least a.
  double a = 0, b = 1;
  std::string text = "normal(0, 1)";
  std::string path, name;  // File; `name` is set if the user picked a tensor in it
  Location where;
  bool named = true;    // by the user, which makes it the input's domain
  std::string formula;  // Expression: a statement that defines the tensor
  Scope scope;

  // Each element by itself.
  [[nodiscard]] bool is_drawn() const {
    return kind == Kind::Normal || kind == Kind::Uniform || kind == Kind::Integers;
  }
  [[nodiscard]] bool is_random() const { return is_drawn() || kind == Kind::Permutation || kind == Kind::Offsets; }
  bool operator==(const Fill&) const = default;
};
KGAUGE_FIELDS(Fill, kind, a, b, text, path, name, where, named, formula, scope)

// One that is neither an input nor an output is scratch.
struct Tensor {
  std::string name;
  DType dtype = DType::F32;
  Shape shape;
  bool input = false, output = false;
  std::vector<Fill> fills;  // for an output or scratch, its `init`
  std::vector<int> layout;  // the dimensions in memory, slowest first; empty for row-major
  Location where;
  bool complex = false;  // the last dimension holds the real and the imaginary part

  [[nodiscard]] DType declared_type() const {
    return !complex ? dtype : dtype == DType::F32 ? DType::C64 : DType::C128;
  }
  [[nodiscard]] int64_t bytes() const { return size_bytes(dtype, shape); }
  [[nodiscard]] bool is_written() const { return output || !input; }
  // It is written and has a starting value, so it must be put back before each launch.
  [[nodiscard]] bool is_restored() const { return is_written() && !fills.empty(); }
  [[nodiscard]] bool is_saved() const { return !fills.empty() && fills[0].kind == Fill::Kind::Saved; }
  // A shorter list of fills goes back to its first.
  [[nodiscard]] const Fill& fill(size_t set) const { return fills.at(set < fills.size() ? set : 0); }
  bool operator==(const Tensor&) const = default;
};
KGAUGE_FIELDS(Tensor, name, dtype, shape, input, output, fills, layout, where, complex)

struct Reference {
  // The problem's host gives a Traced one.
  enum class Kind { None, Formula, Function, Files, Traced };

  Kind kind = Kind::None;
  std::string formula;
  Scope scope;              // the names that the formula may use
  Code function;            // with no source, it is the host's; a Traced one's is Python
  std::vector<Fill> files;  // one for each output, in order
  Location where;
};
KGAUGE_FIELDS(Reference, kind, formula, scope, function, files, where)

// The counts that the data may make smaller.
struct UpperLimits {
  bool flops = false, bytes = false;
  bool operator==(const UpperLimits&) const = default;
};
KGAUGE_FIELDS(UpperLimits, flops, bytes)

struct Problem {
  std::vector<Tensor> tensors;  // the inputs and the outputs, all row-major
  Reference reference;
  std::optional<double> flops;
  double bytes = 0;
  UpperLimits at_most;
  Strings notes;
  bool new_values = true;  // false where the reference does not follow the inputs
  // It does not travel, so the process that holds it sets it.
  std::shared_ptr<ProblemHost> host;
};

template <typename AnyArchive>
void fields(AnyArchive& archive, Problem& problem) {
  auto& [tensors, reference, flops, bytes, at_most, notes, new_values, host] = problem;
  archive.all("tensors, reference, flops, bytes, at_most, notes, new_values", tensors, reference, flops, bytes, at_most,
              notes, new_values);
}

// A file's only tensor is taken whatever its name, unless the user named one.
inline TensorSource tensor_source(const Fill& fill, const Tensor& tensor) {
  return {fill.path, fill.name.empty() ? tensor.name : fill.name, fill.name.empty()};
}

// A tensor of four bits may come from a file of its values too.
inline bool holds_packed_bytes(const HostTensor& file, const Tensor& tensor) {
  return kg::is_block(tensor.dtype) || (block_values(tensor.dtype) > 1 && file.shape != tensor.shape);
}

// The number of sets of fills.
size_t fill_sets(const Problem& problem);
// "normal(0, 1)", or "x: uniform(0, 1), w: ones".
std::string describe_fills(const Problem& problem, size_t set);

// The bytes and the precision that follow from the tensors alone.
double bytes_moved(const std::vector<Tensor>& tensors);
// Where the maths is unknown: whether an input looks like indices or lengths into a larger one.
bool may_skip_data(const std::vector<Tensor>& tensors);
Precision default_precision(const std::vector<Tensor>& tensors);
// Sets the reference and the costs that follow from it. `counted` is false if the user gives the FLOPs.
void set_formula(Problem& problem, std::string formula, Scope scope, const Location& where, bool counted);

// Each FormulaTensor's `source` is its place among the problem's tensors.
Formula formula_of(const Problem& problem);
// Of an Expression. Its one output has the source 0.
Formula formula_of(const Fill& fill, const Tensor& tensor);

// Whether it has a formula with a sine or a cosine of data or of indices.
bool has_waves(const Problem& problem);

// Fails at the largest tensor's line unless the tensors, and `extra_bytes`, fit.
void check_fits(const std::vector<Tensor>& tensors, const DeviceInfo& device, double extra_bytes = 0);

}  // namespace kgauge
