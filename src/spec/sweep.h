// The values that axes, params or defines run through.
#pragma once

#include "spec/item.h"

namespace kgauge {

// A spec with this many cases would run for days.
constexpr double kMostCases = 100'000;

class Sweep {
 public:
  // Axes hold numbers and dtypes. Params and defines may hold any text.
  enum class Holds { Axes, Text };

  // Sets the names of one key, "n" or "M,N,K". Names that are already here keep their place and get the new values.
  void set(const Item& item, Holds holds);

  [[nodiscard]] const Strings& names() const { return names_; }
  [[nodiscard]] double size() const;
  // The product of the lists, with the last moving fastest.
  [[nodiscard]] std::vector<Scope> points() const;
  bool operator==(const Sweep&) const = default;

 private:
  // Names that move together, and a row of values for each step.
  struct Group {
    Strings names;
    std::vector<std::vector<Value>> rows;
    bool operator==(const Group&) const = default;
  };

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
