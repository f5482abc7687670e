// The one error type, which carries the place in the user's input that caused it.
#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <utility>

#include "base/cause.h"

namespace kgauge {

struct Location {
  std::string file;
  int line = 0;  // 0 when the fault is in the file as a whole

  [[nodiscard]] Location at_line(int other) const { return {file, other}; }
  // "file:line: ", or as much of that as is known.
  [[nodiscard]] std::string prefix() const {
    if (file.empty()) return "";
    return line > 0 ? fmt::format("{}:{}: ", file, line) : file + ": ";
  }
  bool operator==(const Location&) const = default;
};

class Error : public std::runtime_error {
 public:
  Error(const Location& where, const std::string& message, Cause cause = Cause::BadInput)
      : std::runtime_error(where.prefix() + message), located_(!where.file.empty()), cause_(cause) {}
  [[nodiscard]] bool located() const { return located_; }
  [[nodiscard]] Cause cause() const { return cause_; }
  // For a message that starts with its place already.
  [[nodiscard]] Error as_located() const {
    Error copy = *this;
    copy.located_ = true;
    return copy;
  }

 private:
  bool located_;
  Cause cause_;
};

// A kernel faulted on its device. Nothing more can be trusted in this process.
class KernelFault : public Error {
 public:
  explicit KernelFault(const std::string& message, Cause cause = Cause::Fault) : Error({}, message, cause) {}
};

template <typename... Args>
[[noreturn]] void fail_as(Cause cause, const Location& where, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(where, fmt::format(format, std::forward<Args>(args)...), cause);
}

template <typename... Args>
[[noreturn]] void fail(const Location& where, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(where, fmt::format(format, std::forward<Args>(args)...));
}

// Runs `action`, and gives `where` to any error of its that has no place yet.
template <typename Action>
auto blame(const Location& where, const Action& action) {
  try {
    return action();
  } catch (const KernelFault&) {
    throw;
  } catch (const Error& error) {
    if (error.located()) throw;
    throw Error(where, error.what(), error.cause());
  }
}

}  // namespace kgauge
