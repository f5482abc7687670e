#include <algorithm>
#include <cstring>

#include "formula/emit.h"
#include "formula/traits.h"
#include "verify/reference.h"

namespace kgauge {
namespace {

// These keep the host's memory small, and give a GPU enough work in each launch.
constexpr double kHostTileElements = 1 << 23, kGpuTileElements = 1 << 26;
constexpr int64_t kHostBlockSide = 1024, kGpuBlockSide = 2048;
// A split of a reduction should hold enough terms to be worth its partial result.
constexpr int64_t kLeastTermsInSplit = 32, kMostSplits = 2048;
// Enough rows for a planted fault to show in one of them.
constexpr double kSampledTerms = 1 << 20;

class FormulaEvaluator {
 public:
  explicit FormulaEvaluator(const ReferenceJob& request)
      : request_(request),
        context_(request.context),
        on_gpu_(context_.device().info().is_gpu),
        plan_(plan_stages(formula_of(request.problem))),
        routines_(context_.device().load_routines(emit_source(plan_))),
        fault_(context_.allocate(sizeof(uint64_t))) {}

  std::vector<Expected> evaluate() {
    const Tile first = first_tile(plan_, request_.tile_elements > 0 ? request_.tile_elements
                                         : on_gpu_                  ? kGpuTileElements
                                                                    : kHostTileElements);
    std::vector<Expected> expected = bind(first);
    context_.device().set(fault_, 0);
    // A stage that lacks a tile's index gives the same again, and is not repeated.
    std::vector<std::optional<std::vector<Window>>> done(plan_.stages.size());
    do {
      for (stage_ = 0; stage_ < plan_.stages.size(); ++stage_) {
        const std::vector<Window> windows = windows_of(stage().indices);
        if (std::exchange(done[stage_], windows) != windows) run_stage();
      }
    } while (next_tile(plan_, first, binding_.tile));
    if (const uint64_t fault = context_.read<uint64_t>(fault_)[0]) fail_on_subscript(plan_, fault);
    return expected;
  }

  std::vector<Expected> evaluate_with(const LostTerms& lost, const std::vector<Expected>& sound) {
    lost_ = lost;
    std::vector<Expected> expected = bind(sample_tile(plan_, kSampledTerms));
    for (size_t i = 0; i < expected.size(); ++i) {
      const Block& values = expected[i].values;
      if (values.buffer != nullptr) context_.device().copy(sound[i].values.part(0, values.size_bytes), values);
    }
    for (stage_ = 0; stage_ < plan_.stages.size(); ++stage_) run_stage();
    context_.device().finish();
    return expected;
  }

