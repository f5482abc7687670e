// What code can change in its process that would then apply to other code there.
#pragma once

#include <cfenv>
#include <cstdint>
#include <map>
#include <string>

namespace kgauge {

// Of the process, and of the thread that makes it.
class ProcessState {
 public:
  ProcessState();
  // The first thing that is otherwise `now`, such as "the floating-point mode". Empty if there is none. Drivers start
  // threads and open files as they go, so threads count only on request, and a few new descriptors do not.
  [[nodiscard]] std::string change_to(const ProcessState& now, bool with_threads) const;

 private:
  std::map<std::string, std::string> parts_;
  int64_t descriptors_, threads_;
};

// The code under test may change rounding or flush subnormals. References and checks must not inherit that.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    std::fegetenv(&before_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() { std::fesetenv(&before_); }

 private:
  std::fenv_t before_{};
};

}  // namespace kgauge
