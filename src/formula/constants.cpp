#include "formula/constants.h"

#include <cmath>

namespace kgauge {
namespace {

struct Folded {
  Expr literal;
  double carried = 0;
};

Folded fold(const Expr& expr, const Scope& scope, const Location& where) {
  const bool is_call = expr.kind == Expr::Kind::Call;
  if (is_call && expr.name == "where")
    return fold(expr.args.at(evaluate_number(expr.args[0], scope, where) != 0 ? 1 : 2), scope, where);
  const Value value = evaluate(expr, scope, where);
  if (!std::holds_alternative<double>(value)) return {expr};
  const double real = std::get<double>(value);
  Folded folded{{.kind = Expr::Kind::Real, .real = real}};
  if (!std::isfinite(real)) return folded;
  if (static_cast<float>(real) != real) folded.carried = std::abs(real);
  if (!is_call || expr.name == "sizeof") return folded;

  Expr call{.kind = Expr::Kind::Call, .name = expr.name};
  std::vector<double> carried;
  for (const Expr& arg : expr.args) {
    Folded part = fold(arg, scope, where);
    call.args.push_back(std::move(part.literal));
    carried.push_back(part.carried);
  }
  constexpr double kNudge = 0x1p-36;
  for (size_t i = 0; i < carried.size(); ++i) {
    if (carried[i] == 0) continue;
    const double before = std::exchange(call.args[i].real, call.args[i].real + kNudge * carried[i]);
    const double moved = std::abs(evaluate_number(call, scope, where) - real) / kNudge;
    folded.carried += std::isfinite(moved) ? moved : 0;
    call.args[i].real = before;
  }
  return folded;
}

}  // namespace

double carried_error(const Expr& constant, const Scope& scope, const Location& where) {
  return fold(constant, scope, where).carried;
}

}  // namespace kgauge
