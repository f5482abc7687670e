// What is needed to follow a kernel's own choice among indices whose keys tie.
#pragma once

#include "formula/formula.h"

namespace kgauge {

// An output whose values show which index was chosen.
struct TieWitness {
  int output;      // among the formula's tensors
  int candidates;  // among the probe's: its value for each row, for each index that could be chosen, and for `others`
  // Where it has each index of the rows, the place in the sorted order (-1 after an argmax), and its other indices.
  std::vector<int> row_dims;
  int place_dim;
  std::vector<int> other_dims;
};

struct TieProbe {
  // Its outputs are the choice itself, the keys and the candidates. Their `source`s count up from `first_source`.
  Formula formula;
  int keys;
  bool is_sort;
  std::vector<TieWitness> witnesses;
};

// `choice` is a tensor whose value breaks_ties. Nothing if no output shows it.
std::optional<TieProbe> probe_of_ties(const Formula& formula, int choice, int first_source);

// Makes it an input of i64.
void fix_choice(Formula& formula, int choice, int source);

}  // namespace kgauge
