#include "search/surrogate.h"

#include <algorithm>
#include <cmath>

namespace kgauge {
namespace {

constexpr double kTargetNoise = 0.01;

// Four sums, so that no addition waits for the one before.
double dot_product(const float* a, const float* b, size_t count) {
  float s0 = 0;
  float s1 = 0;
  float s2 = 0;
  float s3 = 0;
  size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    s0 += a[i] * b[i];
    s1 += a[i + 1] * b[i + 1];
    s2 += a[i + 2] * b[i + 2];
    s3 += a[i + 3] * b[i + 3];
  }
  for (; i < count; ++i) s0 += a[i] * b[i];
  return s0 + s1 + s2 + s3;
}

}  // namespace

// Two values are unlike by being different at all, and further by how far apart they stand in their list.
Surrogate::Surrogate(const std::vector<int>& sizes) {
  const auto varied = static_cast<double>(std::count_if(sizes.begin(), sizes.end(), [](int size) { return size > 1; }));
  for (const int size : sizes) {
    std::vector<double>& likeness = likeness_.emplace_back(1, 1.0);
    for (int apart = 1; apart < size; ++apart) likeness.push_back(std::exp(-(1 + apart / (size - 1.0)) / varied));
  }
}

double Surrogate::covariance(const Choice& a, const Choice& b) const {
  double product = 1;
  for (size_t i = 0; i < a.size(); ++i) product *= likeness_[i][std::abs(a[i] - b[i])];
  return product;
}

void Surrogate::solve(Candidate& candidate) const {
  for (size_t i = candidate.solved.size(); i < rows_.size(); ++i) {
    const double known = dot_product(rows_[i].data(), candidate.solved.data(), i);
    const double value = (covariance(candidate.choice, points_[i]) - known) / rows_[i][i];
    candidate.solved.push_back(static_cast<float>(value));
    candidate.variance -= value * value;
  }
}

void Surrogate::add(const Choice& point) {
  Candidate own{point};
  solve(own);
  own.solved.push_back(static_cast<float>(std::sqrt(std::max(own.variance, 0.0) + kTargetNoise)));
  rows_.push_back(std::move(own.solved));
  points_.push_back(point);
}

void Surrogate::fit(const std::vector<std::optional<double>>& targets) {
  weights_.assign(rows_.size(), 0);
  for (size_t i = 0; i < rows_.size(); ++i) {
    if (const std::optional<double>& target = targets[i])
      weights_[i] = static_cast<float>((*target - dot_product(rows_[i].data(), weights_.data(), i)) / rows_[i][i]);
  }
}

Surrogate::Prediction Surrogate::predict(Candidate& candidate) const {
  solve(candidate);
  return {dot_product(candidate.solved.data(), weights_.data(), weights_.size()),
          std::sqrt(std::max(candidate.variance, 0.0))};
}

}  // namespace kgauge
