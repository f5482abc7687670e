// How long a search goes on.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace kgauge {

constexpr int64_t kUsualEvaluations = 200;

struct SearchLimits {
  std::optional<double> budget_s;
  std::optional<int64_t> evaluations;
  bool resume = false;
  std::string part;  // names a shard's part of the space

  [[nodiscard]] int64_t most_evaluations() const {
    return evaluations.value_or(budget_s ? INT64_MAX : kUsualEvaluations);
  }
};

}  // namespace kgauge
