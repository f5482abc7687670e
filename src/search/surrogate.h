// A Gaussian process over choices. Its Cholesky factor grows by a row for each point, and each candidate keeps its own
// solve against that factor, so a step costs the number of candidates times the number of points.
#pragma once

#include "search/choice.h"

namespace kgauge {

class Surrogate {
 public:
  struct Candidate {
    Choice choice;
    std::vector<float> solved;  // against as many rows as there were when it was last predicted
    double variance = 1;
  };
  struct Prediction {
    double mean, deviation;
  };

  explicit Surrogate(const std::vector<int>& sizes);

  [[nodiscard]] const std::vector<Choice>& points() const { return points_; }
  void add(const Choice& point);
  // One for each point. A point that has none yet is taken to be as predicted: it only lowers the variance near it.
  void fit(const std::vector<std::optional<double>>& targets);
  Prediction predict(Candidate& candidate) const;

 private:
  [[nodiscard]] double covariance(const Choice& a, const Choice& b) const;
  void solve(Candidate& candidate) const;

  std::vector<std::vector<double>> likeness_;  // for each param, by the difference of two indices
  std::vector<Choice> points_;
  std::vector<std::vector<float>> rows_;  // each ends with its diagonal element
  std::vector<float> weights_;
};

}  // namespace kgauge
