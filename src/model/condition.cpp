#include "model/condition.h"

namespace kgauge {
namespace {

constexpr std::string_view kResourcePrefix = "resources.";

struct NamedResource {
  const char* name;
  std::optional<int64_t> Resources::*member;  // null for the occupancy
  bool less_is_worse = false;
};
constexpr std::array<NamedResource, 6> kNamedResources{
    {{"resources.registers", &Resources::registers},
     {"resources.spill_bytes", &Resources::spill_bytes},
     {"resources.local_bytes", &Resources::local_bytes},
     {"resources.shared_bytes", &Resources::shared_bytes},
     {"resources.blocks_per_unit", &Resources::blocks_per_unit, true},
     {"resources.occupancy", nullptr, true}}};

void collect_resources(const Expr& expr, Strings& names) {
  if (expr.kind == Expr::Kind::Name && expr.name.starts_with(kResourcePrefix)) add_unique(names, expr.name);
  for (const Expr& arg : expr.args) collect_resources(arg, names);
}

std::optional<Value> worst_of(const NamedResource& named, const std::vector<Resources>& kernels) {
  std::optional<Value> worst;
  for (const Resources& kernel : kernels) {
    std::optional<Value> own = kernel.occupancy;
    if (named.member != nullptr) own = kernel.*named.member;
    if (own && (!worst || (*own < *worst) == named.less_is_worse)) worst = own;
  }
  return worst;
}

}  // namespace

bool names_resources(const Expr& expr, const Location& where) {
  Strings used;
  collect_resources(expr, used);
  Strings known;
  for (const NamedResource& named : kNamedResources) known.emplace_back(named.name);
  for (const std::string& name : used) {
    if (!contains(known, name)) fail(where, "there is no '{}'; {}", name, suggest(name, known));
  }
  return !used.empty();
}

bool holds_before_build(const Expr& expr, const Scope& scope, const Location& where) {
  if (!names_resources(expr, where)) return evaluate_number(expr, scope, where) != 0;
  if (expr.kind != Expr::Kind::Call || expr.name != "and") return true;
  return holds_before_build(expr.args[0], scope, where) && holds_before_build(expr.args[1], scope, where);
}

std::optional<Failure> check_condition(const LateCondition& condition, const std::vector<Resources>& kernels) {
  const Expr expr = parse_expression(condition.text, condition.where);
  Strings used;
  collect_resources(expr, used);
  Scope found;
  for (const NamedResource& named : kNamedResources) {
    if (!contains(used, named.name)) continue;
    const std::optional<Value> value = worst_of(named, kernels);
    if (!value)
      fail(condition.where, "this backend does not tell {} of this kernel; take it out of `where`", named.name);
    found.emplace_back(named.name, *value);
  }
  Scope scope = condition.scope;
  append(scope, found);
  if (evaluate_number(expr, scope, condition.where) != 0) return std::nullopt;
  return Failure{Cause::Excluded, fmt::format("excluded by where = \"{}\", with {}{}", condition.text,
                                              format_scope(found), condition.why.empty() ? "" : ": " + condition.why)};
}

}  // namespace kgauge
