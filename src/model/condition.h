// The part of a kernel's `where` that names resources: "resources.registers <= 128".
#pragma once

#include "model/case.h"

namespace kgauge {

// Fails on a resource that there is not.
bool names_resources(const Expr& expr, const Location& where);
// Whether the parts of an `and` that name no resource hold.
bool holds_before_build(const Expr& expr, const Scope& scope, const Location& where);
// The refusal, if it does not hold. Of several kernels, each name means the worst.
std::optional<Failure> check_condition(const LateCondition& condition, const std::vector<Resources>& kernels);

}  // namespace kgauge
