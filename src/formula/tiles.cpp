#include <algorithm>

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

// True if each part of the index's range can be computed from that same part of every computed tensor.
bool is_separable(const Plan& plan, const std::string& name) {
  const auto is_named = [&](int id) { return plan.formula.indices[id].name == name; };
  for (const Stage& stage : plan.stages) {
    for (const Node* load : loads_in(stage.value)) {
      if (plan.formula.tensors[load->id].role == FormulaTensor::Role::Input) continue;
      const std::vector<int>& defined = stage_defining(plan, load->id).indices;
      for (size_t dim = 0; dim < defined.size(); ++dim) {
        const Node& subscript = load->args[dim];
        const bool same =
            subscript.kind == Node::Kind::Index && is_named(subscript.id) && contains(stage.indices, subscript.id);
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
    double terms = approximate_elements(plan.formula.extents(stage.value.over));
    for (const int id : stage.indices) terms *= static_cast<double>(window_of(plan, tile, stage, id).count);
    total += terms;
  }
  return total;
}

Tile tile_within(const Plan& plan, double budget, double (*size_of)(const Plan&, const Tile&)) {
  Tile tile;
  for (const FormulaIndex& index : plan.formula.indices) {
    const double before = size_of(plan, tile);
    if (before <= budget) break;
    if (tile.contains(index.name) || !is_separable(plan, index.name)) continue;
    Window& window = tile[index.name] = {0, common_extent(plan, index.name)};
    while (window.count > 1 && size_of(plan, tile) > budget) window.count = ceil_div(window.count, 2);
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
  for (auto& [name, window] : tile) {
    const int64_t start = window.start + window.count;
    const int64_t left = common_extent(plan, name) - start;
    window = left > 0 ? Window{start, std::min(window.count, left)} : first.at(name);
    if (left > 0) return true;
  }
  return false;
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
  return windows;
}

}  // namespace kgauge
