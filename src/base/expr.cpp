#include "base/expr.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "base/tokens.h"

namespace kgauge {
namespace {

// Trees are walked recursively, so their depth is capped. Flash attention nests 5 deep.
constexpr int kMaxNesting = 64;
constexpr int kMaxTreeDepth = 256;

int tree_depth(const Expr& expr) {
  int deepest = 0;
  for (const Expr& child : expr.args) deepest = std::max(deepest, tree_depth(child));
  for (const Expr& child : expr.over) deepest = std::max(deepest, tree_depth(child));
  for (const Expr& child : expr.place) deepest = std::max(deepest, tree_depth(child));
  return deepest + 1;
}

size_t tree_size(const Expr& expr) {
  size_t size = 1;
  for (const Expr& child : expr.args) size += tree_size(child);
  for (const Expr& child : expr.over) size += tree_size(child);
  for (const Expr& child : expr.place) size += tree_size(child);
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
      if (next().kind != Token::Kind::Word) unexpected("the name of a tensor");
      Expr target = primary();
      if (target.kind != Expr::Kind::Name && target.kind != Expr::Kind::Index) {
        fail(where_.at_line(target.line), "a statement starts with the tensor that it defines; write y[i] = ...");
      }
      const bool adds = take("+=");
      if (!adds) expect("=");
      all.push_back({std::move(target), expression(), adds});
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

  // For the habits of C and Python that stop the parser here.
  [[nodiscard]] std::string_view advice() const {
    if (at_ > 0 && next().kind == Token::Kind::Sign) {
      const Token& before = tokens_[at_ - 1];
      if (before.kind == Token::Kind::LineEnd && !sees("(") && !sees("["))
        return "to go on from the line above, end that line with the operator";
      if (sees("[") && before.text == "]") return "use one pair of brackets, as in x[i, j]";
      if (sees("if")) return "write where(condition, a, b)";
      if (before.text == "]" && tokens_[at_ + 1].text == "=") return "write y[i] = .. or y[ids[i]] += ..";
      if (sees(",") && nesting_ == 0) return R"(give several values as a list, as in ["a", "b"])";
    }
    return "correct the expression";
  }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    const bool end = next().kind == Token::Kind::End || next().kind == Token::Kind::LineEnd;
    fail(where_.at_line(next().line), "found {0}{1}{0} where {2} should be; {3}", end ? "" : "'", next().text, wanted,
         advice());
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
  Expr bit_or() { return chain({"|"}, &Parser::bit_and); }
  Expr bit_and() { return chain({"&"}, &Parser::shift); }
  Expr shift() { return chain({"<<", ">>"}, &Parser::addition); }
  Expr addition() { return chain({"+", "-"}, &Parser::product); }
  Expr product() { return chain({"*", "/", "//", "%"}, &Parser::unary); }

  [[nodiscard]] bool sees_comparison() const {
    return sees("<") || sees("<=") || sees(">") || sees(">=") || sees("==") || sees("!=");
  }

  // 0 <= i < n means both comparisons, as in Python.
  Expr comparison() {
    Expr result = bit_or();
    if (!sees_comparison()) return result;
    std::string sign = tokens_[at_++].text;
    result = operation(sign, std::move(result), bit_or());
    for (const Expr* last = &result; sees_comparison(); last = &result.args[1]) {
      // The middle is copied, so chains within chains would double the tree each time.
      if (tree_size(last->args[1]) > kMaxTokens / 16) too_deep();
      sign = tokens_[at_++].text;
      Expr following = operation(sign, last->args[1], bit_or());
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
    const std::string digits = lower_case(replace_all(token.text, "_", ""));
    const bool hex = digits.starts_with("0x");
    const char* const end = digits.data() + digits.size();
    Expr expr{.line = token.line};
    if (const auto whole = std::from_chars(digits.data() + (hex ? 2 : 0), end, expr.integer, hex ? 16 : 10);
        whole.ptr == end && whole.ec == std::errc{}) {
      return expr;
    }
    // A mask or a hash constant, which stands for its bits.
    uint64_t bits = 0;
    if (const auto whole = std::from_chars(digits.data() + (hex ? 2 : 0), end, bits, 16);
        hex && whole.ptr == end && whole.ec == std::errc{})
      return {.integer = static_cast<int64_t>(bits), .line = token.line};
    const bool imaginary = !hex && digits.ends_with('j');
    const bool float_suffix = !hex && digits.ends_with('f');  // 1e-6f, copied from the kernel
    const std::optional<double> real =
        parse_real(digits.substr(0, digits.size() - (float_suffix || imaginary ? 1 : 0)));
    if (!real) {
      fail(where_.at_line(token.line), "'{}' is not a number; write one like 4096, 0.5 or 1e-6, and * to multiply",
           token.text);
    }
    Expr literal{.kind = Expr::Kind::Real, .real = *real, .line = token.line};
    return imaginary ? operation("complex", Expr{.line = token.line}, std::move(literal)) : literal;
  }

  Expr subscript() {
    Expr item = expression();
    if (!take(":")) return item;
    Expr range{.kind = Expr::Kind::Range, .args = {expression()}, .line = item.line};
    if (item.kind == Expr::Kind::Name) {
      range.name = item.name;
    } else {
      range.args.push_back(std::move(item));
    }
    return range;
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
    if (take(",")) expr.place.push_back(expression());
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

bool is_sign(std::string_view name) { return !is_identifier(name.substr(0, 1)); }

Strings names_used(const Expr& expr) {
  Strings names;
  if (expr.kind == Expr::Kind::Name) names.push_back(expr.name);
  for (const std::vector<Expr>* children : {&expr.args, &expr.over, &expr.place}) {
    for (const Expr& child : *children) {
      for (const std::string& name : names_used(child)) add_unique(names, name);
    }
  }
  return names;
}

Expr parse_expression(std::string_view text, const Location& where) { return Parser(text, where).whole_expression(); }

std::vector<Assignment> parse_assignments(std::string_view text, const Location& where) {
  return Parser(text, where).assignments();
}

}  // namespace kgauge
