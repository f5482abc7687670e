// One point of a spec's sweep: what expressions and {X} mean there.
#pragma once

#include "spec/spec.h"

namespace kgauge {

struct Point {
  // Code keeps braces that name nothing. An expression is read by kgauge, so in it {T} is our name for the dtype.
  enum class Into { Text, Code, Expression };

  const Spec& spec;
  const Backend& backend;
  Scope scope;

  // The text, with {X} replaced by X's value, or for a dtype the backend's name for it, and {X.name} by ours.
  [[nodiscard]] std::string substitute(const std::string& text, const Location& where, Into into = Into::Text) const;
  [[nodiscard]] std::string text(const Item& item) const { return substitute(item.text(), item.where); }
  // An absolute path, from one that is relative to the spec.
  [[nodiscard]] Path path(const std::string& relative) const;
  [[nodiscard]] Path existing_file(const std::string& relative, const Location& where) const;
};

}  // namespace kgauge
