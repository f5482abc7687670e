// What must hold when any text at all is read as an input.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "base/error.h"

namespace kgauge {

inline void insist(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "this does not hold: %s\n", what);
  std::abort();
}

// Only Error may be thrown, and it names one of the text's lines in `file`.
template <typename Action>
void allow_located_error(std::string_view text, const std::string& file, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    insist(std::string_view(error.what()).starts_with(file + ":"), error.what());
    const long line = std::strtol(error.what() + file.size() + 1, nullptr, 10);
    insist(line >= 1 && line <= 1 + std::count(text.begin(), text.end(), '\n'), error.what());
  }
}

}  // namespace kgauge
