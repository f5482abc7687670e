#include "verify/stage_runner.h"

#include <algorithm>
#include <cstring>

#include "formula/portable/scatter.h"
#include "formula/portable/transforms.h"

namespace kgauge {
namespace {

// These keep the host's memory small, and give a GPU enough work in each launch.
constexpr int64_t kHostBlockSide = 1024, kGpuBlockSide = 2048;
// A split of a reduction should hold enough terms to be worth its partial result.
constexpr int64_t kLeastTermsInSplit = 32, kMostSplits = 2048;
// One lane carries a scan's partial results from split to split.
constexpr int64_t kMostScanSplits = 1 << 14;
// Fewer terms than this take less time than starting a thread.
constexpr double kBriefTerms = 1 << 12;
// The first slots of scratch memory serve any stage, and each stage of a recurrence has one of its own after them.
constexpr size_t kSharedScratch = 12;
constexpr auto kPartialBytes = static_cast<int64_t>(sizeof(kg::TightSum));

template <typename Body>
void for_slices(kg::Slice& slice, int64_t total, int64_t step, const Body& body) {
  for (slice.start = 0; slice.start < total; slice.start += step) {
    slice.count = std::min<int64_t>(step, total - slice.start);
    body();
  }
}

// Whether each element needs only its own past, so that a lane can do all of its steps at once.
bool is_elementwise_in_time(const Stage& stage) {
  for (const Node* load : loads_in(stage.value)) {
    for (size_t dim = 0; load->id == stage.target && dim < load->args.size(); ++dim) {
      const int own = stage.indices[dim];
      if (own != stage.recurrence.index && (load->args[dim].kind != Node::Kind::Index || load->args[dim].id != own))
        return false;
    }
  }
  return stage.value.kind != Node::Kind::Reduce;
}

int64_t least_factor(int64_t number) {
  for (int64_t factor = 2; factor * factor <= number; ++factor) {
    if (number % factor == 0) return factor;
  }
  return number;
}

}  // namespace

StageRunner::StageRunner(const Plan& plan, const Binding& binding, const ReferenceJob& request,
                         std::optional<LostTerms> lost)
    : plan_(plan),
      binding_(binding),
      request_(request),
      context_(request.context),
      lost_(lost),
      routines_(context_.device().load_routines(emit_source(plan))),
      fault_(context_.allocate(sizeof(uint64_t))) {
  context_.device().set(fault_, 0);
}

void StageRunner::check_subscripts() const {
  if (const uint64_t fault = context_.read<uint64_t>(fault_)[0]) fail_on_subscript(plan_, fault);
}

int64_t StageRunner::points_in(const std::vector<int>& indices) const {
  int64_t points = 1;
  for (const int id : indices)
    points *= id == stage().recurrence.index ? 1 : window_of(plan_, binding_.tile, stage(), id).count;
  return points;
}

// Scratch memory is kept from stage to stage: allocating it again would cost more than most stages.
void* StageRunner::scratch(size_t which, int64_t size_bytes) {
  Block& block = scratch_[which];
  if (block.size_bytes < size_bytes) {
    context_.device().finish();
    block = context_.allocate(size_bytes);
  }
  return block.pointer();
}

void StageRunner::run(std::string_view part, const kg::Job& job, int64_t items, double terms) {
  Dispatch dispatch{routine_name(stage_, part), std::vector<int64_t>(sizeof(job) / sizeof(int64_t)), items,
                    static_cast<double>(items) * terms < kBriefTerms};
  std::memcpy(dispatch.params.data(), &job, sizeof(job));
  append(dispatch.params, words_);
  if (stage().recurrence.id >= 0) return step_.push_back(std::move(dispatch));
  routines_(dispatch.routine, dispatch.params.data(), items, false);
}

void StageRunner::run_stages(size_t first, size_t end) {
  step_.clear();
  for (stage_ = first; stage_ < end; ++stage_) run_stage();
  if (!step_.empty()) run_steps(first, end);
}

void StageRunner::run_steps(size_t first, size_t end) {
  const Stage& leading = plan_.stages[first];
  const Window all = window_of(plan_, binding_.tile, leading, leading.recurrence.index);
  const bool at_once = end == first + 1 && is_elementwise_in_time(leading);
  for (int64_t n = 0; n < (at_once ? 1 : all.count); ++n) {
    const kg::Slice steps = at_once ? kg::Slice{all.start, all.count}
                                    : kg::Slice{all.start + (leading.recurrence.backwards ? all.count - 1 - n : n), 1};
    for (Dispatch& dispatch : step_) {
      std::memcpy(&dispatch.params[offsetof(kg::Job, steps) / sizeof(int64_t)], &steps, sizeof(steps));
      routines_(dispatch.routine, dispatch.params.data(), dispatch.items, dispatch.brief && !at_once);
    }
  }
}

void StageRunner::run_stage() {
  words_ = emit_stage(plan_, stage_, binding_).words;
  kg::Job job{.rounding = rounding_for(request_.precision, request_.correlated), .fault = fault_.pointer<kg::u64>()};
  job.is_sparse = request_.sparse;
  if (request_.added) job.rounding.huge = largest_value(request_.precision);
  if (lost_ && lost_->stage == stage_) job.lost = {lost_->start, lost_->count};
  if (const std::optional<Contraction>& product = stage().contraction) return run_contraction(*product, job);
  if (const std::optional<Scan>& scan = stage().scan) return run_scan(*scan, job);
  switch (stage().value.kind) {
    case Node::Kind::Reduce: return run_reduction(job);
    case Node::Kind::Scatter: return run_scatter(job);
    case Node::Kind::Transform: return run_transform(job);
    default: run("map", job, points_in(stage().indices));
  }
}

void StageRunner::run_reduction(kg::Job& job) {
  const int64_t elements = points_in(stage().indices);
  const Shape extents = plan_.formula.extents(stage().value.over);
  const int64_t longest = *std::max_element(extents.begin(), extents.end());
  const double terms = terms_for_a_result(plan_.formula, stage().value);
  const int64_t worthwhile = std::min({longest, static_cast<int64_t>(terms) / kLeastTermsInSplit, kMostSplits});
  job.splits = std::max<int64_t>(std::min(context_.device().lanes() / elements, worthwhile), 1);
  if (job.splits > 1)
    job.partials =
        scratch(stage().recurrence.id < 0 ? 0 : kSharedScratch + stage_, elements * job.splits * kPartialBytes);
  run("reduce", job, elements * job.splits, terms / static_cast<double>(job.splits));
  if (job.splits > 1) run("merge", job, elements);
}

void StageRunner::run_scan(const Scan& scan, kg::Job& job) {
  const int64_t length = plan_.formula.indices[scan.along].extent;
  const int64_t rows = points_in(stage().indices) / length;
  job.splits =
      std::max<int64_t>(std::min({context_.device().lanes() / rows, length / kLeastTermsInSplit, kMostScanSplits}), 1);
  if (job.splits > 1) {
    job.partials = scratch(0, rows * job.splits * kPartialBytes);
    run("reduce", job, rows * job.splits);
    run("carry", job, rows);
  }
  run("scan", job, rows * job.splits);
}

void StageRunner::run_scatter(kg::Job& job) {
  const int64_t elements = points_in(stage().indices);
  job.partials = scratch(0, elements * int64_t{sizeof(kg::Bucket)});
  context_.device().set(scratch_[0], 0);
  run("scatter", job, points_in(stage().value.over));
  run("gather", job, elements);
}

void StageRunner::run_transform(kg::Job& job) {
  const Node& node = stage().value;
  const bool is_fft = node.name.ends_with("fft");
  const int64_t length = plan_.formula.indices[node.over[0]].extent, rows = points_in(free_indices(node));
  const auto each = static_cast<int64_t>(is_fft ? sizeof(kg::Bin) : sizeof(kg::SortEntry));
  kg::Pass& pass =
      job.pass = {.from = scratch(0, rows * length * each), .to = scratch(1, rows * length * each), .length = length};
  if (!node.name.starts_with("arg"))
    pass.table = scratch(2, is_fft ? length * each : rows * length * int64_t{sizeof(kg::Bounded)});
  run("keys", job, rows * length);
  if (is_fft) run("twiddle", job, length);
  for (pass.width = 1; pass.width < length; pass.width *= pass.radix) {
    pass.radix = is_fft ? least_factor(length / pass.width) : 2;
    run("pass", job, rows * (is_fft ? length : ceil_div(length, kg::kMergedInAnItem)));
    std::swap(pass.from, pass.to);
  }
  run("unpack", job, points_in(stage().indices));
}

bool StageRunner::is_exact(const Node& factor) const {
  if (factor.kind != Node::Kind::Load) return factor.number == Number::Integer;
  const FormulaTensor& tensor = plan_.formula.tensors[factor.id];
  return factor.number == Number::Integer ||
         (tensor.role == FormulaTensor::Role::Input && load_unit(request_.precision, tensor.dtype) == 0 &&
          binding_.half_step(factor.id) == 0);
}

kg::Planes StageRunner::planes(size_t matrix, int64_t elements, bool with_errors) {
  const auto plane = [&](size_t which, bool wanted) {
    return static_cast<double*>(wanted ? scratch(4 * matrix + which, elements * static_cast<int64_t>(sizeof(double)))
                                       : nullptr);
  };
  return {plane(0, true), plane(1, true), plane(2, with_errors), plane(3, request_.correlated)};
}

// Every sum that the bound needs is a matrix product of the factors' values, squares or errors.
void StageRunner::multiply_block(const kg::Job& job, const kg::Planes& a, const kg::Planes& b, const kg::Planes& c) {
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

void StageRunner::run_contraction(const Contraction& product, kg::Job& job) {
  const int64_t side = context_.device().info().is_gpu ? kGpuBlockSide : kHostBlockSide;
  const int64_t batch = points_in(product.batch);
  const int64_t rows = points_in(product.rows);
  const int64_t columns = points_in(product.columns);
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

}  // namespace kgauge
