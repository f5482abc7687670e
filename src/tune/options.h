// How long a search goes on.
#pragma once

#include <cstdint>
#include <optional>

namespace kgauge {

constexpr int64_t kUsualEvaluations = 200;

struct SearchLimits {
  std::optional<double> budget_s;
  std::optional<int64_t> evaluations;
  bool resume = false;

  [[nodiscard]] int64_t most_evaluations() const {
    return evaluations.value_or(budget_s ? INT64_MAX : kUsualEvaluations);
  }
};

}  // namespace kgauge
