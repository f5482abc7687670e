// A Comparison: what a base and a head show of each case, and the verdict that follows.
#pragma once

#include <deque>
#include <map>

#include "case/case.h"
#include "case/origin.h"
#include "stats/change.h"

namespace kgauge {

// In the order in which they are tried.
enum class Verdict { Correctness, Missing, New, Unchanged, Regression, Numerics, Improvement, Neutral, Noisy };
std::string verdict_name(Verdict verdict);

struct GateOptions {
  double threshold = 0.02;  // as a share of the time
  double error_factor = 2;
  int most_rounds = 40;
  double budget_s = 300;  // for all rounds together
  bool always_measure = false;
  bool fail_on_noisy = false, fail_on_numerics = false;
  Strings allow_missing;  // globs
};

// Named values on which two sides must agree, where both have them.
struct Fact {
  std::string name, value;
  bool readable = true;  // false for a digest
};
using Facts = std::vector<Fact>;
// "the shape changed from A to B", for the first that differs. Empty if none does.
std::string first_difference(const Facts& base, const Facts& head);

struct Inaccuracy {
  double size = 0;
  double floor = 0;  // errors below this differ by luck
};

struct Side {
  enum class State { Absent, Skipped, Sound, Broken };  // of several trials or variants, the latest here counts
  State state = State::Absent;
  std::string reason;
  bool timed = true;  // false for a [check] shape
  std::string variant;
  Facts problem, method;
  std::map<std::string, Inaccuracy> errors;
  std::vector<double> times_us;  // one for each round or trial
  double resolution_us = 0;      // to which the times were rounded
  std::optional<double> spread;  // of the samples within a trial, as a share of the time

  [[nodiscard]] bool sound() const { return state == State::Sound; }
  [[nodiscard]] bool broken() const { return state == State::Broken; }
  [[nodiscard]] bool ran() const { return sound() || broken(); }
  // Takes the state and its reason if they outrank its own.
  void raise(State other, const std::string& why);
  // Takes in further trials of the same case.
  void absorb(const Side& other);
};

enum class Pairing { SharedWorker, Processes, None };

// One case on both sides. Its name leaves out the variant.
struct Pair : CaseName {
  Side base, head;
  Pairing pairing = Pairing::None;
  bool identical = false;
  std::string unexplained;  // a failure while both sides ran in one process
  std::vector<double> log_ratios;
  std::optional<Change> change;
  Strings notes;

  // Set by `conclude`. An early UNCHANGED only keeps the pair out of the rounds.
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

struct Comparison {
  std::string base, head;  // what they are, for people
  GateOptions options;
  std::deque<Pair> pairs;  // adding one moves no other
  std::vector<DeviceInfo> devices;
  Strings warnings;
  std::optional<Shard> shard;
  std::vector<Machine> machines;  // empty unless it was read from files
};

// Gives each pair its verdict, and drops the [check] shapes of which there is nothing to say.
void conclude(Comparison& comparison);
// 1 if a verdict blocks, else 3 if there is none, else 0.
int exit_code(const Comparison& comparison);

}  // namespace kgauge
