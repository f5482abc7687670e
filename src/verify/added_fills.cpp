#include "verify/added_fills.h"

#include <algorithm>
#include <cmath>

#include "base/cache.h"
#include "formula/sparse.h"

namespace kgauge {
namespace {

// Of elements and operations. About a tenth of a second, together with what a launch costs however small it is.
constexpr double kHostBudget = 1 << 23, kGpuBudget = 1 << 30, kMostTrials = 258;
// A reference's matrix product does this many operations in the time of any other.
constexpr double kFlopsInAnElement = 16;
constexpr int64_t kMostBlocks = 1024, kShortestBlock = 32, kFewestBlocks = 4;
constexpr size_t kMostReductions = 8;
// Differences between values of this size overflow an exponential in f32.
constexpr double kLargeScale = 64, kBeyondExp = 128;
// In reaches of a normal fill. An unknown function must not overflow on the lower one.
constexpr double kPeakBeyondExp = 25, kPeak = 6;

double work_in(const Problem& problem) {
  double work = problem.flops.value_or(0) / kFlopsInAnElement;
  for (const Tensor& tensor : problem.tensors) work += approximate_elements(tensor.shape);
  // A function runs several times, on one thread.
  constexpr double kOfAFunction = 8;
  return problem.reference.kind == Reference::Kind::Function ? kOfAFunction * work : work;
}

bool may_hold(const Tensor& tensor, double value) {
  const Fill& fill = tensor.fill(0);
  if (kg::is_block(tensor.dtype) || !fill.is_drawn()) return false;
  if (fill.kind == Fill::Kind::Normal) return value == 0 || kg::is_float(tensor.dtype);
  return fill.a <= value && value <= fill.b;
}

bool has_room_for_a_peak(const Tensor& tensor) {
  constexpr double kFewestIntegers = 8;
  const Fill& fill = tensor.fill(0);
  return !kg::is_block(tensor.dtype) && fill.is_drawn() &&
         (fill.kind != Fill::Kind::Integers || fill.b - fill.a >= kFewestIntegers);
}

int64_t positions_along(const Shape& shape, uint32_t dims) {
  int64_t positions = 1;
  for (size_t dim = 0; dim < shape.size(); ++dim) positions *= (dims >> dim & 1) != 0 ? shape[dim] : 1;
  return positions;
}

}  // namespace

int64_t blocks_in(int64_t terms) {
  return std::clamp(terms / kShortestBlock, std::min(kFewestBlocks, terms), kMostBlocks);
}

AddedFills::AddedFills(const Problem& problem, const Implementation& implementation, uint64_t seed, bool on_gpu)
    : problem_(problem), implementation_(implementation), seed_(seed) {
  const bool is_formula = problem.reference.kind == Reference::Kind::Formula;
  affordable_ = std::min((on_gpu && is_formula ? kGpuBudget : kHostBudget) / work_in(problem), kMostTrials);
  if (is_formula) find_reductions();
  if (problem.reference.kind == Reference::Kind::Function) guess_reduction();
}

bool AddedFills::is_free(size_t tensor) const {
  const Tensor& own = problem_.tensors[tensor];
  return own.input && kg::is_float(own.dtype) && kg::float_format(own.dtype).mantissa_bits > 1 && !own.fill(0).named;
}

// A direction of 0 is away from zero.
double AddedFills::peak_on(size_t tensor, int direction) const {
  const Fill& fill = problem_.tensors[tensor].fill(0);
  if (direction == 0) direction = fill.a + (fill.kind == Fill::Kind::Normal ? 0 : fill.b) < 0 ? -1 : 1;
  return direction * (!is_free(tensor) ? 1 : traits_.has_exp ? kPeakBeyondExp : kPeak);
}

void AddedFills::find_reductions() {
  const Formula formula = formula_of(problem_);
  traits_ = traits_of(formula);
  const Plan plan = plan_stages(formula);
  const auto terms_of = [&](size_t stage) {
    return element_count(plan.formula.extents(plan.stages[stage].value.over));
  };
  std::vector<size_t> stages;
  for (size_t stage = 0; stage < plan.stages.size(); ++stage) {
    if (terms_of(stage) >= kShortestLongReduction) stages.push_back(stage);
  }
  // An input has one comb, which serves its longest reduction.
  std::stable_sort(stages.begin(), stages.end(), [&](size_t a, size_t b) { return terms_of(a) > terms_of(b); });
  stages.resize(std::min(stages.size(), kMostReductions));
  const auto source = [&](int id) { return formula.tensors.at(id).source; };
  for (const size_t stage : stages) {
    const Node& node = plan.stages[stage].value;
    LongReduction& reduction = reductions_.emplace_back(
        LongReduction{stage, node.name == "sum", formula.indices[longest_index(formula, node)].extent, -1});
    for (const SparseMask& mask : masks_for(
             plan.formula, node, [&](int id, double value) { return may_hold(problem_.tensors[source(id)], value); })) {
      const int tensor = source(mask.tensor);
      if (!reduction.is_sum && !has_room_for_a_peak(problem_.tensors[tensor])) continue;
      const int direction = mask.peak == SparseMask::Peak::High ? 1 : mask.peak == SparseMask::Peak::Low ? -1 : 0;
      const Target wanted{mask.dims, mask.rest, reduction.is_sum ? 0 : peak_on(tensor, direction)};
      Target& target = (reduction.is_sum ? sum_targets_ : peak_targets_).try_emplace(tensor, wanted).first->second;
      if ((target.dims & wanted.dims) != wanted.dims || target.rest != wanted.rest) continue;
      target.both_signs |= target.peak != wanted.peak;
      reduction.tensor = tensor;
    }
  }
}

// Nothing is known of a function. It is taken to reduce its largest input along the dimensions that its first output
// lacks, or else along the last.
void AddedFills::guess_reduction() {
  traits_.polynomial = false;
  int largest = -1;
  const auto size_of = [&](int i) { return i < 0 ? 0 : element_count(problem_.tensors[i].shape); };
  for (int i = 0; i < std::ssize(problem_.tensors); ++i) {
    if (problem_.tensors[i].input && size_of(i) > size_of(largest)) largest = i;
  }
  if (size_of(largest) < kShortestLongReduction || !has_room_for_a_peak(problem_.tensors[largest])) return;
  const Shape& shape = problem_.tensors[largest].shape;
  const Tensor& output = *std::find_if(problem_.tensors.begin(), problem_.tensors.end(), std::mem_fn(&Tensor::output));
  uint32_t dims = 0;
  for (size_t dim = 0, kept = 0; dim < shape.size(); ++dim) {
    const bool stays = kept < output.shape.size() && output.shape[kept] == shape[dim];
    kept += stays ? 1 : 0;
    dims |= stays ? 0 : 1U << dim;
  }
  traits_.has_max = traits_.has_min = element_count(output.shape) * kShortestLongReduction <= size_of(largest);
  if (!traits_.has_max || dims == 0) dims = 1U << (shape.size() - 1);
  if (positions_along(shape, dims) >= kShortestLongReduction)
    peak_targets_[largest] = {dims, 0, peak_on(largest, 1), traits_.has_min};
}

// As many as leave each one well clear of the bound.
int64_t AddedFills::teeth_in_a_row() const {
  constexpr double kClearance = 8;
  const kg::Rounding r = rounding_for(implementation_.precision, false);
  double coarseness = kg::kSafety * std::max(operand_unit(implementation_.precision), kClearance * r.sum_unit);
  for (const Tensor& tensor : problem_.tensors) {
    if (tensor.output && kg::is_float(tensor.dtype))
      coarseness = std::max(coarseness, 2 * kg::kOutputUlps * rounding_unit(kg::float_format(tensor.dtype)));
  }
  if (implementation_.tolerance) coarseness = std::max(coarseness, implementation_.tolerance->rtol);
  return static_cast<int64_t>(std::clamp<double>(1 / (kClearance * coarseness), 2, 2 * kMostBlocks));
}

CombFills AddedFills::combs(bool of_sums) const {
  CombFills fills;
  for (const auto& [tensor, target] : of_sums ? sum_targets_ : peak_targets_) {
    const Shape& shape = problem_.tensors[tensor].shape;
    const int64_t positions = positions_along(shape, target.dims);
    const int64_t rows = element_count(shape) / positions;
    const int64_t teeth = of_sums ? teeth_in_a_row() : 1;
    const int64_t signs = target.both_signs ? 2 : 1;
    // Where no reduction is known of, both ends will do.
    const bool reduces = !reductions_.empty() || traits_.has_max;
    const int64_t most_trials =
        std::max<int64_t>(reduces ? static_cast<int64_t>(affordable_) / signs : 0, ceil_div(2, rows * teeth));
    const int64_t wanted = blocks_in(positions);
    const int64_t within_reach = std::max<int64_t>(most_trials * rows * teeth - 2, 1);
    // Where there are rows enough, every position gets its peak.
    const int64_t blocks = std::min(of_sums ? wanted : std::clamp(rows - 2, wanted, positions), within_reach);
    if (blocks >= wanted) fills.covered.insert(tensor);
    const int64_t phases = ceil_div(blocks + 2, teeth);
    const int64_t trials = std::min(ceil_div(phases, rows), most_trials) * signs;
    for (int64_t t = 0; t < trials; ++t) {
      if (t == std::ssize(fills.trials)) {
        fills.trials.push_back(
            {.when = of_sums ? "with a sparse fill, which keeps only the first, the last and a few other terms of each "
                               "long sum"
                             : "with a fill that gives each row one peak, at the start, the end or a place between",
             .seed = hash64(of_sums ? "sparse" : "peaks", seed_),
             .key = fmt::format("comb {} {} {}", of_sums, teeth, t),
             .check = of_sums ? "sparse fill" : "peaks"});
      }
      fills.trials[t].departures[tensor].comb = {target.dims,
                                                 blocks,
                                                 phases,
                                                 t / signs * rows,
                                                 seed_,
                                                 target.rest,
                                                 t % signs == 0 ? target.peak : -target.peak};
    }
  }
  return fills;
}

Trial AddedFills::trial(const std::string& check, const Departure& departure, int only) const {
  Trial made{.seed = hash64(check, seed_), .check = check};
  Strings names;
  for (size_t i = 0; i < problem_.tensors.size(); ++i) {
    if (!is_free(i) || (only >= 0 && i != static_cast<size_t>(only))) continue;
    // The range of an fp8 is too short for much else.
    constexpr double kLeastFp8Scale = 0.125;
    Departure& own = made.departures[i] = departure;
    if (kg::is_minifloat(problem_.tensors[i].dtype)) own.scale = std::clamp(own.scale, kLeastFp8Scale, kLargeScale / 2);
    names.push_back(problem_.tensors[i].name);
  }
  made.when = fmt::format("with {} in {} ({}; to keep an input from them, give it a fill)", check, join(names, ", "),
                          departure.sign != 0 ? fmt::format("{:.3g} and beyond", departure.sign)
                                              : fmt::format("normal(0, {:.3g})", departure.scale));
  made.key = made.when;
  return made;
}

std::vector<Trial> AddedFills::other_scales_and_signs(const std::function<bool(const Trial&)>& is_stable) const {
  constexpr double kSmallScale = 1e-3, kLeastF16Scale = 0x1p-10, kLeastScale = 1e-7, kOffZero = 0.25, kTrials = 4;
  std::vector<Trial> trials;
  if (!trial("", {}).is_added()) return trials;
  const bool is_formula = problem_.reference.kind == Reference::Kind::Formula;
  if (affordable_ >= (is_formula ? kTrials : 1) || (is_formula && !traits_.polynomial)) {
    // A mean square of this size is near the epsilon that is added to it.
    const bool has_f16 = std::any_of(problem_.tensors.begin(), problem_.tensors.end(),
                                     [](const Tensor& t) { return t.dtype == DType::F16; });
    const double small =
        std::clamp(std::sqrt(traits_.least_added) / 2, has_f16 ? kLeastF16Scale : kLeastScale, kSmallScale);
    trials.push_back(trial("small values", {small}));
    // A function that overflows in f64 at 16 times the scale would do so in f32 at this one.
    const double degree = is_formula ? traits_.degree : is_stable(trial("huge values", {16 * kLargeScale})) ? 1 : 2;
    trials.push_back(trial("large values", {std::pow(kLargeScale, 1 / degree)}));
  }
  const double off_zero = traits_.has_exp ? std::pow(kBeyondExp, 1 / traits_.degree) : kOffZero;
  if (traits_.has_max) trials.push_back(trial("negative values", {.sign = -off_zero}));
  if (traits_.has_min) trials.push_back(trial("positive values", {.sign = kOffZero}));
  return trials;
}

// Powers of two keep the values exact, and the relations between the elements of an array.
std::vector<Trial> AddedFills::of_given_arrays() const {
  const std::vector<Tensor>& tensors = problem_.tensors;
  Trial negated{.when = "with the floats negated", .check = "other signs"};
  const Tensor* largest = nullptr;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Tensor& tensor = tensors[i];
    if (tensor.fills.empty() || tensor.fills[0].kind != Fill::Kind::Given || !kg::is_float(tensor.dtype)) continue;
    if (tensor.fills[0].a > 0) negated.departures[i] = {-1};
    if (tensor.input && (largest == nullptr || tensor.bytes() > largest->bytes())) largest = &tensor;
  }
  // Whoever names fills has said which values are meant.
  if (largest == nullptr || fill_sets(problem_) > 1) return {};
  std::vector<Trial> trials(negated.is_added() ? 1 : 0, negated);
  constexpr double kLarge = kLargeScale / 2, kSmall = 0x1p-10;
  for (const double scale : kg::is_minifloat(largest->dtype) ? std::vector<double>{} : std::vector{kLarge, kSmall}) {
    Trial& scaled = trials.emplace_back(Trial{.when = fmt::format("with {} times {:.3g}", largest->name, scale),
                                              .check = scale > 1 ? "large values" : "small values"});
    // A formula reads a strided argument through a second tensor.
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (replace_all(tensors[i].name, "_memory", "") == replace_all(largest->name, "_memory", ""))
        scaled.departures[i] = {scale};
    }
  }
  for (Trial& trial : trials) {
    trial.when += " (to keep it from other signs and scales, name `fills`)";
    trial.key = trial.when;
  }
  return trials;
}

std::vector<Trial> AddedFills::last_resorts() const {
  constexpr double kOffZero = 0.5;
  constexpr size_t kMost = 12;
  constexpr int kNewSeeds = 2;
  std::vector<Trial> trials{trial("positive values", {.sign = kOffZero}),
                            trial("negative values", {.sign = -kOffZero})};
  for (int i = 0; i < std::ssize(problem_.tensors); ++i) {
    trials.push_back(trial("large values", {kLargeScale}, i));
    trials.push_back(trial("small values", {1 / (16 * kLargeScale)}, i));
  }
  std::erase_if(trials, [](const Trial& each) { return !each.is_added(); });
  trials.resize(std::min(trials.size(), kMost));
  // A lone sum may have come near zero by luck.
  for (int n = 0; n < kNewSeeds && has_random_input(problem_, 0); ++n) {
    trials.push_back({.when = "on further values",
                      .seed = hash64("further", seed_ + n),
                      .key = fmt::format("further {}", n),
                      .check = "further values"});
  }
  return trials;
}

}  // namespace kgauge
