// What a spec may say of a kernel or a reference in Python, and on which devices such a kernel runs.
#pragma once

#include "spec/spec.h"

namespace kgauge {

// Of a kernel, a step or a reference.
bool is_python(const Item& owner);
// Fails on a key that is only for Python if this is none, and on one that means nothing to Python if it is.
void check_python_keys(const Item& owner, const Backend& backend);

// Gives a backend to each kernel that floats, and a copy for each further one. `named` are the user's devices.
void place_python_kernels(Spec& spec, const std::vector<DeviceName>& named);

}  // namespace kgauge
