#include "spec/item.h"

#include <algorithm>

namespace kgauge {

const Item* Item::find(std::string_view name) const {
  for (const Item& item : entries()) {
    if (item.key == name) return &item;
  }
  return nullptr;
}

const Item& Item::require(std::string_view name, std::string_view example) const {
  const Item* item = find(name);
  if (item == nullptr) fail(where, "`{}` is missing here; add it, as in {}", name, example);
  return *item;
}

void Item::allow(const Strings& keys, std::string_view place) const {
  for (const Item& item : entries()) {
    if (!contains(keys, item.key))
      fail(item.where, "unknown key '{}' in {}; {}", item.key, place, suggest(item.key, keys));
  }
}

const std::string& Item::text() const {
  if (!is_text()) fail(where, "`{}` must be a string; write it in quotes, as in {} = \"..\"", key, key);
  return std::get<std::string>(value);
}

bool Item::flag() const {
  if (kind != Kind::Scalar || !std::holds_alternative<bool>(value))
    fail(where, "`{}` must be true or false; write it without quotes", key);
  return std::get<bool>(value);
}

const std::vector<Item>& Item::entries() const {
  if (!is_table())
    fail(where, "`{0}` must be a table; write {0} = {{ name = value }}, or put its keys under a [{0}] line", key);
  return items;
}

std::vector<const Item*> Item::elements() const {
  if (!is_list()) return {this};
  std::vector<const Item*> all;
  all.reserve(items.size());
  for (const Item& item : items) all.push_back(&item);
  return all;
}

Expr Item::expression() const {
  if (kind != Kind::Scalar)
    fail(where, "`{}` takes a number or an expression here; remove the brackets around it", key);
  if (is_text()) return parse_expression(expression_text(), text_where());
  if (const auto* real = std::get_if<double>(&value))
    return {.kind = Expr::Kind::Real, .real = *real, .line = where.line};
  if (const auto* flag = std::get_if<bool>(&value))
    return {.kind = Expr::Kind::Name, .name = format_value(*flag), .line = where.line};
  return {.integer = std::get<int64_t>(value), .line = where.line};
}

std::string on_one_line(std::string_view statements) {
  Strings lines = split(statements, '\n');
  // A comment would run on over the lines after it.
  for (size_t i = 0; i + 1 < lines.size(); ++i) lines[i].erase(std::min(lines[i].find('#'), lines[i].size()));
  return join(lines, ";");
}

Item scalar_item(std::string key, Value value, const Location& where) {
  return {.kind = Item::Kind::Scalar,
          .key = std::move(key),
          .value = std::move(value),
          .where = where,
          .text_line = where.line};
}

Item& child_item(Item& table, const std::string& key, Item::Kind kind, const Location& where) {
  const auto found =
      std::find_if(table.items.begin(), table.items.end(), [&](const Item& item) { return item.key == key; });
  return found != table.items.end() ? *found : table.items.emplace_back(Item{.kind = kind, .key = key, .where = where});
}

const std::vector<Item>& entries_of(const Item& table, std::string_view name) {
  static const std::vector<Item> none;
  const Item* found = table.find(name);
  return found != nullptr ? found->entries() : none;
}

}  // namespace kgauge
