#include "base/expr.h"

#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "base/text.h"

namespace kgauge {
namespace {

// Trees are walked recursively, so their size is capped. Flash attention takes 150 tokens and nests 5 deep.
constexpr size_t kMaxTokens = 4096;
constexpr int kMaxNesting = 64;
constexpr int kMaxTreeDepth = 256;

struct Token {
  enum class Kind { Number, Word, Text, Sign, LineEnd, End };
  Kind kind;
  std::string text;
  int line;
};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool starts_word(char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// The length of the number or word that `text` starts with.
size_t word_length(std::string_view text, bool number) {
  size_t n = 1;
  for (; n < text.size(); ++n) {
    const char c = text[n];
    const bool exponent_sign = number && (c == '+' || c == '-') && (text[n - 1] == 'e' || text[n - 1] == 'E');
    if (!is_digit(c) && !starts_word(c) && c != '.' && !exponent_sign) break;
  }
  return n;
}

// A sign's length and its usual spelling, or length 0.
std::pair<size_t, std::string_view> read_sign(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 10> kSpellings{{{"**", "^"},
                                                                                      {"&&", "and"},
                                                                                      {"||", "or"},
                                                                                      {"//", "//"},
                                                                                      {"<=", "<="},
                                                                                      {">=", ">="},
                                                                                      {"==", "=="},
                                                                                      {"!=", "!="},
                                                                                      {"!", "not"},
                                                                                      {"\xE2\x88\x92", "-"}}};
  for (const auto& [typed, usual] : kSpellings) {
    if (text.starts_with(typed)) return {typed.size(), usual};
  }
  return {has_text("+-*/%^<>=()[],:", text.substr(0, 1)) ? 1 : 0, text.substr(0, 1)};
}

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
      fail(where.at_line(line),
           "'{}' has no meaning in an expression; the operators are + - * / // % ^ < <= > >= == != and or not",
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

int tree_depth(const Expr& expr) {
  int deepest = 0;
  for (const Expr& child : expr.args) deepest = std::max(deepest, tree_depth(child));
  for (const Expr& child : expr.over) deepest = std::max(deepest, tree_depth(child));
  return deepest + 1;
}

size_t tree_size(const Expr& expr) {
  size_t size = 1;
  for (const Expr& child : expr.args) size += tree_size(child);
  for (const Expr& child : expr.over) size += tree_size(child);
  return size;
}

class Parser {
 public:
  Parser(std::string_view text, const Location& where) : tokens_(tokenize(text, where)), where_(where) {}

  Expr whole_expression() {
    Expr expr = expression();
    if (next().kind != Token::Kind::End) unexpected("an operator");
    return expr;
  }

  std::vector<Assignment> assignments() {
    std::vector<Assignment> all;
    while (next().kind != Token::Kind::End) {
      if (next().kind != Token::Kind::Word) unexpected("the name of a tensor, as in y[i] = x[i]");
      Expr target = primary();
      if (target.kind != Expr::Kind::Name && target.kind != Expr::Kind::Index) {
        fail(where_.at_line(target.line), "a statement starts with the tensor that it defines; write y[i] = ...");
      }
      expect("=");
      all.push_back({std::move(target), expression()});
      if (next().kind == Token::Kind::LineEnd) {
        ++at_;
      } else if (next().kind != Token::Kind::End) {
        unexpected("an operator or a new line");
      }
    }
    return all;
  }

 private:
  [[nodiscard]] const Token& next() const { return tokens_[at_]; }
  [[nodiscard]] bool sees(std::string_view sign) const {
    return next().kind == Token::Kind::Sign && next().text == sign;
  }
  bool take(std::string_view sign) { return sees(sign) && ++at_ > 0; }
  void expect(std::string_view sign) {
    if (!take(sign)) unexpected(fmt::format("'{}'", sign));
  }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    const bool end = next().kind == Token::Kind::End || next().kind == Token::Kind::LineEnd;
    fail(where_.at_line(next().line), "found {0}{1}{0} where {2} should be; correct the expression", end ? "" : "'",
         next().text, wanted);
  }

  [[noreturn]] void too_deep() const {
    fail(where_.at_line(next().line), "the expression nests too deeply; name a part of it in a statement of its own");
  }

  template <typename... Operands>
  Expr operation(const std::string& name, Operands... operands) {
    Expr expr{.kind = Expr::Kind::Call, .name = name};
    (expr.args.push_back(std::move(operands)), ...);
    expr.line = expr.args[0].line;
    if (tree_depth(expr) > kMaxTreeDepth) too_deep();
    return expr;
  }

  Expr nested(Expr (Parser::*rule)()) {
    if (++nesting_ > kMaxNesting) too_deep();
    Expr expr = (this->*rule)();
    --nesting_;
    return expr;
  }

  Expr chain(std::initializer_list<std::string_view> signs, Expr (Parser::*operand)()) {
    Expr left = (this->*operand)();
    while (next().kind == Token::Kind::Sign && contains(signs, next().text)) {
      const std::string sign = tokens_[at_++].text;
      left = operation(sign, std::move(left), (this->*operand)());
    }
    return left;
  }

  Expr expression() { return nested(&Parser::disjunction); }
  Expr disjunction() { return chain({"or"}, &Parser::conjunction); }
  Expr conjunction() { return chain({"and"}, &Parser::negation); }
  Expr negation() { return take("not") ? operation("not", nested(&Parser::negation)) : comparison(); }
  Expr addition() { return chain({"+", "-"}, &Parser::product); }
  Expr product() { return chain({"*", "/", "//", "%"}, &Parser::unary); }

  [[nodiscard]] bool sees_comparison() const {
    return sees("<") || sees("<=") || sees(">") || sees(">=") || sees("==") || sees("!=");
  }

  // 0 <= i < n means both comparisons, as in Python.
  Expr comparison() {
    Expr result = addition();
    if (!sees_comparison()) return result;
    std::string sign = tokens_[at_++].text;
    result = operation(sign, std::move(result), addition());
    for (const Expr* last = &result; sees_comparison(); last = &result.args[1]) {
      // The middle is copied, so chains within chains would double the tree each time.
      if (tree_size(last->args[1]) > kMaxTokens / 16) too_deep();
      sign = tokens_[at_++].text;
      Expr following = operation(sign, last->args[1], addition());
      result = operation("and", std::move(result), std::move(following));
    }
    return result;
  }

  Expr unary() {
    if (take("-")) return operation("neg", nested(&Parser::unary));
    if (take("+")) return nested(&Parser::unary);
    Expr base = primary();
    if (!take("^")) return base;
    return operation("^", std::move(base), nested(&Parser::unary));
  }

  Expr number() {
    const Token& token = tokens_[at_++];
    const std::string digits = replace_all(token.text, "_", "");
    const char* const end = digits.data() + digits.size();
    Expr expr{.line = token.line};
    if (const auto whole = std::from_chars(digits.data(), end, expr.integer);
        whole.ptr == end && whole.ec == std::errc{}) {
      return expr;
    }
    char* stop = nullptr;
    expr.kind = Expr::Kind::Real;
    expr.real = std::strtod(digits.c_str(), &stop);
    const bool float_suffix = stop + 1 == end && *stop == 'f';  // 1e-6f, copied from the kernel
    if ((stop != end && !float_suffix) || !std::isfinite(expr.real)) {
      fail(where_.at_line(token.line), "'{}' is not a number; write one like 4096, 0.5 or 1e-6, and * to multiply",
           token.text);
    }
    return expr;
  }

  Expr subscript() {
    Expr item = expression();
    if (item.kind != Expr::Kind::Name || !take(":")) return item;
    item.kind = Expr::Kind::Range;
    item.args.push_back(expression());
    return item;
  }

  std::vector<Expr> list(Expr (Parser::*item)(), std::string_view close) {
    std::vector<Expr> items;
    while (!sees(close)) {
      items.push_back((this->*item)());
      if (!take(",")) break;
    }
    return items;
  }

  // What follows `name[`: a tensor's subscripts, or a reduction if a bracketed term comes after.
  Expr bracketed(Expr expr) {
    std::vector<Expr> items = list(&Parser::subscript, "]");
    std::vector<Expr> condition;
    if (take("if")) condition.push_back(expression());
    expect("]");
    if (!sees("(") && condition.empty()) {
      expr.kind = Expr::Kind::Index;
      expr.args = std::move(items);
      return expr;
    }
    expr.kind = Expr::Kind::Reduce;
    expr.over = std::move(items);
    expect("(");
    expr.args.push_back(expression());
    expect(")");
    if (!condition.empty()) expr.args.push_back(std::move(condition[0]));
    return expr;
  }

  Expr primary() {
    if (next().kind == Token::Kind::Number) return number();
    if (take("(")) {
      Expr inner = expression();
      expect(")");
      return inner;
    }
    if (next().kind != Token::Kind::Word && next().kind != Token::Kind::Text) unexpected("a number or a name");
    const Token& token = tokens_[at_++];
    Expr expr{.kind = token.kind == Token::Kind::Text ? Expr::Kind::Text : Expr::Kind::Name,
              .name = token.text,
              .line = token.line};
    if (expr.kind == Expr::Kind::Text) return expr;
    if (take("[")) return bracketed(std::move(expr));
    if (take("(")) {
      expr.kind = Expr::Kind::Call;
      expr.args = list(&Parser::expression, ")");
      expect(")");
    }
    return expr;
  }

  std::vector<Token> tokens_;
  Location where_;
  size_t at_ = 0;
  int nesting_ = 0;
};

}  // namespace

Expr parse_expression(std::string_view text, const Location& where) { return Parser(text, where).whole_expression(); }

std::vector<Assignment> parse_assignments(std::string_view text, const Location& where) {
  return Parser(text, where).assignments();
}

}  // namespace kgauge
