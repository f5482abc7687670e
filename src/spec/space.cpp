#include "spec/space.h"

#include <algorithm>
#include <cmath>

namespace kgauge {
namespace {

void collect_names(const Expr& expr, Strings& names) {
  if (expr.kind == Expr::Kind::Name) add_unique(names, expr.name);
  for (const Expr& arg : expr.args) collect_names(arg, names);
}

bool is_template(const Value& value) {
  const auto* text = std::get_if<std::string>(&value);
  return text != nullptr && has_text(*text, "{");
}

// Of a condition that fails: from 0 to 1, by how far apart the sides of its comparison are.
double shortfall(const Expr& condition, const Scope& scope, const Location& where) {
  if (condition.kind != Expr::Kind::Call || !contains(Strings{"==", "<", "<=", ">", ">="}, condition.name)) return 1;
  try {
    const double left = evaluate_number(condition.args[0], scope, where);
    const double right = evaluate_number(condition.args[1], scope, where);
    const double apart = std::abs(left - right) / (std::abs(left) + std::abs(right) + 1);
    return std::isfinite(apart) ? apart : 1;
  } catch (const Error&) {
    return 1;  // it compares text or dtypes
  }
}

}  // namespace

Scope resolved_variant(Point point, const Scope& variant, const Location& where) {
  const size_t first = point.scope.size();
  for (auto [name, value] : variant) {
    if (const auto* text = std::get_if<std::string>(&value)) {
      const bool is_one_name = text->size() > 2 && text->front() == '{' && text->back() == '}';
      const Value* whole = is_one_name ? find_value(point.scope, text->substr(1, text->size() - 2)) : nullptr;
      value = whole != nullptr ? *whole : Value(point.substitute(*text, where, Point::Into::Code));
    }
    point.scope.emplace_back(name, value);
  }
  return {point.scope.begin() + static_cast<ptrdiff_t>(first), point.scope.end()};
}

void add_derived(const Item& owner, Point& point) {
  for (const Item& value : entries_of(owner, "let"))
    point.scope.emplace_back(value.key, evaluate(value.expression(), point.scope, value.where));
}

Space::Space(const KernelSpec& kernel) : kernel_(kernel) {
  const Item* where = kernel.item.find("where");
  if (where == nullptr) return;
  for (const Item& value : entries_of(kernel.item, "let")) add_rule(value.key, value.expression());
  add_rule("", where->expression());
}

void Space::add_rule(const std::string& name, const Expr& expr) {
  if (name.empty() && expr.kind == Expr::Kind::Call && expr.name == "and") {
    for (const Expr& side : expr.args) add_rule("", side);
    return;
  }
  Rule rule{name, expr};
  Strings names;
  collect_names(expr, names);
  for (const std::string& used : names) {
    if (contains(kernel_.variants.names(), used)) add_unique(rule.params, used);
    for (const Rule& earlier : rules_) {
      if (earlier.name == used) append(rule.params, earlier.params);
    }
  }
  rules_.push_back(std::move(rule));
}

int64_t Space::visit(const Point& shared, int64_t most_tried, const std::function<void(const Scope&)>& visitor) const {
  // What is known once so many params are set, and the rules that can first be tried then.
  struct Level {
    size_t params, scope_size = 0;
    std::vector<const Rule*> rules;
  };
  std::vector<Level> levels;
  Point point = shared;
  const Location& where = kernel_.item.where;
  int64_t tried = 0;
  kernel_.variants.walk([&](const Scope& so_far, bool whole) {
    if (++tried > most_tried) return false;
    size_t depth = 0;
    while (depth < levels.size() && levels[depth].params < so_far.size()) ++depth;
    const size_t first = depth == 0 ? 0 : levels[depth - 1].params;
    if (depth == levels.size()) {
      const auto is_ready = [&](const Rule& rule, size_t count) {
        return std::all_of(rule.params.begin(), rule.params.end(), [&](const std::string& name) {
          return std::any_of(so_far.begin(), so_far.begin() + static_cast<ptrdiff_t>(count),
                             [&](auto& set) { return set.first == name; });
        });
      };
      Level& level = levels.emplace_back(Level{so_far.size()});
      for (const Rule& rule : rules_) {
        if (is_ready(rule, so_far.size()) && (depth == 0 || !is_ready(rule, first))) level.rules.push_back(&rule);
      }
    }
    Scope& scope = point.scope;
    scope.resize(depth == 0 ? shared.scope.size() : levels[depth - 1].scope_size);
    // An error here may be one that an earlier part of `where` guards against. If not, making the case reports it.
    const auto holds = [&](const auto& work) {
      try {
        return work();
      } catch (const Error&) {
        return true;
      }
    };
    for (size_t i = first; i < so_far.size(); ++i) {
      if (!is_template(so_far[i].second)) scope.push_back(so_far[i]);
      if (is_template(so_far[i].second))
        holds([&] { return append(scope, resolved_variant(point, {so_far[i]}, where)), true; });
    }
    for (const Rule* rule : levels[depth].rules) {
      const bool allowed = holds([&] {
        if (rule->name.empty()) return evaluate_number(rule->expr, scope, where) != 0;
        scope.emplace_back(rule->name, evaluate(rule->expr, scope, where));
        return true;
      });
      if (!allowed) return false;
    }
    levels[depth].scope_size = scope.size();
    if (whole) visitor(kernel_.variants.in_order(so_far));
    return true;
  });
  return tried;
}

Violation Space::violation(Point point, const Choice& choice) const {
  Violation violation;
  if (rules_.empty()) return violation;
  const Location& where = kernel_.item.where;
  const std::vector<Sweep::Group>& groups = kernel_.variants.groups();
  append(point.scope, resolved_variant(point, kernel_.variants.point_at(choice), where));
  for (const Rule& rule : rules_) {
    try {
      if (!rule.name.empty()) point.scope.emplace_back(rule.name, evaluate(rule.expr, point.scope, where));
      if (!rule.name.empty() || evaluate_number(rule.expr, point.scope, where) != 0) continue;
    } catch (const Error&) {
      continue;  // as in `visit`
    }
    violation.size += 1 + shortfall(rule.expr, point.scope, where);
    for (size_t i = 0; i < groups.size(); ++i) {
      const auto is_named = [&](const std::string& name) { return contains(rule.params, name); };
      if (std::any_of(groups[i].names.begin(), groups[i].names.end(), is_named))
        violation.params.push_back(static_cast<int>(i));
    }
  }
  return violation;
}

SearchSpace Space::searched_at(const Point& shared) const {
  // This many take a fraction of a second.
  constexpr int64_t kMostTriedForList = 500'000;
  SearchSpace space{.is_constrained = !rules_.empty(),
                    .violation = [this, shared](const Choice& choice) { return violation(shared, choice); }};
  for (const Sweep::Group& group : kernel_.variants.groups())
    space.sizes.push_back(static_cast<int>(group.rows.size()));
  struct TooMany {};
  std::vector<Choice> listed;
  try {
    const int64_t tried = visit(shared, kMostTriedForList, [&](const Scope& variant) {
      if (listed.size() == kMostListed) throw TooMany{};
      listed.push_back(kernel_.variants.rows_of(variant));
    });
    if (tried <= kMostTriedForList) space.listed = std::move(listed);
  } catch (const TooMany&) {  // NOLINT(bugprone-empty-catch): it is sampled
  }
  return space;
}

}  // namespace kgauge
