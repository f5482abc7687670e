#include "verify/verifier.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/cache.h"
#include "device/backend.h"
#include "formula/emit.h"
#include "verify/reference.h"
#include "verify/replay.h"

namespace kgauge {
namespace {

// Noise that carries one element far past its bound carries many past theirs.
bool has_few_gross_errors(const OutputCheck& check, const kg::Tally& tally) {
  constexpr double kFewShare = 0.02, kGrossShareOfBound = 4;
  return static_cast<double>(tally.wrong) < kFewShare * approximate_elements(check.tensor.shape) &&
         kg::from_bits(tally.of_bound_bits) > kGrossShareOfBound;
}

Path dump_folder_of(const Case& c, const std::string& root) {
  std::string name = c.id + "@" + c.device;
  std::replace_if(
      name.begin(), name.end(), [](char ch) { return ch == '/' || ch == ':' || (ch >= 0 && ch < ' '); }, '_');
  constexpr size_t kLongestName = 200;  // file systems allow 255 bytes
  return Path(root) / (name.size() <= kLongestName ? name : name.substr(0, kLongestName) + digest({name}));
}

}  // namespace

Strings routines_for(const Problem& problem) {
  Strings sources{verifier_routines()};
  if (problem.reference.kind == Reference::Kind::Formula)
    sources.push_back(emit_source(plan_stages(formula_of(problem))));
  return sources;
}

void check_room(const Case& c, Device& device) {
  const std::vector<Tensor> tensors = tensors_of(c);
  double extra_bytes = 0;
  for (const Tensor& tensor : tensors) {
    if (!tensor.fills.empty()) extra_bytes += static_cast<double>(tensor.bytes());
    if (tensor.output && c.problem->reference.kind != Reference::Kind::None)
      extra_bytes += approximate_elements(tensor.shape) * sizeof(kg::Bounded);
  }
  check_fits(tensors, reference_device_for(device).info(), extra_bytes);
}

Verifier::Verifier(OpenProblem& problem, const Case& c, Device& device, Kernel& kernel, Copies staged,
                   VerifyOptions options, Result& result, OnPhase on_phase)
    : open_(problem),
      problem_(problem.problem()),
      case_(c),
      tensors_(kernel.tensors()),
      device_(device),
      options_(std::move(options)),
      result_(result),
      on_phase_(std::move(on_phase)),
      context_(problem.context()),
      launcher_(device, kernel, context_, std::move(staged)),
      strength_(problem_, c.implementation.tolerance.has_value()) {}

Trial Verifier::first_trial() const { return {.seed = options_.seed, .key = "first"}; }

std::vector<Expected> Verifier::reference(const Precision& precision) const {
  std::vector<Expected> expected = open_.expected(trial_, inputs_, precision, on_phase_, result_);
  expected.resize(tensors_.size());
  return expected;
}

std::vector<Block> Verifier::inputs_for(const Trial& trial) const {
  std::vector<Block> inputs = open_.inputs(trial);
  Trial for_scratch = trial;
  for_scratch.masks.clear();
  append(inputs, make_inputs(case_.implementation.scratch, nullptr, context_, for_scratch));
  return inputs;
}

void Verifier::make_trial(Trial trial) {
  if (launches_in_trial_ > 0) earlier_checksum_ = launcher_.checksum();
  trial_ = std::move(trial);
  launches_in_trial_ = 0;
  expected_.clear();
  inputs_.clear();
  launcher_.set_inputs({});
  inputs_ = inputs_for(trial_);
  launcher_.set_inputs(inputs_);
}

void Verifier::begin(Trial trial) {
  make_trial(std::move(trial));
  expected_ = reference(case_.implementation.precision);
}

OutputCheck Verifier::output(size_t tensor, const Copies& copies, int64_t first, int64_t count) {
  return {.context = context_,
          .tensor = tensors_[tensor],
          .got = context_.view(copies.at(tensor, first, count)),
          .expected = expected_[tensor],
          .tolerance = case_.implementation.tolerance,
          .finite_only = !trial_.masks.empty(),
          .poison = launcher_.output_poison(),
          .copies = count,
          .stride_bytes = copies.stride_bytes(tensor)};
}

void Verifier::dump(const Copies& copies, int64_t copy) {
  if (options_.dump_folder.empty()) return;
  const Path folder = dump_folder_of(case_, options_.dump_folder);
  for (size_t i = 0; i < tensors_.size(); ++i) {
    const Tensor& tensor = tensors_[i];
    if (tensor.input)
      dump_input(context_.read_tensor(tensor, inputs_[i]), tensor.name + (tensor.output ? ".before" : ""), folder);
    if (tensor.output) dump_output(output(i, copies, copy, 1), folder);
  }
  add_unique(result_.notes, "its tensors are in " + display_path(folder));
}

// Tries the cheaper kinds of arithmetic, the least generous first.
std::string Verifier::precision_hint(size_t tensor, OutputCheck check) const {
  if (case_.implementation.tolerance || !kg::is_float(check.tensor.dtype)) return "";
  const Precision& declared = case_.implementation.precision;
  const std::string accumulate = declared.accumulate == "f64" ? "f32" : declared.accumulate;
  const std::vector<Precision> candidates{{"f32", accumulate},
                                          {"tf32", accumulate},
                                          {declared.arithmetic, "f16"},
                                          {"bf16", accumulate},
                                          {declared.arithmetic, "bf16"}};
  const kg::Rounding now = rounding_for(declared, false);
  const auto fits = [&](const Precision& candidate) {
    const kg::Rounding then = rounding_for(candidate, false);
    if (then.unit <= now.unit && then.sum_unit <= now.sum_unit) return false;
    check.expected = {};
    check.expected = reference(candidate)[tensor];
    const kg::Tally tally = check.tally();
    // An error far inside the wider bound, or a bound that passes nearly anything, is no evidence for it.
    constexpr double kLeastShare = 0.01, kCoarsest = 0.5;
    return tally.wrong == 0 && kg::from_bits(tally.of_bound_bits) >= kLeastShare &&
           tally.bounds <= kCoarsest * tally.sizes;
  };
  const auto fitting = std::find_if(candidates.begin(), candidates.end(), fits);
  if (fitting == candidates.end()) return "";
  if (rounding_for(*fitting, false).unit <= now.unit)
    return fmt::format("error fits {0} accumulation: declare accumulate = \"{0}\" if that is meant",
                       fitting->accumulate);
  const bool in_f16 =
      fitting->arithmetic == "tf32" &&
      std::any_of(tensors_.begin(), tensors_.end(), [](const Tensor& t) { return t.input && t.dtype == DType::F16; });
  // Tensor cores round an f16 sum only once in 16 terms, which is as small as f16 arithmetic.
  if (in_f16 && fits({declared.arithmetic, "f16"}))
    return R"(error fits f16 accumulation, or f16 arithmetic: declare accumulate = "f16" or precision = "f16" if that is meant)";
  return fmt::format("error fits {0}: declare precision = \"{0}\" if that is meant",
                     in_f16 ? "f16" : fitting->arithmetic);
}

bool Verifier::errors_persist(size_t tensor, const std::vector<int64_t>& elements, const std::vector<double>& errors) {
  // Truncation, as on tensor cores, leans one way, and reaches about 0.85.
  constexpr double kLeastCorrelation = 0.95;
  constexpr size_t kLeastElements = 8;
  if (elements.size() < kLeastElements || problem_.reference.kind == Reference::Kind::Files ||
      !can_nudge(problem_, trial_.fill_set))
    return false;
  Trial nudged = trial_;
  nudged.nudged = true;
  nudged.key.clear();
  begin(std::move(nudged));
  launcher_.stage(0);
  launcher_.launch();
  const std::vector<double> again = output(tensor, launcher_.staged(), 0, 1).errors_at(elements);
  const auto dot = [](const auto& a, const auto& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); };
  return dot(errors, again) > kLeastCorrelation * std::sqrt(dot(errors, errors) * dot(again, again));
}

