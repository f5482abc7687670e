#include <algorithm>
#include <bit>

#include "formula/operations.h"
#include "formula/plan.h"

namespace kgauge {
namespace {

// The range of the left-side indices of this name, or 0 if they disagree.
int64_t common_extent(const Plan& plan, const std::string& name) {
  int64_t extent = 0;
  for (const Stage& stage : plan.stages) {
    for (const int id : stage.indices) {
      const FormulaIndex& index = plan.formula.indices[id];
      if (index.name != name) continue;
      if (extent != 0 && extent != index.extent) return 0;
      extent = index.extent;
    }
  }
  return extent;
}

// With fewer steps than this, a planted fault would meet a state that is still empty.
constexpr int64_t kFewestSteps = 8;

// Whether a stage is evaluated along all of this index at once.
bool needs_all_of(const Plan& plan, const Stage& stage, int index) {
  if (stage.value.kind == Node::Kind::Scatter || (stage.scan && stage.scan->along == index)) return true;
  if (stage.value.kind == Node::Kind::Transform) return !contains(free_indices(stage.value), index);
  const bool is_steps = plan.formula.indices[index].name == plan.steps;
  return is_steps ? stage.after_steps : stage.recurrence.index == index;
}

// True if each part of the index's range can be computed from that same part of every computed tensor.
bool is_separable(const Plan& plan, const std::string& name) {
  const auto is_named = [&](int id) { return plan.formula.indices[id].name == name; };
  for (const Stage& stage : plan.stages) {
    for (const int id : stage.indices) {
      if (is_named(id) && needs_all_of(plan, stage, id)) return false;
    }
    for (const Node* load : loads_in(stage.value)) {
      const FormulaTensor& tensor = plan.formula.tensors[load->id];
      if (tensor.role == FormulaTensor::Role::Input) continue;
      const std::vector<int>& defined = stage_defining(plan, load->id).indices;
      for (size_t dim = 0; dim < defined.size(); ++dim) {
        const bool in_ring = name == plan.steps && static_cast<int>(dim) == tensor.step_dim;
        const std::optional<ShiftedIndex> at = as_shifted_index(load->args[dim]);
        const bool same =
            at ? is_named(at->id) && contains(stage.indices, at->id) && (in_ring ? at->shift <= 0 : at->shift == 0)
               : in_ring && stage.after_steps && is_integer_node(load->args[dim], tensor.shape[dim] - 1);
        if (is_named(defined[dim]) && !same) return false;
      }
    }
  }
  return common_extent(plan, name) > 0;
}

double intermediate_elements(const Plan& plan, const Tile& tile) {
  double total = 0;
  for (const Stage& stage : plan.stages) {
    if (plan.formula.tensors[stage.target].role != FormulaTensor::Role::Intermediate) continue;
    double elements = 1;
    for (const Window& window : stored_windows(plan, tile, stage)) elements *= static_cast<double>(window.count);
    total += elements;
  }
  return total;
}

double terms_of_stages(const Plan& plan, const Tile& tile) {
  double total = 0;
  for (const Stage& stage : plan.stages) {
    double terms = terms_for_a_result(plan.formula, stage.value);
    for (const int id : stage.indices) terms *= static_cast<double>(window_of(plan, tile, stage, id).count);
    total += terms;
  }
  return total;
}

Tile tile_within(const Plan& plan, double budget, double (*size_of)(const Plan&, const Tile&)) {
  Tile tile;
  // The steps come first: cutting another index would repeat them all.
  std::vector<FormulaIndex> indices = plan.formula.indices;
  std::stable_partition(indices.begin(), indices.end(),
                        [&](const FormulaIndex& each) { return each.name == plan.steps; });
  for (const FormulaIndex& index : indices) {
    const double before = size_of(plan, tile);
    if (before <= budget) break;
    if (tile.contains(index.name) || !is_separable(plan, index.name)) continue;
    Window& window = tile[index.name] = {0, common_extent(plan, index.name)};
    const int64_t fewest = index.name == plan.steps ? 2 * kFewestSteps : 1;
    while (window.count > fewest && size_of(plan, tile) > budget) window.count = ceil_div(window.count, 2);
    window.longest = window.count;
    // An index that the large intermediates lack would only multiply the launches.
    constexpr double kWorthwhileShare = 0.75;
    if (size_of(plan, tile) > std::max(kWorthwhileShare * before, budget)) tile.erase(index.name);
  }
  return tile;
}

}  // namespace

Tile first_tile(const Plan& plan, double budget_elements) {
  return tile_within(plan, budget_elements, intermediate_elements);
}

Tile sample_tile(const Plan& plan, double budget_terms) { return tile_within(plan, budget_terms, terms_of_stages); }

bool next_tile(const Plan& plan, const Tile& first, Tile& tile) {
  const auto advance = [&](const std::string& name) {
    Window& window = tile.at(name);
    const int64_t start = window.start + window.count;
    const int64_t left = common_extent(plan, name) - start;
    window = left > 0 ? Window{start, std::min(window.count, left), window.longest} : first.at(name);
    return left > 0;
  };
  if (tile.contains(plan.steps) && advance(plan.steps)) return true;
  return std::any_of(first.begin(), first.end(),
                     [&](const auto& each) { return each.first != plan.steps && advance(each.first); });
}

bool has_last_step(const Plan& plan, const Tile& tile) {
  const auto found = tile.find(plan.steps);
  return found == tile.end() || found->second.start + found->second.count == common_extent(plan, plan.steps);
}

Window window_of(const Plan& plan, const Tile& tile, const Stage& stage, int index) {
  const auto found = tile.find(plan.formula.indices[index].name);
  return found != tile.end() && contains(stage.indices, index) ? found->second
                                                               : Window{0, plan.formula.indices[index].extent};
}

std::vector<Window> stored_windows(const Plan& plan, const Tile& tile, const Stage& stage) {
  const bool whole = plan.formula.tensors[stage.target].role == FormulaTensor::Role::Output;
  std::vector<Window> windows;
  for (const int id : stage.indices) windows.push_back(window_of(plan, whole ? Tile{} : tile, stage, id));
  if (const FormulaTensor& tensor = plan.formula.tensors[stage.target]; tensor.is_recurrent()) {
    Window& steps = windows[tensor.step_dim];
    const auto ring =
        static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::max(steps.count, steps.longest) + tensor.lag)));
    steps = {0, std::min(ring, tensor.shape[tensor.step_dim])};
  }
  return windows;
}

}  // namespace kgauge
