// Cuts a formula into stages that can each run in parallel, and its large intermediates into tiles.
#pragma once

#include <map>
#include <optional>

#include "formula/formula.h"
#include "formula/limits.h"

namespace kgauge {

// A sum of products that a matrix product can do.
struct Contraction {
  Node left, right;
  std::vector<int> batch, rows, columns;  // the indices of both factors, of the left alone, and of the right alone
};

// A statement whose value is a reduction, or has none inside it but for those that must stay lazy.
struct Stage : Statement {
  std::optional<Contraction> contraction;
  std::optional<Scan> scan;
  bool after_steps = false;  // it needs a recurrence's last step
};

struct Plan {
  Formula formula;  // with a tensor for each reduction that was moved out of its statement
  std::vector<Stage> stages;
  std::string steps;  // the name of the index along which all recurrences run, if a few steps at a time can be stored
};

// Gives each reduction a statement of its own, so that it is computed once and in parallel.
void hoist_reductions(Formula& formula);
Plan plan_stages(Formula formula);

// For some index names, a part of their range. Other indices run in full.
struct Window {
  int64_t start = 0, count = 0;
  int64_t longest = 0;  // the count in the first tile
  bool operator==(const Window& other) const { return start == other.start && count == other.count; }
};
using Tile = std::map<std::string, Window>;

// The first tile: as large as keeps the intermediates within `budget_elements`, where the formula allows it.
Tile first_tile(const Plan& plan, double budget_elements);
// A corner of the problem, as large as keeps the terms of all stages within `budget_terms` where the formula allows it.
Tile sample_tile(const Plan& plan, double budget_terms);
// Moves to the next tile of the size of `first`. Returns false after the last.
bool next_tile(const Plan& plan, const Tile& first, Tile& tile);

bool has_last_step(const Plan& plan, const Tile& tile);
Window window_of(const Plan& plan, const Tile& tile, const Stage& stage, int index);
// The part of a stage's target that is in memory: all of an output, and one tile of an intermediate. The
// steps of a recurrence then lie in a ring, whose length is a power of two.
std::vector<Window> stored_windows(const Plan& plan, const Tile& tile, const Stage& stage);
const Stage& stage_defining(const Plan& plan, int tensor);

}  // namespace kgauge
