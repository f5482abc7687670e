// Cuts the text of an expression into numbers, words and signs.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace kgauge {

// Flash attention takes 150.
constexpr size_t kMaxTokens = 4096;

struct Token {
  enum class Kind { Number, Word, Text, Sign, LineEnd, End };
  Kind kind;
  std::string text;
  int line;
};

// Signs get their usual spelling, and only a line that completes a statement gives a LineEnd. The last token is End.
std::vector<Token> tokenize(std::string_view text, const Location& where);

}  // namespace kgauge
