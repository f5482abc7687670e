// The check's check on itself: which faults the trials so far would have caught.
#pragma once

#include "model/result.h"
#include "verify/drift.h"
#include "verify/portable/plant.h"

namespace kgauge {

class SensitivityMeter {
 public:
  SensitivityMeter(const Problem& problem, const Implementation& implementation);

  // Takes in what one trial showed of one output's reference. Only the user's own fills can earn a warning.
  void observe(size_t tensor, const kg::Tally& tally, const kg::Shown& shown, const std::optional<Drift>& drift,
               bool added);
  // The bounds so far no longer hold.
  void forget();
  void excuse(size_t tensor) { outputs_.at(tensor).judged = false; }
  void miss_lost_block() { misses_lost_block_ = true; }

  [[nodiscard]] Sensitivity sensitivity() const;
  // Why nothing can be said of the kernel, if a gross fault would pass.
  [[nodiscard]] std::string why_too_weak() const;
  // Lesser weaknesses.
  [[nodiscard]] Strings warnings() const;

 private:
  // The best that any fill achieved.
  struct Seen {
    bool user_set_tolerance = false;
    bool judged = false, varies = false;
    double finite = 0, far_from_zero = 0;  // shares of the elements
    double swallowed = 1;                  // the least such share
    bool zeros = false, shift = false, no_work = false, changes = false;
    double least_error = INFINITY;  // the least common factor that shows, less 1
  };

  [[nodiscard]] bool misses_no_work(size_t tensor) const;
  [[nodiscard]] std::string why_too_weak(size_t tensor) const;

  const Problem& problem_;
  std::vector<Seen> outputs_;
  bool misses_lost_block_ = false, has_recurrence_ = false;
};

}  // namespace kgauge
