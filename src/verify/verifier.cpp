#include "verify/verifier.h"

#include <algorithm>
#include <cmath>

#include "base/cache.h"
#include "device/backend.h"
#include "formula/emit.h"
#include "verify/data_cost.h"
#include "verify/reference.h"
#include "verify/replay.h"
#include "verify/tie_matching.h"

namespace kgauge {
namespace {

// An added fill is off the path that the kernel's author had in mind, so it looks for plain faults only.
constexpr double kAddedSlack = 3;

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
      kernel_(kernel),
      options_(std::move(options)),
      precision_(c.implementation.precision),
      result_(result),
      on_phase_(std::move(on_phase)),
      context_(problem.context()),
      launcher_(device, kernel, context_, std::move(staged)),
      meter_(problem_, c.implementation),
      traits_(problem_.reference.kind == Reference::Kind::Formula ? traits_of(formula_of(problem_)) : FormulaTraits{}) {
}

Trial Verifier::first_trial() const { return {.seed = options_.seed, .key = "first"}; }

std::vector<Expected> Verifier::reference() const {
  std::vector<Expected> expected = open_.expected(trial_, inputs_, precision_, on_phase_, result_);
  expected.resize(tensors_.size());
  return expected;
}

std::vector<Block> Verifier::inputs_for(const Trial& trial) const {
  std::vector<Block> inputs = open_.inputs(trial);
  Trial for_scratch = trial;
  for_scratch.departures.clear();
  append(inputs, make_inputs(case_.implementation.scratch, nullptr, context_, for_scratch));
  return inputs;
}

void Verifier::make_trial(Trial trial) {
  if (launches_in_trial_ > 0) earlier_checksum_ = launcher_.checksum();
  trial_ = std::move(trial);
  launches_in_trial_ = 0;
  planted_ = false;
  expected_.clear();
  unsettled_.clear();
  inputs_.clear();
  launcher_.set_inputs({});
  inputs_ = inputs_for(trial_);
  launcher_.set_inputs(inputs_);
}

void Verifier::begin(Trial trial) {
  make_trial(std::move(trial));
  expected_ = reference();
}

OutputCheck Verifier::output_without_values(size_t tensor) const {
  // A traced reference makes its own allowances.
  const bool added = trial_.is_added() && problem_.reference.kind != Reference::Kind::Traced;
  return {.context = context_,
          .tensor = tensors_[tensor],
          .expected = expected_[tensor],
          .tolerance = case_.implementation.tolerance_of(tensor),
          .rounding = case_.implementation.precision.rounding,
          .flushes_f16 = case_.implementation.precision.flushes_f16,
          .lenient = added,
          .slack = added && trial_.departures.begin()->second.comb.dims == 0 ? kAddedSlack : 0,
          .poison = launcher_.output_poison()};
}

OutputCheck Verifier::output(size_t tensor, const Copies& copies, int64_t first, int64_t count) {
  OutputCheck check = output_without_values(tensor);
  check.got = context_.view(copies.at(tensor, first, count));
  check.copies = count;
  check.stride_bytes = copies.stride_bytes(tensor);
  return check;
}

bool Verifier::settle_ties(const Copies& copies, int64_t first, int64_t count) {
  bool differs = false;
  for (size_t i = 0; traits_.has_ties && !differs && i < tensors_.size(); ++i)
    differs = expected_[i].values.buffer != nullptr && output(i, copies, first, count).tally().wrong > 0;
  if (!differs) return false;
  on_phase_(Phase::Reference);
  std::vector<Expected> settled =
      evaluate_with_kernels_ties(open_.job_for(trial_, inputs_, precision_, on_phase_),
                                 [&](size_t tensor) { return output(tensor, copies, first, 1); });
  on_phase_(Phase::Verify);
  settled.resize(tensors_.size());
  if (unsettled_.empty()) unsettled_ = expected_;
  expected_ = std::move(settled);
  return true;
}

void Verifier::judge(const Copies& copies, int64_t first, int64_t count, const Diagnose& diagnose) {
  const bool sketching = std::exchange(sketching_, false);
  if (const std::optional<Failure> stray = launcher_.find_stray_write(copies, first, count)) {
    dump(copies, first);
    throw WrongAnswer(stray->cause, (trial_.when.empty() ? "" : trial_.when + ", ") + stray->reason);
  }
  // Each copy may have broken its ties in another way.
  if (settle_ties(copies, first, count) && count > 1) {
    for (int64_t copy = first; copy < first + count; ++copy) judge(copies, copy, 1, diagnose);
    return;
  }
  // The errors of repeated values, or of repeated copies, are no independent draws.
  const bool fits_line = count == 1 && !trial_.is_added() && !traits_.has_step && !is_correlated(problem_, trial_);
  for (size_t i = 0; i < tensors_.size(); ++i) {
    if (expected_[i].values.buffer == nullptr) continue;
    OutputCheck check = output(i, copies, first, count);
    check.sketches = sketching;
    const kg::Tally tally = check.tally();
    const std::optional<Drift> drift =
        fits_line && !check.tolerance ? drift_of(tally.fit, check.tensor.dtype, expected_[i]) : std::nullopt;
    const bool is_wrong = tally.wrong > 0 || (drift && !drift->is_sound());
    if (is_wrong && problem_.reference.kind == Reference::Kind::Traced && !precision_.as_written &&
        !trial_.is_added()) {
      check.expected = {};  // to make room for the next
      loosen();
      sketching_ = sketching;
      return judge(copies, first, count, diagnose);
    }
    // The figure is of the user's own fills.
    if (!trial_.is_added() || tally.wrong > 0) {
      const ErrorSize so_far = result_.error.value_or(ErrorSize{});
      result_.error = {std::max(so_far.max_abs, kg::from_bits(tally.max_abs_bits)),
                       std::max(so_far.of_bound, kg::from_bits(tally.of_bound_bits))};
    }
    // What describes the problem must not follow the kernel.
    kg::Tally described = tally;
    if (sketching && !unsettled_.empty()) {
      OutputCheck own = check;
      own.expected = unsettled_[i];
      described = own.tally();
      described.max_abs_bits = tally.max_abs_bits;
    }
    if (sketching && !trial_.by_order) reference_digest_ += described.digest;
    if (is_wrong) {
      const OutputCheck worst = tally.wrong > 0 ? check.worst_copy(tally) : check;
      const int64_t copy = first + (worst.got.offset_bytes - check.got.offset_bytes) / check.stride_bytes;
      Wrong wrong{i, worst, tally, drift, context_.allocate(worst.got.size_bytes)};
      context_.device().copy(worst.got, wrong.kept);
      wrong.check.got = wrong.kept;
      dump(copies, copy);
      fail_on(std::move(wrong), diagnose);
    }
    if (sketching) check.add_facts(described, result_.tensors.at(i));
    if (expected_[i].vanishes) meter_.excuse(i);
    if (planted_) continue;
    const kg::Shown shown = context_.plant({.expected = expected_[i].values.pointer<kg::Bounded>(),
                                            .before = inputs_[i].buffer != nullptr ? inputs_[i].pointer() : nullptr,
                                            .elements = element_count(check.tensor.shape),
                                            .accuracy = check.accuracy()});
    meter_.observe(i, tally, shown, drift, trial_.is_added());
  }
  planted_ = true;
}

void Verifier::loosen() {
  precision_.as_written = result_.precision.as_written = true;
  expected_.clear();
  expected_ = reference();
  kernel_.gather();  // which ties are settled depends on the level
  meter_.forget();
  planted_ = false;
  result_.error.reset();
  if (!earlier_checksum_ && launches_in_trial_ == 1) {
    reference_digest_ = 0;
    for (TensorFacts& facts : result_.tensors) facts.sketches.clear();
  }
}

uint64_t Verifier::staged_count(kg::u64 kg::Tally::*which) {
  settle_ties(launcher_.staged(), 0, 1);
  uint64_t count = 0;
  for (size_t i = 0; i < tensors_.size(); ++i) {
    if (expected_[i].values.buffer != nullptr) count += output(i, launcher_.staged(), 0, 1).tally().*which;
  }
  return count;
}

Sample Verifier::launch_and_judge(int poison, CheckedLaunch::Outputs outputs) {
  launcher_.stage(poison, outputs);
  // A first call may also launch what sets a library up, so a later one has the last word.
  const bool lists = !earlier_checksum_ && trial_.key == first_trial().key;
  Sample sample = launcher_.launch(lists && case_.implementation.has_host_code());
  if (lists) result_.resources = kernel_.resources(sample.launches);
  ++launches_in_trial_;
  on_side_stream_ |= sample.side_stream;
  require_device_work(sample, launcher_.timer_info(),
                      launches_in_trial_ == 1 && !earlier_checksum_ ? "in the first call" : "in a later call");
  judge(launcher_.staged(), 0, 1, [&](uint64_t seen) { return diagnose_launch(seen, poison); });
  return sample;
}

void Verifier::check_first_fill(double hopeless_us) {
  begin(first_trial());
  sketching_ = true;
  std::vector<uint64_t> checksums;
  for (int poison = 0; poison < CheckedLaunch::kPoisons; ++poison) {
    const Sample sample = launch_and_judge(poison);
    if (launcher_.timer_info().counts_launches && !sample.uncounted) result_.launches = sample.kernels;
    if (!sample.lost) fastest_launch_us_ = std::min(fastest_launch_us_, sample.span_us);
    if (poison == 0) dump(launcher_.staged(), 0);
    add_unique(checksums, launcher_.checksum());
    // The first launch may be slow for being the first.
    if (poison > 0 && std::isfinite(fastest_launch_us_) && fastest_launch_us_ > hopeless_us) break;
  }
  result_.checksum = checksums[0];
  count_on_inputs(problem_, context_, inputs_, result_);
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
  judge(copies, first, count, [&](uint64_t /*seen*/) -> Strings {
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

// A kernel that is launched to start early must wait for the one in front before it reads what that one writes.
void Verifier::check_behind_producer() {
  const Implementation& implementation = case_.implementation;
  const bool may_start_early = implementation.has_host_code() || implementation.codes.at(0).launches.at(0).dependent;
  // Without a trace it is not known whether the launches follow the producer's stream.
  if (!may_start_early || on_side_stream_ || !launcher_.timer_info().counts_launches) return;
  const auto reads_early = [&](const std::vector<size_t>& late) {
    return launcher_.launch_behind_producer(late) && staged_count(&kg::Tally::wrong) > 0;
  };
  std::vector<size_t> inputs;
  for (size_t i = 0; i < tensors_.size(); ++i) {
    if (tensors_[i].input && !contains(implementation.early_inputs, tensors_[i].name)) inputs.push_back(i);
  }
  if (inputs.empty() || !reads_early(inputs)) return;
  Strings early;
  for (const size_t i : inputs) {
    if (reads_early({i})) early.push_back(tensors_[i].name);
  }
  if (early.empty()) return;
  const std::string finding = fmt::format(
      "behind a kernel that releases its dependents early, it reads {} before that kernel has finished; call "
      "cudaGridDependencySynchronize() first",
      join(early, ", "));
  // Reading weights ahead is what such a launch is for.
  if (early.size() == inputs.size()) throw WrongAnswer(Cause::Race, finding);
  if (implementation.callable) return result_.notes.push_back(finding + ", unless no kernel just before writes that");
  early_read_ = finding + ", or list it under `early_inputs` if no kernel just before writes it";
}

void Verifier::check_other_values() {
  if (problem_.reference.kind == Reference::Kind::None) return;
  const AddedFills added(problem_, case_.implementation, options_.seed, context_.device().info().is_gpu);
  measure_without_combs(added);
  check_behind_producer();
  if (problem_.reference.kind == Reference::Kind::Files || !problem_.new_values) return;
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
  check_added_fills(added);
}

void Verifier::launch_only() {
  make_trial(first_trial());
  launcher_.stage(0, CheckedLaunch::Outputs::Kept);
  launcher_.launch();
}

void Verifier::check_again(uint64_t checksum) {
  if (inputs_.empty()) make_trial(first_trial());
  trial_.when = "in a later round";
  launcher_.stage(0);
  launcher_.launch();
  if (launcher_.checksum() == checksum) return;
  if (expected_.empty()) expected_ = reference();
  judge(launcher_.staged(), 0, 1, [](uint64_t /*seen*/) {
    return Strings{"it was right at first: this is a race, or state kept between calls"};
  });
}

void Verifier::conclude() {
  result_.status = Status::Ok;
  if (problem_.reference.kind == Reference::Kind::None)
    return result_.set_failure({Cause::NoReference, "no reference was given"});
  result_.sensitivity = meter_.sensitivity();
  if (!early_read_.empty()) result_.set_failure({Cause::EarlyRead, early_read_});
  if (const std::string why = meter_.why_too_weak(); !why.empty()) result_.set_failure({Cause::WeakCheck, why});
  if (precision_.as_written)
    result_.notes.emplace_back("it passes at the level of the reference as written, and not at that of f32 inside");
  append(result_.notes, meter_.warnings());
}

}  // namespace kgauge
