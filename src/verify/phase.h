// What a worker is doing, which decides whose time it is and who is blamed if the worker is lost.
#pragma once

#include <functional>

namespace kgauge {

enum class Phase { Build, Load, LoadReference, Reference, Verify, Time };
using OnPhase = std::function<void(Phase)>;

// Only this time counts against --timeout.
inline bool is_users_time(Phase phase) { return phase != Phase::Build && phase != Phase::Reference; }

}  // namespace kgauge
