// Finds the statements that read one another's results, and puts all statements in an order that can be evaluated.
#pragma once

#include "formula/formula.h"

namespace kgauge {

enum class Authorship { User, Derived };

// Sets each statement's `recurrence`, and each tensor's `step_dim` and `lag`. A user's statements may read a later one
// only in a recurrence, which must run forwards.
void order_statements(Formula& formula, Authorship authorship);

// Rewrites y[t] = where(t > 0, y[t-1], 0) + x[t] as a running sum, which any kernel may regroup.
void rewrite_running_sum(Formula& formula, Statement& statement);

}  // namespace kgauge