void Verifier::judge(const Copies& copies, int64_t first, int64_t count, const std::function<Strings()>& diagnose) {
  const bool sketching = std::exchange(sketching_, false);
  const std::string when = trial_.when.empty() ? "" : trial_.when + ", ";
  if (const std::optional<Failure> stray = launcher_.find_stray_write(copies, first, count)) {
    dump(copies, first);
    throw WrongAnswer(stray->cause, when + stray->reason);
  }
  for (size_t i = 0; i < tensors_.size(); ++i) {
    if (expected_[i].values.buffer == nullptr) continue;
    OutputCheck check = output(i, copies, first, count);
    check.sketches = sketching;
    const kg::Tally tally = check.tally();
    // The figure is of the user's own fills: a sparse fill's bound is another model's.
    if (trial_.masks.empty() || tally.wrong > 0) {
      const ErrorSize so_far = result_.error.value_or(ErrorSize{});
      result_.error = {std::max(so_far.max_abs, kg::from_bits(tally.max_abs_bits)),
                       std::max(so_far.of_bound, kg::from_bits(tally.of_bound_bits))};
    }
    if (trial_.masks.empty() && count == 1) strength_.observe(i, tally);
    if (sketching && tally.wrong == 0) check.add_facts(tally, result_.tensors.at(i));
    if (sketching && !trial_.by_order) reference_digest_ += tally.digest;
    if (tally.wrong == 0) continue;

    const OutputCheck worst = check.worst_copy(tally);
    auto [lines, map, has_pattern] = worst.explain();
    result_.wrong_map = std::move(map);
    // Rounding touches elements all over, and leaves none unwritten, infinite or in a pattern.
    const bool like_rounding =
        !has_pattern && kg::is_finite(kg::from_bits(tally.max_abs_bits)) && !has_few_gross_errors(worst, tally);
    const std::string hint = like_rounding ? precision_hint(i, worst) : "";
    const std::vector<int64_t> elements = hint.empty() ? std::vector<int64_t>{} : worst.some_wrong();
    const std::vector<double> errors = worst.errors_at(elements);
    dump(copies, first + (worst.got.offset_bytes - check.got.offset_bytes) / check.stride_bytes);
    const Strings diagnosis = diagnose();
    // Whoever was told to declare a lower precision for a small mistake of logic would hide it.
    if (errors_persist(i, elements, errors)) {
      lines.emplace_back(
          "the error is small, but unlike rounding noise it stays when the inputs are nudged: look for a wrong "
          "constant, an approximation or a dropped term");
    } else if (!hint.empty()) {
      lines.push_back(hint);
    }
    append(lines, diagnosis);
    throw WrongAnswer(Cause::Mismatch, when + join(lines, "\n"));
  }
}

