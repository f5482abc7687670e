// Runs rounds until each pair is decided or the budget is spent. It knows no process and no real clock.
#pragma once

#include <functional>

#include "model/comparison.h"

namespace kgauge {

// Measures its open pairs once more, and adds a log ratio to each. Returns false if it had nothing left to do.
using RoundSource = std::function<bool(int round)>;

// Sources may add pairs as they go.
void run_rounds(Comparison& comparison, const std::vector<RoundSource>& sources, const std::function<double()>& now_s);

}  // namespace kgauge
