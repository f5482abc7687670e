// The fills that kgauge adds to the user's, so that faults show which those would hide.
#pragma once

#include "formula/plan.h"
#include "formula/traits.h"
#include "model/implementation.h"
#include "verify/inputs.h"

namespace kgauge {

// A reduction that is long enough to hide a lost block.
struct LongReduction {
  size_t stage;
  bool is_sum;
  int64_t extent;  // of its longest index
  int tensor;      // among the problem's, the one that has its comb; -1 if none has
};

// How many blocks a reduction of this length is taken to have.
int64_t blocks_in(int64_t terms);

// Fills with a comb on some inputs. Their teeth take turns, so that each block has one in some row of some fill.
struct CombFills {
  std::vector<Trial> trials;
  std::set<int> covered;  // the tensors for which there are enough trials to do that
};

class AddedFills {
 public:
  // On a GPU more of them are cheap.
  AddedFills(const Problem& problem, const Implementation& implementation, uint64_t seed, bool on_gpu);

  [[nodiscard]] const std::vector<LongReduction>& reductions() const { return reductions_; }
  [[nodiscard]] const FormulaTraits& traits() const { return traits_; }
  // For sums, and for max and min.
  [[nodiscard]] CombFills combs(bool of_sums) const;
  // For the inputs that have no fill of their own. `is_stable` is asked whether a function's outputs stay finite.
  [[nodiscard]] std::vector<Trial> other_scales_and_signs(const std::function<bool(const Trial&)>& is_stable) const;
  // For the arrays that a caller has given.
  [[nodiscard]] std::vector<Trial> of_given_arrays() const;
  // To try in turn while a gross fault would still pass.
  [[nodiscard]] std::vector<Trial> last_resorts() const;

 private:
  struct Target {
    uint32_t dims;
    double rest, peak;
    bool both_signs = false;
  };

  void find_reductions();
  void guess_reduction();
  [[nodiscard]] double peak_on(size_t tensor, int direction) const;
  [[nodiscard]] int64_t teeth_in_a_row() const;
  [[nodiscard]] bool is_free(size_t tensor) const;
  // For every free input, or `only` one.
  [[nodiscard]] Trial trial(const std::string& check, const Departure& departure, int only = -1) const;

  const Problem& problem_;
  const Implementation& implementation_;
  uint64_t seed_;
  FormulaTraits traits_;
  double affordable_;  // how many trials are cheap
  std::vector<LongReduction> reductions_;
  std::map<int, Target> sum_targets_, peak_targets_;
};

}  // namespace kgauge
