// Cuts a formula into stages that can each run in parallel, and its large intermediates into tiles.
#pragma once

#include <map>
#include <optional>

#include "formula/formula.h"

namespace kgauge {

// A sum of products that a matrix product can do.
struct Contraction {
  Node left, right;
  std::vector<int> batch, rows, columns;  // the indices of both factors, of the left alone, and of the right alone
};

// A statement whose value is a reduction, or has none inside it but for those that must stay lazy.
struct Stage : Statement {
  std::optional<Contraction> contraction;
};

struct Plan {
  Formula formula;  // with a tensor for each reduction that was moved out of its statement
  std::vector<Stage> stages;
};

Plan plan_stages(Formula formula);

// For some index names, a part of their range. Other indices run in full.
struct Window {
  int64_t start = 0, count = 0;
  bool operator==(const Window&) const = default;
};
using Tile = std::map<std::string, Window>;

// The first tile: as large as keeps the intermediates within `budget_elements`, where the formula allows it.
Tile first_tile(const Plan& plan, double budget_elements);
// A corner of the problem, as large as keeps the terms of all stages within `budget_terms` where the formula allows it.
Tile sample_tile(const Plan& plan, double budget_terms);
// Moves to the next tile of the size of `first`. Returns false after the last.
bool next_tile(const Plan& plan, const Tile& first, Tile& tile);

Window window_of(const Plan& plan, const Tile& tile, const Stage& stage, int index);
// The part of a stage's target that is in memory: all of an output, and one tile of an intermediate.
std::vector<Window> stored_windows(const Plan& plan, const Tile& tile, const Stage& stage);
const Stage& stage_defining(const Plan& plan, int tensor);

}  // namespace kgauge
