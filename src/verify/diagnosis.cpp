// What the verifier finds out, and says, once an output is wrong.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/cache.h"
#include "verify/verifier.h"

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

void Verifier::dump(const Copies& copies, int64_t copy) {
  if (options_.dump_folder.empty()) return;
  const Path folder = dump_folder_of(case_, options_.dump_folder);
  for (size_t i = 0; i < tensors_.size(); ++i) {
    const Tensor& tensor = tensors_[i];
    if (tensor.input)
      dump_tensor(context_.read_tensor(tensor, inputs_[i]), tensor.name + (tensor.output ? ".before" : ""), folder);
    if (tensor.output) dump_output(output(i, copies, copy, 1), folder);
  }
  add_unique(result_.notes, "its tensors are in " + display_path(folder));
}

// Whether a second check, at another precision, fits beside this one.
bool Verifier::has_room_for_two() const {
  constexpr double kMostShareOfMemory = 0.125;
  double bytes = 0;
  for (const Tensor& tensor : tensors_) bytes += static_cast<double>(tensor.bytes());
  return bytes <= kMostShareOfMemory * static_cast<double>(context_.device().info().memory_bytes);
}

// The whole check is run, so that whoever follows a hint gets an `ok`.
bool Verifier::passes_with(const Precision& precision) {
  if (!has_room_for_two()) return false;
  Case declared = case_;
  declared.implementation.precision = precision;
  Result result = result_for(declared);
  Verifier other(open_, declared, device_, kernel_, launcher_.staged(), {.seed = options_.seed}, result, on_phase_);
  other.explains_ = false;
  try {
    other.check_first_fill();
    other.check_other_values();
    other.conclude();
  } catch (const WrongAnswer&) {
    return false;
  }
  // An error far inside the wider bound is no evidence for it.
  constexpr double kLeastShare = 0.01;
  return result.status == Status::Ok && (result.error->of_bound >= kLeastShare || result.error->max_abs == 0);
}

// Tries the cheaper kinds of arithmetic: those that the inputs' types suggest, and then the least generous first.
std::string Verifier::precision_hint() {
  const Precision& declared = case_.implementation.precision;
  const auto has_input = [&](const auto& is_such) {
    return std::any_of(tensors_.begin(), tensors_.end(), [&](const Tensor& t) { return t.input && is_such(t.dtype); });
  };
  const auto passes = [&](const std::string& key, const std::string& format) {
    Precision candidate = declared;
    (key == "precision" ? candidate.arithmetic : candidate.accumulate) = format;
    if (candidate.accumulate == "f64") candidate.accumulate = "f32";
    return allows_more(candidate, declared) && passes_with(candidate);
  };
  const bool in_f16 = has_input([](DType type) { return type == DType::F16; });
  if (has_input(kg::is_minifloat) && passes("accumulate", "f22"))
    return R"(error fits the short sums of Hopper's fp8 tensor cores: declare accumulate = "f22" if that is meant)";
  if (has_input([](DType type) { return kg::is_block(type) || type == DType::I8 || type == DType::U8; }) &&
      passes("precision", "i8"))
    return R"(error fits activations that are rounded to 8 bits: declare precision = "i8" if that is meant)";
  const std::vector<std::pair<std::string, std::string>> candidates{{"precision", "f32"},
                                                                    {"precision", in_f16 ? "f16" : "tf32"},
                                                                    {"accumulate", "f16"},
                                                                    {"precision", "bf16"},
                                                                    {"accumulate", "bf16"}};
  for (const auto& [key, format] : candidates) {
    if (!passes(key, format)) continue;
    if (key == "accumulate")
      return fmt::format("error fits {0} accumulation: declare accumulate = \"{0}\" if that is meant", format);
    // Tensor cores round an f16 sum only once in 16 terms, which is as small as f16 arithmetic.
    if (format == "f16" && passes("accumulate", "f16"))
      return R"(error fits f16 accumulation, or f16 arithmetic: declare accumulate = "f16" or precision = "f16" if that is meant)";
    return fmt::format("error fits {0}: declare precision = \"{0}\" if that is meant", format);
  }
  return "";
}

std::string Verifier::rounding_hint(DType dtype) {
  Precision candidate = case_.implementation.precision;
  if (candidate.rounding != OutputRounding::Default) return "";
  candidate.rounding = kg::is_minifloat(dtype) ? OutputRounding::Truncate : OutputRounding::Nearest;
  if (!passes_with(candidate)) return "";
  return kg::is_minifloat(dtype)
             ? R"(each value is a neighbour, but not the nearer one: declare rounding = "truncate" or "stochastic" if that is meant)"
             : R"(the values are rounded, and C's conversion cuts them: declare rounding = "nearest" if that is meant)";
}

