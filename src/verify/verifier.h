// Decides whether a kernel is right. Each check throws WrongAnswer if it fails.
#pragma once

#include <cmath>

#include "model/result.h"
#include "verify/added_fills.h"
#include "verify/checked_launch.h"
#include "verify/inputs.h"
#include "verify/open_problem.h"
#include "verify/options.h"
#include "verify/output.h"
#include "verify/sensitivity.h"

namespace kgauge {

// The sources of the routines that verifying the problem will need.
Strings routines_for(const Problem& problem);

// Fails unless the case and its reference fit. The system would grant too much memory, and then kill the process.
void check_room(const Case& c, Device& device);

class Verifier {
 public:
  // The error, the launch count, the checks that passed and any notes go into `result`. The kernel runs in `staged`.
  Verifier(OpenProblem& problem, const Case& c, Device& device, Kernel& kernel, Copies staged, VerifyOptions options,
           Result& result, OnPhase on_phase);

  // The first fill, three times over with different poison.
  // A kernel that takes longer than `hopeless_us` gets only two launches.
  void check_first_fill(double hopeless_us = INFINITY);
  // Of those launches. Infinity if the timer lost them all.
  [[nodiscard]] double fastest_launch_us() const { return fastest_launch_us_; }
  [[nodiscard]] std::string timer_name() const { return launcher_.timer_info().name; }
  // The tensors of the first fill, ready for the timed launches.
  Copies& stage_for_timing();
  void check_timed(const Copies& copies, int64_t first, int64_t count);
  // New values at the same addresses, the other fills, and those that kgauge adds.
  void check_other_values();
  // Sets the result's status.
  void conclude();

  // In place of all those, for a case that has passed them: the first fill once more. The reference is computed only
  // if the outputs lack the checksum that they had then.
  void check_again(uint64_t checksum);
  // In place of all those, for a tool that watches the kernel: one launch, with no poison and no reference.
  void launch_only();

 private:
  [[nodiscard]] std::vector<Block> inputs_for(const Trial& trial) const;
  void make_trial(Trial trial);
  void begin(Trial trial);
  [[nodiscard]] Trial first_trial() const;
  [[nodiscard]] std::vector<Expected> reference() const;
  [[nodiscard]] OutputCheck output(size_t tensor, const Copies& copies, int64_t first, int64_t count);
  [[nodiscard]] kg::Accuracy accuracy_of(size_t tensor) const { return output_without_values(tensor).accuracy(); }
  [[nodiscard]] OutputCheck output_without_values(size_t tensor) const;
  Sample launch_and_judge(int poison, CheckedLaunch::Outputs outputs = CheckedLaunch::Outputs::Poisoned);
  // Given the checksum of the staged outputs, it launches again to find out more about a failure.
  using Diagnose = std::function<Strings(uint64_t)>;
  // Throws with what is wrong in these copies.
  void judge(const Copies& copies, int64_t first, int64_t count, const Diagnose& diagnose);
  // Where a formula leaves ties open and the copies do not match, the reference follows the first one's choices.
  // Returns whether it did.
  bool settle_ties(const Copies& copies, int64_t first, int64_t count);
  [[nodiscard]] const std::vector<Expected>& own_reference() const {
    return unsettled_.empty() ? expected_ : unsettled_;
  }
  // A kernel that fails at f32 inside gets a second try, at the level of a traced reference as it is written.
  void loosen();
  // Over all outputs of the last checked launch.
  uint64_t staged_count(kg::u64 kg::Tally::*which);
  void check_new_values();
  void check_for_memory(double new_us, double repeated_us);
  void check_behind_producer();

  // In added_trials.cpp.
  // Returns false if the formula is not defined on these values.
  bool check_added(const Trial& trial);
  void check_added_fills(const AddedFills& fills);
  void check_combs(const AddedFills& fills, bool of_sums);
  // Plants lost blocks on the present trial, for the reductions that get no comb.
  void measure_without_combs(const AddedFills& fills);
  bool would_show(const LostTerms& lost);

  // In diagnosis.cpp.
  struct Wrong {
    size_t tensor;
    OutputCheck check;  // of one copy
    kg::Tally tally;
    std::optional<Drift> drift;
    Block kept;  // what `check` reads, since further launches write over the output
  };
  [[noreturn]] void fail_on(Wrong wrong, const Diagnose& diagnose);
  Strings diagnose_launch(uint64_t seen, int poison);
  // Whether the errors come back when the inputs are nudged, as rounding noise does not. It ends the present trial.
  bool errors_persist(size_t tensor, const std::vector<int64_t>& elements, const std::vector<double>& errors);
  [[nodiscard]] bool has_room_for_two() const;
  [[nodiscard]] bool passes_with(const Precision& precision);
  [[nodiscard]] std::string precision_hint();
  [[nodiscard]] std::string rounding_hint(DType dtype);
  void dump(const Copies& copies, int64_t copy);

  OpenProblem& open_;
  const Problem& problem_;
  const Case& case_;
  const std::vector<Tensor>& tensors_;  // as the kernel has them
  Device& device_;
  Kernel& kernel_;
  VerifyOptions options_;
  Precision precision_;
  Result& result_;
  OnPhase on_phase_;
  VerificationContext& context_;
  CheckedLaunch launcher_;
  SensitivityMeter meter_;
  FormulaTraits traits_;
  bool explains_ = true;
  bool on_side_stream_ = false;
  double fastest_launch_us_ = INFINITY;
  std::string early_read_;
  Trial trial_;
  std::vector<Block> inputs_;
  std::vector<Expected> expected_;
  std::vector<Expected> unsettled_;  // if `expected_` follows the kernel's ties, the reference's own
  int launches_in_trial_ = 0;
  bool planted_ = false;    // faults have been planted on this trial
  bool sketching_ = false;  // the next judgement describes the problem
  uint64_t reference_digest_ = 0;
  std::optional<uint64_t> earlier_checksum_;  // of the outputs of the trial before
};

}  // namespace kgauge
