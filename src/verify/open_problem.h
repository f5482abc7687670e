// A Problem on its reference device. It keeps its inputs and expected values, so that any number of implementations
// cost one evaluation of the reference for each fill.
#pragma once

#include <map>

#include "model/result.h"
#include "verify/inputs.h"
#include "verify/reference.h"

namespace kgauge {

// Where expected values are kept for the implementations that are still to come.
struct Retention {
  bool in_memory = false;
  std::string folder;  // which workers share, for one that has a process of its own
  bool saves = false;  // to that folder. It is read in any case
};
KGAUGE_FIELDS(Retention, in_memory, folder, saves)

class OpenProblem {
 public:
  OpenProblem(std::shared_ptr<const Problem> problem, Device& device);

  [[nodiscard]] const Problem& problem() const { return *problem_; }
  [[nodiscard]] VerificationContext& context() { return context_; }
  void retain(Retention retention) { retention_ = std::move(retention); }

  // Row-major, for each of the problem's tensors that has a fill.
  std::vector<Block> inputs(const Trial& trial);
  // For `inputs(trial)`. An evaluation is counted in the result's metrics.
  std::vector<Expected> expected(const Trial& trial, const std::vector<Block>& inputs, const Precision& precision,
                                 const OnPhase& on_phase, Result& result);
  // Works out a fact about the problem's trials once for all implementations.
  bool fact(const std::string& key, const std::function<bool()>& find_out);
  [[nodiscard]] ReferenceJob job_for(const Trial& trial, const std::vector<Block>& inputs, const Precision& precision,
                                     const OnPhase& on_phase) const;

 private:
  [[nodiscard]] bool has_room_for(int64_t size_bytes);
  [[nodiscard]] std::optional<std::vector<Expected>> load(const Path& file) const;
  void save(const std::vector<Expected>& expected, const Path& file) const;

  std::shared_ptr<const Problem> problem_;
  VerificationContext context_;
  Retention retention_;
  std::map<std::string, std::vector<Block>> inputs_;
  std::map<std::string, std::vector<Expected>> expected_;
  std::map<std::string, bool> facts_;
  int64_t retained_bytes_ = 0;
};

}  // namespace kgauge
