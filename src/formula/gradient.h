// Derives the statements of a gradient from those of a formula, in reverse mode.
#pragma once

#include "formula/formula.h"

namespace kgauge {

// Replaces each statement whose value is a Call of "grad". Its args are Loads with no subscripts: of the result, of
// what it is differentiated by, and unless the result is a scalar, of the result's own gradient.
void derive_gradients(Formula& formula);

}  // namespace kgauge
