// Bayesian optimisation of a time over a space of choices. Any number of choices may be in flight.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>

#include "search/surrogate.h"

namespace kgauge {

class Search {
 public:
  Search(SearchSpace space, uint64_t seed);

  [[nodiscard]] const SearchSpace& space() const { return space_; }
  // It is given out next, if the space allows it.
  void try_first(const Choice& choice);
  // Never the same twice. Nothing once no other can be found.
  std::optional<Choice> next();
  // Infinity is a failure.
  void report(const Choice& choice, double time);

  // Those that have a finite time, the fastest first.
  [[nodiscard]] std::vector<Choice> ranking() const;
  // For each param, the share of the variance of the ranks that its value alone explains, beyond chance.
  [[nodiscard]] std::vector<double> importance() const;

 private:
  [[nodiscard]] std::vector<std::optional<double>> scores_of(const std::vector<Choice>& choices) const;
  void offer(const std::optional<Choice>& choice);
  void find_candidates();
  void forget_points();
  size_t most_promising();

  SearchSpace space_;
  Random random_;
  Surrogate model_;
  std::deque<Choice> first_;
  std::vector<Surrogate::Candidate> candidates_;
  std::map<Choice, std::optional<double>> given_;  // with the time, once it is reported
  std::set<Choice> offered_;
};

}  // namespace kgauge