 private:
  std::vector<Expected> bind(const Tile& tile) {
    binding_ = {.tile = tile, .precision = request_.precision};
    for (const int id : request_.precision.arithmetic == "i8" ? traits_of(plan_.formula).summed : std::set<int>{}) {
      const int source = plan_.formula.tensors[id].source;
      const Tensor& tensor = request_.problem.tensors[source];
      // Whatever a kernel's blocks are, none has a larger scale than the whole tensor.
      constexpr double kHalfSteps = 2 * 127;
      if (kg::is_float(tensor.dtype))
        binding_.half_steps[id] = context_.largest(tensor, request_.inputs[source]) / kHalfSteps;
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

  [[nodiscard]] const Stage& stage() const { return plan_.stages[stage_]; }

  [[nodiscard]] std::vector<Window> windows_of(const std::vector<int>& indices) const {
    std::vector<Window> windows;
    windows.reserve(indices.size());
    for (const int id : indices) windows.push_back(window_of(plan_, binding_.tile, stage(), id));
    return windows;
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
      if (tensor.role == FormulaTensor::Role::Output)
        expected[tensor.source] = {block, tensor.number == Number::Integer};
    }
    return expected;
  }

  // Scratch memory is kept from stage to stage: allocating it again would cost more than most stages.
  void* scratch(size_t which, int64_t size_bytes) {
    Block& block = scratch_[which];
    if (block.size_bytes < size_bytes) {
      context_.device().finish();
      block = context_.allocate(size_bytes);
    }
    return block.pointer();
  }

  void run(std::string_view part, const kg::Job& job, int64_t items) {
    std::vector<int64_t> params(sizeof(job) / sizeof(int64_t));
    std::memcpy(params.data(), &job, sizeof(job));
    append(params, words_);
    routines_(routine_name(stage_, part), params.data(), items);
  }

  void run_stage() {
    words_ = emit_stage(plan_, stage_, binding_).words;
    kg::Job job{.rounding = rounding_for(request_.precision, request_.correlated), .fault = fault_.pointer<kg::u64>()};
    if (request_.added) job.rounding.huge = largest_value(request_.precision);
    if (lost_ && lost_->stage == stage_) job.lost = {lost_->start, lost_->count};
    const int64_t elements = points_in(windows_of(stage().indices));
    if (const std::optional<Contraction>& product = stage().contraction) return run_contraction(*product, job);
    if (stage().value.kind != Node::Kind::Reduce) return run("map", job, elements);
    const Shape extents = plan_.formula.extents(stage().value.over);
    const int64_t longest = *std::max_element(extents.begin(), extents.end());
    const int64_t worthwhile = std::min({longest, element_count(extents) / kLeastTermsInSplit, kMostSplits});
    job.splits = std::max<int64_t>(std::min(context_.device().lanes() / elements, worthwhile), 1);
    if (job.splits > 1) job.partials = scratch(0, elements * job.splits * static_cast<int64_t>(sizeof(kg::TightSum)));
    run("reduce", job, elements * job.splits);
    if (job.splits > 1) run("merge", job, elements);
  }

  [[nodiscard]] bool is_exact(const Node& factor) const {
    if (factor.kind != Node::Kind::Load) return factor.number == Number::Integer;
    const FormulaTensor& tensor = plan_.formula.tensors[factor.id];
    return factor.number == Number::Integer ||
           (tensor.role == FormulaTensor::Role::Input && load_unit(request_.precision, tensor.dtype) == 0 &&
            binding_.half_step(factor.id) == 0);
  }

  kg::Planes planes(size_t matrix, int64_t elements, bool with_errors) {
    const auto plane = [&](size_t which, bool wanted) {
      return static_cast<double*>(wanted ? scratch(4 * matrix + which, elements * static_cast<int64_t>(sizeof(double)))
                                         : nullptr);
    };
    return {plane(0, true), plane(1, true), plane(2, with_errors), plane(3, request_.correlated)};
  }

  // Every sum that the bound needs is a matrix product of the factors' values, squares or errors.
  void multiply_block(const kg::Job& job, const kg::Planes& a, const kg::Planes& b, const kg::Planes& c) {
    const auto multiply = [&](const double* left, const double* right, double* result, bool again = false) {
      if (left == nullptr || right == nullptr) return;
      context_.device().multiply({left, right, result, job.batch.count, job.rows.count, job.columns.count,
                                  job.depth.count, again || job.depth.start > 0});
    };
    multiply(a.values, b.values, c.values);
    multiply(a.squares, b.squares, c.squares);
    multiply(a.error_squares, b.squares, c.error_squares);
    multiply(a.squares, b.error_squares, c.error_squares, a.error_squares != nullptr);
    multiply(a.nonzero, b.nonzero, c.nonzero);
  }

  template <typename Body>
  static void for_slices(kg::Slice& slice, int64_t total, int64_t step, const Body& body) {
    for (slice.start = 0; slice.start < total; slice.start += step) {
      slice.count = std::min<int64_t>(step, total - slice.start);
      body();
    }
  }

  void run_contraction(const Contraction& product, kg::Job& job) {
    const int64_t side = on_gpu_ ? kGpuBlockSide : kHostBlockSide;
    const int64_t batch = points_in(windows_of(product.batch));
    const int64_t rows = points_in(windows_of(product.rows));
    const int64_t columns = points_in(windows_of(product.columns));
    job.terms = element_count(plan_.formula.extents(stage().value.over));
    const int64_t m = std::min(rows, side);
    const int64_t n = std::min(columns, side);
    const int64_t k = std::min<int64_t>(job.terms, side * side / std::max(m, n));
    const int64_t together = std::clamp<int64_t>(side * side / std::max({m * k, k * n, m * n}), 1, batch);
    const kg::Planes a = planes(0, together * m * k, !is_exact(product.left));
    const kg::Planes b = planes(1, together * k * n, !is_exact(product.right));
    const kg::Planes c = planes(2, together * m * n, a.error_squares != nullptr || b.error_squares != nullptr);
    const auto run_on = [&](std::string_view part, const kg::Planes& matrix, const kg::Slice& major,
                            const kg::Slice& minor) {
      job.planes = matrix;
      run(part, job, job.batch.count * major.count * minor.count);
    };
    for_slices(job.batch, batch, together, [&] {
      for_slices(job.rows, rows, m, [&] {
        for_slices(job.columns, columns, n, [&] {
          for_slices(job.depth, job.terms, k, [&] {
            run_on("left", a, job.rows, job.depth);
            run_on("right", b, job.depth, job.columns);
            multiply_block(job, a, b, c);
          });
          run_on("unpack", c, job.rows, job.columns);
        });
      });
    });
  }

  const ReferenceJob& request_;
  const VerificationContext& context_;
  bool on_gpu_;
  Plan plan_;
  Routines routines_;
  Block fault_;
  Binding binding_;
  std::vector<Block> computed_;
  std::map<size_t, Block> scratch_;
  std::optional<LostTerms> lost_;
  size_t stage_ = 0;
  std::vector<int64_t> words_;
};

}  // namespace

std::vector<Expected> evaluate_formula(const ReferenceJob& job) { return FormulaEvaluator(job).evaluate(); }

std::vector<Expected> evaluate_formula_with(const LostTerms& lost, const ReferenceJob& job,
                                            const std::vector<Expected>& sound) {
  return FormulaEvaluator(job).evaluate_with(lost, sound);
}

}  // namespace kgauge
