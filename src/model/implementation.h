// An Implementation: one variant of one kernel, as source for a backend or as a callable in a runtime.
#pragma once

#include <algorithm>

#include "model/problem.h"

namespace kgauge {

struct Tolerance {
  double rtol = 0, atol = 0;
  bool operator==(const Tolerance&) const = default;
};
KGAUGE_FIELDS(Tolerance, rtol, atol)

struct Constant {
  std::string name;
  Argument value;
  Location where;
};
KGAUGE_FIELDS(Constant, name, value, where)

struct Step {
  int code = 0, launch = 0;
};
KGAUGE_FIELDS(Step, code, launch)

// Of a kernel that a benchmark program or a script holds.
struct Hosting {
  Location where;
  Scope scope;  // all that it may ask for: axes, params and derived values
};
KGAUGE_FIELDS(Hosting, where, scope)

// A `where` that names resources, and so can be decided only once the code is built.
struct LateCondition {
  std::string text, why;
  Location where;
  Scope scope;
};
KGAUGE_FIELDS(LateCondition, text, why, where, scope)

struct Implementation {
  std::vector<std::vector<int>> layouts;  // for each of the problem's tensors, or none if all are row-major
  std::vector<Tensor> scratch;
  std::vector<Code> codes;
  std::vector<Step> steps;
  std::vector<Constant> constants;
  // What it is held to.
  Precision precision;
  std::optional<Tolerance> tolerance;
  std::vector<std::optional<Tolerance>> own_tolerances;  // by tensor, in its place; may be empty
  Strings early_inputs;  // those that it may read before the kernel in front has finished
  bool rotate = true;
  std::optional<Hosting> hosting;
  std::optional<LateCondition> condition;
  // In place of codes and steps. It does not travel, so the process that holds it sets it.
  std::shared_ptr<Callable> callable;

  [[nodiscard]] std::optional<Tolerance> tolerance_of(size_t tensor) const {
    return tensor < own_tolerances.size() && own_tolerances[tensor] ? own_tolerances[tensor] : tolerance;
  }
  // Whether the user's own code makes the launches.
  [[nodiscard]] bool has_host_code() const {
    return callable || std::any_of(codes.begin(), codes.end(), std::mem_fn(&Code::on_host));
  }
  [[nodiscard]] Location where() const {
    return hosting ? hosting->where : codes.empty() ? Location{} : codes[0].where;
  }
};

template <typename AnyArchive>
void fields(AnyArchive& archive, Implementation& implementation) {
  auto& [layouts, scratch, codes, steps, constants, precision, tolerance, own_tolerances, early_inputs, rotate, hosting,
         condition, callable] = implementation;
  archive.all(
      "layouts, scratch, codes, steps, constants, precision, tolerance, own_tolerances, early_inputs, rotate, hosting, "
      "condition",
      layouts, scratch, codes, steps, constants, precision, tolerance, own_tolerances, early_inputs, rotate, hosting,
      condition);
}

}  // namespace kgauge
