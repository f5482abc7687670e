// The variants of a kernel that its `where` leaves, found without listing the others.
#pragma once

#include "search/choice.h"
#include "spec/point.h"

namespace kgauge {

// A param or define may be written in terms of axes and earlier params: "{T}", "{d}".
Scope resolved_variant(Point point, const Scope& variant, const Location& where);

// Adds the values under the owner's `let`.
void add_derived(const Item& owner, Point& point);

class Space {
 public:
  explicit Space(const KernelSpec& kernel);

  // Visits, in the order of the sweep, each variant that `where` may leave at this point of the axes. Each part of an
  // `and` is tried as soon as its names have values, so that one failure rules out all variants that start alike.
  // Returns the number of partial variants that were tried, and stops once that is above `most_tried`.
  int64_t visit(const Point& shared, int64_t most_tried,
                const std::function<void(const Scope& variant)>& visitor) const;

  // For a search at this point of the axes. It refers to this object.
  [[nodiscard]] SearchSpace searched_at(const Point& shared) const;

 private:
  // A `let` value, or with no name a part of `where`.
  struct Rule {
    std::string name;
    Expr expr;
    Strings params;  // that it rests on
  };

  void add_rule(const std::string& name, const Expr& expr);
  [[nodiscard]] Violation violation(Point point, const Choice& choice) const;

  const KernelSpec& kernel_;
  std::vector<Rule> rules_;
};

}  // namespace kgauge
