// One point of a spec's sweep: what expressions and {X} mean there.
#pragma once

#include "spec/spec.h"

namespace kgauge {

struct Point {
  const Spec& spec;
  const Backend& backend;
  Scope scope;

  // The item's text, with {X} replaced by X's value, or for a dtype the backend's name for it, and {X.name} by ours.
  // Other braces are an error, unless the text is code.
  [[nodiscard]] std::string substitute(const std::string& text, const Location& where, bool is_code = false) const;
  [[nodiscard]] std::string text(const Item& item) const { return substitute(item.text(), item.where); }
  // An absolute path, from one that is relative to the spec.
  [[nodiscard]] Path path(const std::string& relative) const;
  [[nodiscard]] Path existing_file(const std::string& relative, const Location& where) const;
};

}  // namespace kgauge