bool Verifier::errors_persist(size_t tensor, const std::vector<int64_t>& elements, const std::vector<double>& errors) {
  // Truncation, as on tensor cores, leans one way, and reaches about 0.85.
  constexpr double kLeastCorrelation = 0.95;
  constexpr size_t kLeastElements = 8;
  if (elements.empty() || problem_.reference.kind == Reference::Kind::Files || !can_nudge(problem_, trial_.fill_set))
    return false;
  Trial nudged = trial_;
  nudged.nudged = true;
  nudged.key.clear();
  begin(std::move(nudged));
  launcher_.stage(0);
  launcher_.launch();
  const std::vector<double> again = output(tensor, launcher_.staged(), 0, 1).errors_at(elements);
  const auto dot = [](const auto& a, const auto& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); };
  const double own = dot(errors, errors);
  // A few errors correlate by chance, so they must also keep their size.
  constexpr double kMostSquaredChange = 0.01;
  if (elements.size() < kLeastElements)
    return own - 2 * dot(errors, again) + dot(again, again) < kMostSquaredChange * own;
  return dot(errors, again) > kLeastCorrelation * std::sqrt(own * dot(again, again));
}

// Launches again, to see whether the wrong outputs follow from the inputs alone.
Strings Verifier::diagnose_launch(uint64_t seen, int poison) {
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
        "the result changes with the poison in unused memory: it reads out of bounds, or reads an output, scratch "
        "or shared memory before writing it"};
  }
  if (launches_in_trial_ > 1)
    return {"an earlier launch on the same inputs was right: this is a race, or state kept between calls"};
  return {};
}

void Verifier::fail_on(Wrong wrong, const Diagnose& diagnose) {
  if (!explains_) throw WrongAnswer(Cause::Mismatch, "");
  OutputCheck& check = wrong.check;
  const kg::Tally& tally = wrong.tally;
  const DType dtype = check.tensor.dtype;
  const std::string when = trial_.when.empty() ? "" : trial_.when + ", ";
  const uint64_t seen = launcher_.checksum();
  // A short or whole number may equal one poison by chance.
  if (tally.unwritten > 0 && (kg::is_integer(dtype) || kg::is_minifloat(dtype))) {
    launcher_.stage_with_other_poison();
    launcher_.launch();
    check.again = context_.view(launcher_.staged().at(wrong.tensor));
    check.other_poison = launcher_.output_poison();
  }
  Explanation explanation = tally.wrong > 0 ? check.explain() : Explanation{{wrong.drift->explain(check.tensor.name)}};
  check.again = {};
  if (tally.wrong > 0) result_.wrong_map = std::move(explanation.map);
  Strings& lines = explanation.lines;

  // Rounding touches elements all over, and leaves none unwritten, infinite or in a pattern.
  constexpr double kLargestRoundingShare = 0.25;
  const bool is_small = !check.tolerance && tally.errors <= kLargestRoundingShare * tally.sizes;
  // In a narrow output, the short sums of fp8 tensor cores show only in the few elements that have cancelled.
  const bool has_fp8_input = std::any_of(tensors_.begin(), tensors_.end(),
                                         [](const Tensor& t) { return t.input && kg::is_minifloat(t.dtype); });
  const bool like_rounding = has_room_for_two() && is_small && kg::is_float(dtype) && !explanation.has_pattern &&
                             (has_fp8_input || !has_few_gross_errors(check, tally));
  const std::vector<int64_t> elements = like_rounding ? check.some_wrong() : std::vector<int64_t>{};
  const std::vector<double> errors = check.errors_at(elements);
  check.got = wrong.kept = {};  // the launches may need the room
  const Strings diagnosis = diagnose(seen);
  const bool takes_rounding = kg::is_minifloat(dtype) || (kg::is_integer(dtype) && !check.expected.exact_integers);
  std::string hint = is_small && takes_rounding ? rounding_hint(dtype) : "";
  if (Precision fast = case_.implementation.precision;
      is_small && !std::exchange(fast.fast_math, true) && has_waves(problem_) && passes_with(fast))
    hint = R"(error fits the sin and cos of fast math: declare math = "fast" if that is meant)";
  // Whoever was told to declare a lower precision for a small mistake of logic would hide it.
  if (hint.empty() && like_rounding) {
    hint = errors_persist(wrong.tensor, elements, errors)
               ? "the error is small, but unlike rounding noise it stays when the inputs are nudged: look for a wrong "
                 "constant, an approximation or a dropped term"
               : precision_hint();
  }
  if (!hint.empty()) lines.push_back(hint);
  append(lines, diagnosis);
  throw WrongAnswer(Cause::Mismatch, when + join(lines, "\n"));
}

}  // namespace kgauge
