// The host's steady clock, in seconds.
#pragma once

#include <chrono>
#include <thread>

namespace kgauge {

inline double now_s() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline void sleep_s(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

}  // namespace kgauge
