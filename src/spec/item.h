// A spec file as a tree of values that keep their order and know their line.
#pragma once

#include "base/value.h"

namespace kgauge {

struct Item {
  enum class Kind { Scalar, List, Table };
  Kind kind = Kind::Table;
  std::string key;  // for an element of a list, the list's
  Value value;      // Scalar; never a DType
  std::vector<Item> items;
  Location where;
  int text_line = 0;  // of a string's first character
  // Set where escapes part a string's lines from the file's: the same expressions, laid out as in the file.
  std::optional<std::string> relined;

  [[nodiscard]] bool is_table() const { return kind == Kind::Table; }
  [[nodiscard]] bool is_list() const { return kind == Kind::List; }
  [[nodiscard]] bool is_text() const { return kind == Kind::Scalar && std::holds_alternative<std::string>(value); }
  [[nodiscard]] Location text_where() const { return where.at_line(text_line); }

  // Null if the table has no such key.
  [[nodiscard]] const Item* find(std::string_view name) const;
  // `example` shows how to write it.
  [[nodiscard]] const Item& require(std::string_view name, std::string_view example) const;
  // Fails on any other key, and names the nearest.
  void allow(const Strings& keys, std::string_view place) const;

  // Each of these fails unless the item is of that kind.
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] const std::vector<Item>& entries() const;
  // A list's elements, or else the item alone.
  [[nodiscard]] std::vector<const Item*> elements() const;
  // The text to parse as expressions, from text_where().
  [[nodiscard]] const std::string& expression_text() const { return relined ? *relined : text(); }
  // A number as it stands, or a string parsed.
  [[nodiscard]] Expr expression() const;

  [[nodiscard]] int64_t integer(const Scope& scope) const { return evaluate_integer(expression(), scope, where); }
  [[nodiscard]] double number(const Scope& scope) const { return evaluate_number(expression(), scope, where); }
};

// For trees that are built and not parsed.
Item scalar_item(std::string key, Value value, const Location& where);
// The table or list under `key`, which is added if it is not there.
Item& child_item(Item& table, const std::string& key, Item::Kind kind, const Location& where);

// The entries of the table under `name`, or none.
const std::vector<Item>& entries_of(const Item& table, std::string_view name);

// The same statements, with no line break.
std::string on_one_line(std::string_view statements);

Item parse_toml(std::string_view text, const std::string& file);

}  // namespace kgauge
