// A variant as the search sees it, which knows nothing of names, kernels or devices.
#pragma once

#include <functional>
#include <optional>
#include <random>
#include <vector>

namespace kgauge {

// For each param, the index of its value.
using Choice = std::vector<int>;
using Random = std::mt19937_64;

inline int random_below(size_t count, Random& random) { return static_cast<int>(random() % count); }

// How far a choice is from being allowed: 0 if it is, and otherwise with the params that could change that.
struct Violation {
  double size = 0;
  std::vector<int> params;
};

struct SearchSpace {
  std::vector<int> sizes;  // the number of values of each param
  // Every allowed choice, if they are few enough to list.
  std::optional<std::vector<Choice>> listed;
  bool is_constrained = false;
  std::function<Violation(const Choice&)> violation = [](const Choice&) { return Violation{}; };
};

// Of a longer list, the model could not score every choice at every step.
constexpr size_t kMostListed = 20'000;

}  // namespace kgauge
