#include "spec/sweep.h"

#include <algorithm>
#include <cstdlib>
#include <set>

namespace kgauge {
namespace {

// The first name in the expression that has no meaning of its own, or nothing.
std::string unbound_name(const Expr& expr) {
  if (expr.kind == Expr::Kind::Name) return built_in_value(expr.name) ? "" : expr.name;
  for (const Expr& arg : expr.args) {
    if (std::string name = unbound_name(arg); !name.empty()) return name;
  }
  return "";
}

// "half" or "long" may be a word of the user's own, and is put into the source as it stands.
Value param_value(const std::string& text) {
  const std::optional<DType> type = parse_dtype(text);
  if (type && std::any_of(text.begin(), text.end(), is_digit)) return *type;
  const int64_t whole = std::strtoll(text.c_str(), nullptr, 10);
  return std::to_string(whole) == text ? Value(whole) : Value(text);
}

// Text that only starts like a number, such as 2x2, stays text.
Value option_value(const Item& cell) {
  if (!has_text("0123456789-.", cell.text().substr(0, 1)) && cell.text() != "true" && cell.text() != "false")
    return cell.value;
  try {
    return evaluate(cell.expression(), {}, cell.where);
  } catch (const Error&) {
    return cell.value;
  }
}

Value swept_value(const Item& item, Sweep::Holds holds) {
  if (item.kind != Item::Kind::Scalar) {
    fail(item.where,
         "`{}` has a list or a table where a value should be; to move several names together, write \"M,N\" = [[1, 2], "
         "[3, 4]]",
         item.key);
  }
  if (!item.is_text()) return item.value;
  if (holds == Sweep::Holds::Text) return param_value(item.text());
  const Expr expr = item.expression();
  const std::string name = unbound_name(expr);
  if (!name.empty() && expr.kind == Expr::Kind::Name) {
    fail(item.where, "axis `{}` holds '{}', which is neither a number nor a dtype; {}", item.key, item.text(),
         suggest(item.text(), dtype_names()));
  }
  if (!name.empty())
    fail(item.where, "axis `{}` uses the name '{}', and an axis holds plain values; define it under [let]", item.key,
         name);
  return evaluate(expr, {}, item.where);
}

// { from = 32, to = 256, step = 32 }, or with a factor in place of the step.
Item listed_range(const Item& range) {
  const char* const example = "{ from = 32, to = 256, step = 32 }";
  range.allow({"from", "to", "step", "factor"}, "a range");
  const int64_t from = range.require("from", example).integer({});
  const int64_t to = range.require("to", example).integer({});
  const Item* step = range.find("step");
  const Item* factor = range.find("factor");
  if (step != nullptr && factor != nullptr)
    fail(range.where, "the range `{}` has a `step` and a `factor`; keep one of them", range.key);
  const int64_t added = step != nullptr ? step->integer({}) : factor != nullptr ? 0 : 1;
  const int64_t times = factor != nullptr ? factor->integer({}) : 1;
  if (to < from || (factor != nullptr ? times < 2 || from < 1 : added < 1)) {
    fail(range.where,
         "the range `{}` does not rise from `from` to `to`; give a `step` of 1 or more, or a `factor` of 2 or more and "
         "a "
         "`from` above 0",
         range.key);
  }
  Item list{.kind = Item::Kind::List, .key = range.key, .where = range.where};
  for (int64_t value = from; value <= to;) {
    if (static_cast<double>(list.items.size()) >= kMostCases)
      fail(range.where, "the range `{}` has more than {:.0f} values; give it a larger `step`", range.key, kMostCases);
    list.items.push_back(scalar_item(range.key, value, range.where));
    if (__builtin_mul_overflow(value, times, &value) || __builtin_add_overflow(value, added, &value)) break;
  }
  return list;
}

void drop_repeats(std::vector<std::vector<Value>>& rows) {
  std::set<Strings> seen;
  std::erase_if(rows, [&](const std::vector<Value>& row) {
    Strings texts;
    for (const Value& value : row) texts.push_back(format_value(value));
    return !seen.insert(texts).second;
  });
}

}  // namespace

void check_name_count(const Strings& names, const Location& where) {
  constexpr size_t kMostNames = 256;  // they are found by search, in every case
  if (names.size() > kMostNames)
    fail(where, "there are more than {} axes, [let] values, params and defines; put fixed ones in the source",
         kMostNames);
}

Strings swept_names(const Item& item) {
  Strings names;
  for (const std::string& part : split(item.key, ',')) {
    const std::string name(trim(part));
    if (!is_identifier(name) || contains(names, name))
      fail(item.where, "'{}' cannot be used as a name here; use letters, digits and _, and each name once", name);
    names.push_back(name);
    check_name_count(names, item.where);
  }
  return names;
}

void Sweep::set(const Item& item, Holds holds) {
  if (item.is_table() && (item.find("from") != nullptr || item.find("to") != nullptr))
    return set(listed_range(item), holds);
  Group group{swept_names(item)};
  const bool one_row = group.names.size() > 1 && item.is_list() && !item.items.empty() && !item.items[0].is_list();
  for (const Item* row : one_row ? std::vector{&item} : item.elements()) {
    const std::vector<const Item*> cells = group.names.size() > 1 ? row->elements() : std::vector{row};
    if (cells.size() != group.names.size()) {
      fail(row->where, "`{}` names {} values, and this row has {}; give each row one for each name", item.key,
           group.names.size(), cells.size());
    }
    std::vector<Value>& values = group.rows.emplace_back();
    for (const Item* cell : cells) values.push_back(swept_value(*cell, holds));
  }
  if (group.rows.empty()) fail(item.where, "`{}` is an empty list; give it at least one value", item.key);
  drop_repeats(group.rows);

  for (Group& old : groups_) {
    for (size_t column = old.names.size(); column-- > 0;) {
      if (!contains(group.names, old.names[column])) continue;
      old.names.erase(old.names.begin() + static_cast<ptrdiff_t>(column));
      for (std::vector<Value>& row : old.rows) row.erase(row.begin() + static_cast<ptrdiff_t>(column));
      drop_repeats(old.rows);
    }
  }
  for (const std::string& name : group.names) add_unique(names_, name);
  groups_.push_back(std::move(group));
  std::erase_if(groups_, [](const Group& each) { return each.names.empty(); });
  const auto place = [&](const Group& each) { return std::find(names_.begin(), names_.end(), each.names[0]); };
  std::sort(groups_.begin(), groups_.end(), [&](const Group& a, const Group& b) { return place(a) < place(b); });
}

double Sweep::size() const {
  double size = 1;
  for (const Group& group : groups_) size *= static_cast<double>(group.rows.size());
  return size;
}

Scope Sweep::point_at(const std::vector<int>& rows) const {
  Scope values;
  for (size_t i = 0; i < groups_.size(); ++i) {
    for (size_t column = 0; column < groups_[i].names.size(); ++column)
      values.emplace_back(groups_[i].names[column], groups_[i].rows.at(rows.at(i))[column]);
  }
  return in_order(values);
}

std::vector<int> Sweep::rows_of(const Scope& point) const {
  std::vector<int> rows;
  for (const Group& group : groups_) {
    std::vector<Value> row;
    for (const std::string& name : group.names) row.push_back(*find_value(point, name));
    rows.push_back(static_cast<int>(std::find(group.rows.begin(), group.rows.end(), row) - group.rows.begin()));
  }
  return rows;
}

void Sweep::walk(const std::function<bool(const Scope&, bool)>& enter) const {
  Scope scope;
  const std::function<void(size_t)> descend = [&](size_t depth) {
    const Group& group = groups_[depth];
    const size_t first = scope.size();
    for (const std::string& name : group.names) scope.emplace_back(name, Value());
    const bool last = depth + 1 == groups_.size();
    for (const std::vector<Value>& row : group.rows) {
      for (size_t column = 0; column < row.size(); ++column) scope[first + column].second = row[column];
      if (enter(scope, last) && !last) descend(depth + 1);
    }
    scope.resize(first);
  };
  groups_.empty() ? static_cast<void>(enter(scope, true)) : descend(0);
}

Scope Sweep::in_order(const Scope& values) const {
  Scope ordered;
  for (const std::string& name : names_) ordered.emplace_back(name, *find_value(values, name));
  return ordered;
}

std::vector<Scope> Sweep::points() const {
  std::vector<Scope> points;
  walk([&](const Scope& values, bool whole) {
    if (whole) points.push_back(in_order(values));
    return true;
  });
  return points;
}

Item parse_axis_option(const std::string& text) {
  const Location where{"--axis " + text};
  const size_t equals = text.find('=');
  if (equals == std::string::npos) fail(where, "there is no '='; write --axis n=512,1024");
  Item list{.kind = Item::Kind::List, .key = std::string(trim(text.substr(0, equals))), .where = where};
  const size_t width = swept_names(list).size();
  const Strings cells = split(text.substr(equals + 1), ',');
  for (size_t i = 0; i < cells.size(); ++i) {
    Item cell{.kind = Item::Kind::Scalar, .key = list.key, .value = std::string(trim(cells[i])), .where = where};
    if (cell.text().empty()) fail(where, "a value is missing; write --axis n=512,1024");
    cell.value = option_value(cell);
    if (width > 1 && i % width == 0) list.items.push_back({.kind = Item::Kind::List, .key = list.key, .where = where});
    (width > 1 ? list.items.back().items : list.items).push_back(std::move(cell));
  }
  return list;
}

}  // namespace kgauge
