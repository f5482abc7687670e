// Lets a test look at the message of an expected error.
#pragma once

#include <string>

#include "base/error.h"

namespace kgauge {

// The message of the Error that `action` throws, or "" if it throws none.
template <typename F>
std::string error_of(F action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

}  // namespace kgauge
