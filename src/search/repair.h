// Finds allowed choices in a space that is not listed, by min-conflicts local search.
#pragma once

#include "search/choice.h"

namespace kgauge {

// An allowed choice anywhere. Nothing if this attempt found none.
std::optional<Choice> random_choice(const SearchSpace& space, Random& random);

// An allowed choice that differs from `from` in one or two params, and in any that the constraints tie to those.
std::optional<Choice> random_neighbour(const SearchSpace& space, Choice from, Random& random);

}  // namespace kgauge
