// Launches the routines of a formula's stages, on one tile.
#pragma once

#include "formula/emit.h"
#include "formula/portable/stage.h"
#include "verify/reference.h"

namespace kgauge {

class StageRunner {
 public:
  // `binding` may change between runs.
  StageRunner(const Plan& plan, const Binding& binding, const ReferenceJob& request, std::optional<LostTerms> lost);

  // One stage, or all those of a recurrence.
  void run_stages(size_t first, size_t end);
  // Fails if a subscript has been out of range.
  void check_subscripts() const;

 private:
  struct Dispatch {
    std::string routine;
    std::vector<int64_t> params;
    int64_t items;
    bool brief;
  };

  [[nodiscard]] const Stage& stage() const { return plan_.stages[stage_]; }
  // In the present tile, and in one step of a recurrence.
  [[nodiscard]] int64_t points_in(const std::vector<int>& indices) const;
  void* scratch(size_t which, int64_t size_bytes);
  // `terms` is the work of each item. In a recurrence the launch is only noted.
  void run(std::string_view part, const kg::Job& job, int64_t items, double terms = 1);
  void run_stage();
  void run_steps(size_t first, size_t end);
  void run_reduction(kg::Job& job);
  void run_scan(const Scan& scan, kg::Job& job);
  void run_scatter(kg::Job& job);
  void run_transform(kg::Job& job);

  [[nodiscard]] bool is_exact(const Node& factor) const;
  kg::Planes planes(size_t matrix, int64_t elements, bool with_errors);
  void multiply_block(const kg::Job& job, const kg::Planes& a, const kg::Planes& b, const kg::Planes& c);
  void run_contraction(const Contraction& product, kg::Job& job);

  const Plan& plan_;
  const Binding& binding_;
  const ReferenceJob& request_;
  const VerificationContext& context_;
  std::optional<LostTerms> lost_;
  Routines routines_;
  Block fault_;
  std::map<size_t, Block> scratch_;
  size_t stage_ = 0;
  std::vector<int64_t> words_;
  std::vector<Dispatch> step_;
};

}  // namespace kgauge
