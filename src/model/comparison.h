// A Comparison: what a base and a head show of each case, and the verdict that follows.
#pragma once

#include <deque>
#include <map>

#include "model/origin.h"
#include "model/result.h"
#include "stats/change.h"

namespace kgauge {

// In the order in which they are tried.
enum class Verdict {
  Correctness,
  Missing,
  Weakened,
  New,
  Unchanged,
  Regression,
  Numerics,
  Improvement,
  Neutral,
  Noisy
};
constexpr auto names_of(Verdict /*any*/) {
  return std::array{"CORRECTNESS", "MISSING",  "WEAKENED",    "NEW",     "UNCHANGED",
                    "REGRESSION",  "NUMERICS", "IMPROVEMENT", "NEUTRAL", "NOISY"};
}

struct GateOptions {
  double threshold = 0.02;  // as a share of the time
  double error_factor = 2;
  int most_rounds = 40;
  double budget_s = 300;  // for all rounds together
  bool always_measure = false;
  bool fail_on_noisy = false, fail_on_numerics = false, fail_on_new = false;
  Strings allow_missing, allow_weakened;  // globs
};

// Named values on which two sides must agree, where both have them.
struct Fact {
  std::string name, value;
};
using Facts = std::vector<Fact>;
// "the timer changed from A to B", for the first that differs. Empty if none does.
std::string first_difference(const Facts& base, const Facts& head);

struct Inaccuracy {
  double size = 0;
  double floor = 0;  // errors below this differ by luck
};

// One variant on one side, where the side's results are kgauge's own.
struct Variant {
  Result result;                 // of its worst trial
  std::vector<double> times_us;  // one for each round or trial
  std::optional<Case> runnable;  // if it can be timed again
};

struct Side {
  enum class State { Absent, Skipped, Sound, Broken };  // of several trials, the latest here counts

  State state = State::Absent;
  std::string reason;
  bool timed = true;    // false for a [check] shape
  std::string variant;  // the best
  Facts method;
  std::map<std::string, Inaccuracy> errors;
  std::vector<double> times_us;  // one for each round or trial
  double resolution_us = 0;      // to which the times were rounded
  std::optional<double> spread;  // of the samples within a trial, as a share of the time
  std::vector<Variant> variants;

  [[nodiscard]] bool sound() const { return state == State::Sound; }
  [[nodiscard]] bool broken() const { return state == State::Broken; }
  [[nodiscard]] bool ran() const { return sound() || broken(); }
  // Takes the state and its reason if they outrank its own.
  void raise(State other, const std::string& why);
  // Takes in further trials of the same case.
  void absorb(const Side& other);
};
constexpr auto names_of(Side::State /*any*/) { return std::array{"absent", "skipped", "sound", "broken"}; }

enum class Pairing { SharedWorker, Processes, None };
constexpr auto names_of(Pairing /*any*/) { return std::array{"shared-worker", "alternating-processes", "unpaired"}; }

// One case on both sides. Its name leaves out the variant.
struct Pair : CaseName {
  Side base, head;
  Pairing pairing = Pairing::None;
  bool identical = false;
  std::string difference;   // how the two problems differ
  std::string weakening;    // how head's check is weaker than base's
  bool silent = false;      // it stands for a program that printed no measurement
  std::string unexplained;  // a failure while both sides ran in one process
  std::vector<double> log_ratios;
  std::optional<Change> change;
  Strings notes;

  // Set by `conclude`. An early one only keeps the pair out of the rounds.
  std::optional<Verdict> verdict;
  std::string reason;
  bool blocks = false;

  // Whether it is still to be timed.
  [[nodiscard]] bool is_open() const;
  // Rounds, or for saved files the trials of the side with fewer.
  [[nodiscard]] size_t trials() const;
  // How far rounding may have moved the log ratio.
  [[nodiscard]] double rounding_margin() const;
  // The least slowdown whose interval would have been clear of zero. Nothing if there is no interval.
  [[nodiscard]] std::optional<double> smallest_detectable() const;
};
// Of a pair that has its verdict. What only led to that is not saved.
void fields(Archive& archive, Pair& pair);

// What a gate compared.
struct Commits {
  std::string base, head;
  bool head_modified = false;  // the working tree differs from its commit
  bool operator==(const Commits&) const = default;
};
KGAUGE_FIELDS(Commits, base, head, head_modified)

struct Comparison {
  std::string base, head;  // what they are, for people
  GateOptions options;
  std::deque<Pair> pairs;  // adding one moves no other
  std::vector<DeviceInfo> devices;
  Strings warnings;
  std::optional<Shard> shard;
  std::vector<Machine> machines;  // empty unless it was read from files
  std::optional<Commits> commits;
};

// 1 if a verdict blocks, else 3 if there is none, else 0.
int exit_code(const Comparison& comparison);

}  // namespace kgauge