uint64_t Verifier::staged_count(kg::u64 kg::Tally::*which) {
  uint64_t count = 0;
  for (size_t i = 0; i < tensors_.size(); ++i) {
    if (expected_[i].values.buffer != nullptr) count += output(i, launcher_.staged(), 0, 1).tally().*which;
  }
  return count;
}

// Launches again, to see whether the wrong outputs follow from the inputs alone.
Strings Verifier::diagnose_launch(int poison) {
  const uint64_t seen = launcher_.checksum();
  if (seen == earlier_checksum_)
    return {"these are the outputs for the earlier inputs: it replays an old answer, or skips its work"};
  const auto again = [&](int with) {
    launcher_.stage(with);
    launcher_.launch();
    return launcher_.checksum();
  };
  const uint64_t second = again(poison);
  const bool repeats = second == again(poison);
  const bool unwritten = staged_count(&kg::Tally::unwritten) > 0;
  const bool wrong_again = staged_count(&kg::Tally::wrong) > 0;
  launcher_.stage(poison, CheckedLaunch::Outputs::Zeroed);
  launcher_.launch();
  if (wrong_again && (repeats || unwritten) && staged_count(&kg::Tally::wrong) == 0) {
    return {
        "it is right if its outputs and scratch start as zeros: write every element before reading it, or give the "
        "tensor `init = \"zeros\"`"};
  }
  if (!repeats) {
    return {
        "the same inputs give other outputs on each launch: if they differ by more than rounding, this is a race, or "
        "state kept between calls"};
  }
  if (!unwritten && second != again((poison + 1) % CheckedLaunch::kPoisons)) {
    return {
        "the result changes with the poison in unused memory: it reads out of bounds, or reads an output or scratch "
        "before writing it"};
  }
  if (launches_in_trial_ > 1)
    return {"an earlier launch on the same inputs was right: this is a race, or state kept between calls"};
  return {};
}

Sample Verifier::launch_and_judge(int poison, CheckedLaunch::Outputs outputs) {
  launcher_.stage(poison, outputs);
  const Sample sample = launcher_.launch();
  ++launches_in_trial_;
  require_device_work(sample, launcher_.timer_info(),
                      launches_in_trial_ == 1 && !earlier_checksum_ ? "in the first call" : "in a later call");
  judge(launcher_.staged(), 0, 1, [&] { return diagnose_launch(poison); });
  return sample;
}

void Verifier::check_first_fill() {
  begin(first_trial());
  sketching_ = true;
  std::vector<uint64_t> checksums;
  for (int poison = 0; poison < CheckedLaunch::kPoisons; ++poison) {
    const Sample sample = launch_and_judge(poison);
    if (launcher_.timer_info().counts_launches && !sample.uncounted) result_.launches = sample.kernels;
    if (poison == 0) dump(launcher_.staged(), 0);
    add_unique(checksums, launcher_.checksum());
  }
  result_.checksum = checksums[0];
  if (problem_.reference.kind == Reference::Kind::None) return;
  result_.reference_digest = fmt::format("{:016x}", reference_digest_);
  if (checksums.size() > 1) result_.notes.emplace_back("not deterministic: repeats differ, within the bound");
  append(result_.checks, {std::string(trim("fill " + describe_fills(problem_, 0))), "repeats"});
}

