// The check's check on itself: whether the reference could tell a wrong kernel from a right one.
#pragma once

#include "model/case.h"
#include "verify/portable/compare.h"

namespace kgauge {

class Strength {
 public:
  Strength(const Problem& problem, bool user_set_tolerance);

  // Takes in what one of the user's fills showed of one output's reference.
  void observe(size_t tensor, const kg::Tally& tally);

  // Why nothing can be said of the kernel, if that is so.
  [[nodiscard]] std::string why_too_weak() const;
  // Lesser weaknesses.
  [[nodiscard]] Strings warnings() const;
  // Whether one term of a sum this long could go missing unseen.
  [[nodiscard]] bool could_hide_a_term(int64_t terms) const;

 private:
  // The best that any fill achieved.
  struct Seen {
    bool judged = false, varies = false;
    double finite = 0, far_from_zero = 0;  // shares of the elements
  };

  const Problem& problem_;
  bool user_set_tolerance_;
  std::vector<Seen> outputs_;
  double coarsest_ = 0;  // the largest ratio of bounds to values
};

}  // namespace kgauge
