// The values that axes, params or defines run through.
#pragma once

#include <functional>
#include "spec/item.h"

namespace kgauge {

// A spec with this many cases would run for days.
constexpr double kMostCases = 100'000;

class Sweep {
 public:
  // Axes hold numbers and dtypes. Params and defines may hold any text.
  enum class Holds { Axes, Text };

  // Names that move together, and a row of values for each step.
  struct Group {
    Strings names;
    std::vector<std::vector<Value>> rows;
    bool operator==(const Group&) const = default;
  };

  // Sets the names of one key, "n" or "M,N,K". Names that are already here keep their place and get the new values.
  void set(const Item& item, Holds holds);

  [[nodiscard]] const Strings& names() const { return names_; }
  [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }
  [[nodiscard]] double size() const;
  // The point that has this row of each group, and the reverse.
  [[nodiscard]] Scope point_at(const std::vector<int>& rows) const;
  [[nodiscard]] std::vector<int> rows_of(const Scope& point) const;
  // The product of the lists, with the last moving fastest.
  [[nodiscard]] std::vector<Scope> points() const;
  // The same points one at a time. After each group of names is set, `enter` gets those that are set so far, and
  // whether that is all of them. If it returns false, no point that starts so is visited.
  void walk(const std::function<bool(const Scope& so_far, bool whole)>& enter) const;
  // The values in the order of `names`.
  [[nodiscard]] Scope in_order(const Scope& values) const;
  bool operator==(const Sweep&) const = default;

 private:
  Strings names_;
  std::vector<Group> groups_;
};

// Fails if there are more axes, [let] values, params and defines than any spec needs.
void check_name_count(const Strings& names, const Location& where);

// The names in a key such as "M, N, K".
Strings swept_names(const Item& item);

// `--axis n=512,1024` as the item that a spec would hold.
Item parse_axis_option(const std::string& text);

}  // namespace kgauge
