#include "formula/formula.h"

#include <algorithm>

namespace kgauge {

Shape Formula::extents(const std::vector<int>& ids) const {
  Shape shape;
  for (const int id : ids) shape.push_back(indices.at(id).extent);
  return shape;
}

std::vector<int> free_indices(const Node& node) {
  if (node.kind == Node::Kind::Index) return {node.id};
  std::vector<int> ids;
  for (const Node& arg : node.args) {
    for (const int id : free_indices(arg)) {
      if (!contains(node.over, id)) add_unique(ids, id);
    }
  }
  std::sort(ids.begin(), ids.end());
  return ids;
}

int longest_index(const Formula& formula, const Node& reduction) {
  return *std::max_element(reduction.over.begin(), reduction.over.end(),
                           [&](int a, int b) { return formula.indices[a].extent < formula.indices[b].extent; });
}

std::vector<const Node*> loads_in(const Node& node) {
  std::vector<const Node*> loads;
  if (node.kind == Node::Kind::Load) loads.push_back(&node);
  for (const Node& arg : node.args) append(loads, loads_in(arg));
  return loads;
}

bool is_in_range(const Formula& formula, const Node& load, size_t dim) {
  const Node& subscript = load.args.at(dim);
  return subscript.kind == Node::Kind::Index &&
         formula.indices[subscript.id].extent <= formula.tensors[load.id].shape[dim];
}

}  // namespace kgauge
