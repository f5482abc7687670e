#include "gate/variants.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "gate/problems.h"
#include "stats/summary.h"

namespace kgauge {
namespace {

// A variant stays a candidate if its rough time leaves it a chance of being the best.
constexpr double kHopelessRatio = 2;
constexpr size_t kMostCandidates = 8;

bool is_sound(const Variant& variant) { return !variant.result.failed() && variant.result.status != Status::Skipped; }

// A result that was saved before there were causes has only its status.
bool cannot_start(const Result& result) {
  if (!result.cause) return result.status == Status::Error;
  return result.cause == Cause::Build || result.cause == Cause::Launch || result.cause == Cause::DoesNotFit;
}

std::string variant_key(const Result& result) {
  Scope scope = result.variant;
  std::sort(scope.begin(), scope.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  return format_scope(scope);
}

// One broken variant condemns the head, unless it cannot be started in the base either. The base is as good as its
// sound ones.
void set_state(Side& side, const Side* base) {
  const bool any_sound = std::any_of(side.variants.begin(), side.variants.end(), is_sound);
  std::set<std::string> never_started;
  for (size_t i = 0; base != nullptr && i < base->variants.size(); ++i) {
    if (cannot_start(base->variants[i].result)) never_started.insert(variant_key(base->variants[i].result));
  }
  for (const Variant& variant : side.variants) {
    const Result& result = variant.result;
    side.timed = result.timed;
    if (result.status == Status::Skipped) side.raise(Side::State::Skipped, result.reason);
    const bool excused =
        any_sound && (base == nullptr || (cannot_start(result) && never_started.contains(variant_key(result))));
    if (!result.failed() || excused) continue;
    side.raise(Side::State::Broken, fmt::format("{}{}: {}", name_of(result.status),
                                                result.variant.empty() ? "" : " with " + format_scope(result.variant),
                                                base != nullptr ? result.full_reason() : result.reason));
  }
  if (any_sound) side.raise(Side::State::Sound, "");
}

double typical_us(const Variant& variant) { return variant.times_us.empty() ? INFINITY : median_of(variant.times_us); }

void rank(Side& side) {
  std::erase_if(side.variants, [](const Variant& variant) { return !is_sound(variant); });
  std::stable_sort(side.variants.begin(), side.variants.end(),
                   [](const Variant& a, const Variant& b) { return typical_us(a) < typical_us(b); });
  side.timed &= !side.variants[0].times_us.empty();
}

void drop_hopeless(Side& side) {
  const double best_us = typical_us(side.variants[0]);
  std::erase_if(side.variants, [&](const Variant& variant) { return typical_us(variant) > kHopelessRatio * best_us; });
  side.variants.resize(std::min(side.variants.size(), kMostCandidates));
}

// Each of head's variants must be checked as well as one of base's is.
std::string weakest(const Side& base, const Side& head) {
  for (const Variant& after : head.variants) {
    const auto is_kept = [&](const Variant& before) { return weakening(before.result, after.result).empty(); };
    if (std::none_of(base.variants.begin(), base.variants.end(), is_kept))
      return weakening(base.variants[0].result, after.result);
  }
  return "";
}

// Params may shape the tensors, and then only one variant on both sides tells whether the problem has changed.
std::string difference_of(const Side& base, const Side& head) {
  std::string difference = problem_difference(base.variants[0].result, head.variants[0].result);
  for (const Variant& before : difference.empty() ? std::vector<Variant>{} : base.variants) {
    if (problem_difference(before.result, head.variants[0].result).empty()) return "";
  }
  return difference;
}

std::optional<double> spread_of(const Timing& timing) {
  constexpr double kDeviationsPerMedian = 1.4826;  // of a normal distribution
  std::vector<double> deviations;
  for (const double sample_us : timing.samples_us) {
    if (sample_us > 0) deviations.push_back(std::abs(std::log(sample_us / timing.median_us)));
  }
  return deviations.size() >= kLeastTrials ? std::optional(kDeviationsPerMedian * median_of(deviations)) : std::nullopt;
}

}  // namespace

void assess(Pair& pair) {
  set_state(pair.head, &pair.base);
  set_state(pair.base, nullptr);
  std::vector<Side*> sound;
  for (Side* side : {&pair.head, &pair.base}) {
    if (!side->sound() || side->variants.empty()) continue;
    rank(*sound.emplace_back(side));
    const Result& best = side->variants[0].result;
    if (best.status == Status::Unverified && side->timed) add_unique(pair.notes, "not verified: " + best.reason);
  }
  if (sound.size() == 2) {
    pair.weakening = weakest(pair.base, pair.head);
    pair.difference = difference_of(pair.base, pair.head);
  }
  for (Side* side : sound) {
    drop_hopeless(*side);
    represent(*side);
  }
}

void represent(Side& side) {
  const Result& result = side.variants.at(0).result;
  side.variant = format_scope(result.variant);
  side.times_us = side.variants[0].times_us;
  side.errors.clear();
  // Another seed gives other errors.
  const std::string on_seed = result.seed == 0 ? "" : fmt::format(" on seed {}", result.seed);
  for (const TensorFacts& tensor : result.tensors) {
    if (tensor.output && result.error)
      side.errors["the largest error of " + tensor.name + on_seed] = {tensor.max_abs, tensor.error_floor};
  }
  if (const std::optional<ErrorSize>& error = result.error; error && result.tensors.empty()) {
    constexpr double kLuckShareOfBound = 0.01;
    side.errors["the largest error" + on_seed] = {
        error->max_abs, error->of_bound > 0 ? kLuckShareOfBound * error->max_abs / error->of_bound : 0};
  }
  if (!result.timing) return;
  side.spread = spread_of(*result.timing);
  side.method = {{"timer", result.timing->timer},
                 {"cache", result.timing->cache},
                 {"regime", result.timing->sustained_s > 0 ? "sustained" : "burst"}};
}

bool has_same_code(const Pair& pair) {
  const auto digests = [](const Side& side) {
    std::set<std::string> all;
    for (const Variant& variant : side.variants) all.insert(variant.result.code_digest);
    return all;
  };
  const std::set<std::string> base = digests(pair.base);
  return !base.empty() && !base.contains("") && base == digests(pair.head);
}

}  // namespace kgauge
