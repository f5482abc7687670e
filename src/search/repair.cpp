#include "search/repair.h"

#include <algorithm>
#include <bit>

namespace kgauge {
namespace {

constexpr int kStepsFromAnywhere = 64, kStepsFromNeighbour = 8;
constexpr int kMostValuesTried = 64;
// One step in so many is random, to leave a local minimum.
constexpr int kStepsPerRandomOne = 6;

// Steps of every order of magnitude are equally likely.
int nearby_index(int index, int size, Random& random) {
  const int reach = 1 << random_below(std::bit_width(static_cast<unsigned>(size)), random);
  const int step = 1 + random_below(reach, random);
  return std::clamp(random() % 2 == 0 ? index + step : index - step, 0, size - 1);
}

void move_to_least_violation(const SearchSpace& space, Choice& choice, int param, Random& random) {
  const int size = space.sizes[param];
  const int first = random_below(size, random);
  Choice tried = choice;
  double least = space.violation(choice).size;
  for (int i = 0; i < std::min(size, kMostValuesTried) && least > 0; ++i) {
    tried[param] = size <= kMostValuesTried ? (first + i) % size : nearby_index(choice[param], size, random);
    if (const double violation = space.violation(tried).size; violation <= least) {
      least = violation;
      choice[param] = tried[param];
    }
  }
}

std::optional<Choice> repaired(const SearchSpace& space, Choice choice, int kept_param, int steps, Random& random) {
  for (;; --steps) {
    Violation violation = space.violation(choice);
    if (violation.size == 0) return choice;
    std::erase_if(violation.params, [&](int param) { return param == kept_param || space.sizes[param] == 1; });
    if (steps == 0 || violation.params.empty()) return std::nullopt;
    const int param = violation.params[random_below(violation.params.size(), random)];
    if (random_below(kStepsPerRandomOne, random) == 0) {
      choice[param] = random_below(space.sizes[param], random);
    } else {
      move_to_least_violation(space, choice, param, random);
    }
  }
}

}  // namespace

std::optional<Choice> random_choice(const SearchSpace& space, Random& random) {
  Choice choice;
  for (const int size : space.sizes) choice.push_back(random_below(size, random));
  return repaired(space, std::move(choice), -1, kStepsFromAnywhere, random);
}

std::optional<Choice> random_neighbour(const SearchSpace& space, Choice from, Random& random) {
  if (from.empty()) return std::nullopt;
  int param = 0;
  for (int changes = 1 + random_below(2, random); changes > 0; --changes) {
    param = random_below(from.size(), random);
    from[param] = nearby_index(from[param], space.sizes[param], random);
  }
  return repaired(space, std::move(from), param, kStepsFromNeighbour, random);
}

}  // namespace kgauge
