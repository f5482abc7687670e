// How much a number that a formula folds depends on the rounding of the numbers that it is made of.
#pragma once

#include "base/value.h"

namespace kgauge {

// How far the value moves, at most, for a relative change of 1 in each of its parts that f32 cannot hold. A kernel that
// is handed beta = 0.999 and works out 1 - beta has a thousand times the relative error of beta.
double carried_error(const Expr& constant, const Scope& scope, const Location& where);

}  // namespace kgauge
