#include <algorithm>

#include "formula/traits.h"
#include "verify/stage_runner.h"

namespace kgauge {
namespace {

// These keep the host's memory small, and give a GPU enough work in each launch.
constexpr double kHostTileElements = 1 << 23, kGpuTileElements = 1 << 26;
// Enough rows for a planted fault to show in one of them.
constexpr double kSampledTerms = 1 << 20;

class FormulaEvaluator {
 public:
  FormulaEvaluator(const Formula& formula, const ReferenceJob& request, std::optional<LostTerms> lost = std::nullopt)
      : request_(request),
        context_(request.context),
        plan_(plan_stages(formula)),
        lost_(lost),
        runner_(plan_, binding_, request, lost) {}

  std::vector<Expected> evaluate() {
    const Tile first = first_tile(plan_, request_.tile_elements > 0        ? request_.tile_elements
                                         : context_.device().info().is_gpu ? kGpuTileElements
                                                                           : kHostTileElements);
    std::vector<Expected> expected = bind(first);
    do {
      run_tile();
    } while (next_tile(plan_, first, binding_.tile));
    runner_.check_subscripts();
    return expected;
  }

  std::vector<Expected> evaluate_corner(const std::vector<Expected>& sound) {
    std::vector<Expected> expected = bind(sample_tile(plan_, kSampledTerms));
    for (size_t i = 0; i < expected.size(); ++i) {
      const Block& values = expected[i].values;
      if (values.buffer != nullptr) context_.device().copy(sound[i].values.part(0, values.size_bytes), values);
    }
    run_tile();
    context_.device().finish();
    return expected;
  }

 private:
  void run_tile() {
    for (size_t first = 0, end = 0; first < plan_.stages.size(); first = end) {
      const Stage& leading = plan_.stages[first];
      std::vector<Window> windows;
      do {
        const Stage& stage = plan_.stages[end++];
        for (const int id : stage.indices) windows.push_back(window_of(plan_, binding_.tile, stage, id));
      } while (leading.recurrence.id >= 0 && end < plan_.stages.size() &&
               plan_.stages[end].recurrence.id == leading.recurrence.id);
      if (leading.after_steps && !has_last_step(plan_, binding_.tile)) continue;
      // A stage that lacks a tile's index gives the same again, and is not repeated.
      if (std::exchange(done_[first], windows) != windows) runner_.run_stages(first, end);
    }
  }

  std::vector<Expected> bind(const Tile& tile) {
    binding_ = {.tile = tile, .precision = request_.precision};
    for (const int id : request_.precision.arithmetic == "i8" ? traits_of(plan_.formula).summed : std::set<int>{}) {
      const int source = plan_.formula.tensors[id].source;
      // Whatever a kernel's blocks are, none has a larger scale than the whole tensor.
      constexpr double kHalfSteps = 2 * 127;
      if (kg::is_float(plan_.formula.tensors[id].dtype))
        binding_.half_steps[id] =
            context_.largest(request_.problem.tensors[source], request_.inputs[source]) / kHalfSteps;
    }
    return allocate_tensors();
  }

  // A lone tile reaches only so far into an output.
  [[nodiscard]] int64_t stored_elements(const Stage& defining) const {
    const std::vector<Window> stored = stored_windows(plan_, binding_.tile, defining);
    if (!lost_) return points_in(stored);
    int64_t last = 0;
    for (size_t dim = 0; dim < stored.size(); ++dim)
      last = last * stored[dim].count + window_of(plan_, binding_.tile, defining, defining.indices[dim]).count - 1;
    return last + 1;
  }

  static int64_t points_in(const std::vector<Window>& windows) {
    int64_t points = 1;
    for (const Window& window : windows) points *= window.count;
    return points;
  }

  std::vector<Expected> allocate_tensors() {
    std::vector<Expected> expected(request_.problem.tensors.size());
    double total_bytes = 0;
    for (size_t id = 0; id < plan_.formula.tensors.size(); ++id) {
      const FormulaTensor& tensor = plan_.formula.tensors[id];
      if (tensor.role == FormulaTensor::Role::Input) {
        binding_.addresses.push_back(request_.inputs.at(tensor.source).address());
        continue;
      }
      if (plan_.formula.definition(static_cast<int>(id)) == nullptr) {
        binding_.addresses.push_back(0);
        continue;
      }
      const Stage& defining = stage_defining(plan_, static_cast<int>(id));
      const double bytes = static_cast<double>(stored_elements(defining)) * sizeof(kg::Bounded);
      total_bytes += bytes;
      if (total_bytes > static_cast<double>(context_.device().info().memory_bytes)) {
        fail(plan_.formula.where.at_line(defining.line),
             "'{}' needs {} and cannot be cut into tiles; give each leading index the same name in every statement, or "
             "use a smaller shape",
             tensor.name, human_bytes(bytes));
      }
      const Block& block = computed_.emplace_back(context_.allocate(static_cast<int64_t>(bytes)));
      binding_.addresses.push_back(block.address());
      if (tensor.role != FormulaTensor::Role::Output) continue;
      expected.resize(std::max<size_t>(expected.size(), tensor.source + 1));
      expected[tensor.source] = {block, tensor.number == Number::Integer};
    }
    return expected;
  }

  const ReferenceJob& request_;
  const VerificationContext& context_;
  Plan plan_;
  Binding binding_;
  std::optional<LostTerms> lost_;
  StageRunner runner_;
  std::vector<Block> computed_;
  std::map<size_t, std::optional<std::vector<Window>>> done_;
};

}  // namespace

std::vector<Expected> evaluate_formula(const Formula& formula, const ReferenceJob& job) {
  return FormulaEvaluator(formula, job).evaluate();
}

std::vector<Expected> evaluate_formula_with(const LostTerms& lost, const ReferenceJob& job,
                                            const std::vector<Expected>& sound) {
  return FormulaEvaluator(formula_of(job.problem), job, lost).evaluate_corner(sound);
}

}  // namespace kgauge
