#include "base/tokens.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace kgauge {
namespace {

bool starts_word(char c) { return is_letter(c) || c == '_'; }

// The length of the number or word that `text` starts with.
size_t word_length(std::string_view text, bool number) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  size_t n = 1;
  for (; n < text.size(); ++n) {
    const char c = text[n];
    const bool exponent_sign =
        number && !is_hex && (c == '+' || c == '-') && (text[n - 1] == 'e' || text[n - 1] == 'E');
    if (!is_digit(c) && !starts_word(c) && c != '.' && !exponent_sign) break;
  }
  return n;
}

// A sign's length and its usual spelling, or length 0.
std::pair<size_t, std::string_view> read_sign(std::string_view text) {
  for (const std::string_view sign : {"//", "<=", ">=", "==", "!=", "<<", ">>", "+="}) {
    if (text.starts_with(sign)) return {sign.size(), sign};
  }
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kSpellings{
      {{"**", "^"}, {"&&", "and"}, {"||", "or"}, {"!", "not"}, {"\xE2\x88\x92", "-"}}};
  for (const auto& [typed, usual] : kSpellings) {
    if (text.starts_with(typed)) return {typed.size(), usual};
  }
  return {has_text("+-*/%^&|<>=()[],:", text.substr(0, 1)) ? 1 : 0, text.substr(0, 1)};
}

}  // namespace

std::vector<Token> tokenize(std::string_view text, const Location& where) {
  std::vector<Token> tokens;
  int line = where.line;
  int open = 0;
  while (!text.empty()) {
    const char c = text[0];
    size_t length = 1;
    if (c == '#') {
      length = std::min(text.find('\n'), text.size());
    } else if (c == '\n' || c == ';') {
      const bool ends = !tokens.empty() && tokens.back().kind != Token::Kind::LineEnd &&
                        (tokens.back().kind != Token::Kind::Sign || has_text(")]", tokens.back().text));
      if (ends && open <= 0) tokens.push_back({Token::Kind::LineEnd, "the end of the line", line});
      if (c == '\n') ++line;
    } else if (is_digit(c) || (c == '.' && text.size() > 1 && is_digit(text[1]))) {
      length = word_length(text, true);
      tokens.push_back({Token::Kind::Number, std::string(text.substr(0, length)), line});
    } else if (starts_word(c)) {
      length = word_length(text, false);
      const std::string word(text.substr(0, length));
      const bool keyword = word == "and" || word == "or" || word == "not" || word == "if";
      tokens.push_back({keyword ? Token::Kind::Sign : Token::Kind::Word, word, line});
    } else if (c == '\'' || c == '"') {
      const size_t close = text.substr(0, text.find('\n')).find(c, 1);
      if (close == std::string_view::npos) fail(where.at_line(line), "a quote is never closed; add the closing {}", c);
      length = close + 1;
      tokens.push_back({Token::Kind::Text, std::string(text.substr(1, close - 1)), line});
    } else if (const auto [sign_length, sign] = read_sign(text); sign_length > 0) {
      length = sign_length;
      open += static_cast<int>(c == '(' || c == '[') - static_cast<int>(c == ')' || c == ']');
      tokens.push_back({Token::Kind::Sign, std::string(sign), line});
    } else if (text.starts_with("\xC2\xA0")) {  // a no-break space, pasted from a web page
      length = 2;
    } else if (c == '{') {
      fail(where.at_line(line), "braces have no meaning in an expression; write the name bare, as in BLOCK * 2");
    } else if (!has_text(" \t\r", {&c, 1})) {
      while (length < text.size() && (text[length] & 0xC0) == 0x80) ++length;
      fail(
          where.at_line(line),
          "'{}' has no meaning in an expression; the operators are + - * / // % ^ & | << >> < <= > >= == != and or not",
          text.substr(0, length));
    }
    text.remove_prefix(length);
    if (tokens.size() > kMaxTokens) {
      fail(where, "the text has more than {} names, numbers and signs; use a C++ reference instead", kMaxTokens);
    }
  }
  if (!tokens.empty() && tokens.back().kind == Token::Kind::LineEnd) tokens.pop_back();
  tokens.push_back({Token::Kind::End, "the end", tokens.empty() ? line : tokens.back().line});
  return tokens;
}

}  // namespace kgauge