Copies& Verifier::stage_for_timing() {
  launcher_.stage(0);
  return launcher_.staged();
}

void Verifier::check_timed(const Copies& copies, int64_t first, int64_t count) {
  trial_.when = "in the timed launches";
  judge(copies, first, count, [&]() -> Strings {
    if (&copies != &launcher_.staged()) {
      launcher_.stage(0);
      launcher_.launch();
      if (staged_count(&kg::Tally::wrong) == 0)
        return {
            "it is still right on its first buffers: if it caches pointers, set `rotate = false`; if not, this is a "
            "race"};
    }
    return {"it was right before the timing: this is a race, or state kept between calls"};
  });
  add_unique<std::string>(result_.checks, "timed launches");
}

void Verifier::check_for_memory(double new_us, double repeated_us) {
  // A processor's branch predictor also learns inputs, which can save this much.
  const double slack_us = device_.info().is_gpu ? 10 : 300;
  Trial last = trial_;
  last.key.clear();
  const auto launch_us = [&](bool fresh) {
    if (fresh) last = {.seed = hash64("memory", last.seed), .scale = last.scale + (last.scale < 1 ? 0x1p-6 : 0)};
    // Made anew even if they are the same, so that both kinds of launch find the cache and the threads alike.
    launcher_.set_inputs(inputs_for(last));
    launcher_.stage(0);
    const Sample sample = launcher_.launch();
    return sample.lost && !fresh ? INFINITY : sample.span_us;
  };
  if (const std::optional<ReplayTimes> found = find_replay({new_us, repeated_us}, slack_us, options_.seed, launch_us)) {
    throw WrongAnswer(
        Cause::Replay,
        fmt::format("it takes {:.3g} µs on new inputs and {:.3g} µs on inputs that it has seen, so it replays cached "
                    "answers; remove the cache",
                    found->new_us, found->seen_us));
  }
}

void Verifier::check_new_values() {
  const bool random = has_random_input(problem_, 0);
  if (std::none_of(tensors_.begin(), tensors_.end(), [](const Tensor& t) { return t.input; })) return;
  // The last answer is left in the outputs, for a kernel that skips its work when it finds one there.
  launch_and_judge(0);
  begin({.when = "on new values at the same addresses",
         .seed = hash64("new", options_.seed),
         .scale = random ? 1 : 0.5,
         .by_order = true,
         .key = "new"});
  sketching_ = true;
  const double new_us = launch_and_judge(0, CheckedLaunch::Outputs::Kept).span_us;
  const double repeated_us = launch_and_judge(1).span_us;
  if (random || has_given_floats(problem_)) check_for_memory(new_us, repeated_us);
  result_.checks.emplace_back("new values");
}

void Verifier::check_other_values() {
  if (problem_.reference.kind == Reference::Kind::None || problem_.reference.kind == Reference::Kind::Files ||
      !problem_.new_values)
    return;
  trial_.when = "on a later call";
  check_new_values();
  for (size_t set = 1; set < fill_sets(problem_); ++set) {
    begin({.when = "with the fill " + describe_fills(problem_, set),
           .fill_set = set,
           .seed = hash64("fill", options_.seed + set),
           .key = fmt::format("fill {}", set)});
    launch_and_judge(0);
    result_.checks.push_back("fill " + describe_fills(problem_, set));
  }
  const SparseTrial sparse = sparse_trial(problem_, hash64("sparse", options_.seed));
  if (sparse.trial.masks.empty() || !strength_.could_hide_a_term(sparse.longest_sum)) return;
  begin(sparse.trial);
  launch_and_judge(0);
  result_.checks.emplace_back("sparse fill");
}

void Verifier::check_again(uint64_t checksum) {
  if (inputs_.empty()) make_trial(first_trial());
  trial_.when = "in a later round";
  launcher_.stage(0);
  launcher_.launch();
  if (launcher_.checksum() == checksum) return;
  if (expected_.empty()) expected_ = reference(case_.implementation.precision);
  judge(launcher_.staged(), 0, 1,
        [] { return Strings{"it was right at first: this is a race, or state kept between calls"}; });
}

void Verifier::conclude() {
  result_.status = Status::Ok;
  if (const std::string why = strength_.why_too_weak(); !why.empty()) result_.set_failure({Cause::WeakCheck, why});
  if (problem_.reference.kind == Reference::Kind::None)
    result_.set_failure({Cause::NoReference, "no reference was given"});
  append(result_.notes, strength_.warnings());
}

}  // namespace kgauge
