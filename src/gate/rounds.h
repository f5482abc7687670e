// Plays rounds until each pair is decided or the budget is spent. It knows no process and no real clock.
#pragma once

#include <functional>

#include "gate/comparison.h"

namespace kgauge {

// Measures its open pairs once more, and adds a log ratio to each. Returns false if it had nothing left to do.
using Player = std::function<bool(int round)>;

// Players may add pairs as they go.
void play_rounds(Comparison& comparison, const std::vector<Player>& players, const std::function<double()>& now_s);

}  // namespace kgauge
