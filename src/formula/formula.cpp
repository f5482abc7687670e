#include "formula/formula.h"

#include <algorithm>

namespace kgauge {

Shape Formula::extents(const std::vector<int>& ids) const {
  Shape shape;
  for (const int id : ids) shape.push_back(indices.at(id).extent);
  return shape;
}

const Statement* Formula::definition(int tensor) const {
  const auto found =
      std::find_if(statements.begin(), statements.end(), [&](const Statement& each) { return each.target == tensor; });
  return found == statements.end() ? nullptr : &*found;
}

int Formula::add_index(const std::string& name, int64_t extent) {
  indices.push_back({name, extent});
  return static_cast<int>(indices.size()) - 1;
}

Node Formula::add_intermediate(const std::string& name, const std::vector<int>& ids, Node value, int line) {
  const auto id = static_cast<int>(tensors.size());
  tensors.push_back({.name = name, .role = FormulaTensor::Role::Intermediate, .shape = extents(ids)});
  take_traits(tensors.back(), value);
  statements.push_back({id, ids, std::move(value), line});
  return load(id, index_nodes(ids));
}

Node Formula::load(int tensor, std::vector<Node> subscripts) const {
  const FormulaTensor& own = tensors.at(tensor);
  return {.kind = Node::Kind::Load,
          .number = own.number,
          .id = tensor,
          .terms = own.terms,
          .args = std::move(subscripts),
          .extreme = own.extreme,
          .is_u64 = own.is_u64};
}

void Formula::prune() {
  std::vector<int> needed;
  for (int id = 0; id < std::ssize(tensors); ++id) {
    if (tensors[id].role == FormulaTensor::Role::Output || tensors[id].saved) needed.push_back(id);
  }
  for (size_t i = 0; i < needed.size(); ++i) {
    const Statement* statement = definition(needed[i]);
    if (statement == nullptr) continue;
    for (const Node* each : loads_in(statement->value)) add_unique(needed, each->id);
  }
  std::erase_if(statements, [&](const Statement& each) { return !contains(needed, each.target); });
}

Node index_node(int id) { return {.kind = Node::Kind::Index, .id = id}; }

std::vector<Node> index_nodes(const std::vector<int>& ids) {
  std::vector<Node> nodes(ids.size());
  std::transform(ids.begin(), ids.end(), nodes.begin(), index_node);
  return nodes;
}

void take_traits(FormulaTensor& tensor, const Node& value) {
  tensor.number = value.number;
  tensor.terms = value.terms;
  tensor.extreme = value.extreme;
  tensor.is_u64 = value.is_u64;
}

Node substituted(Node node, const std::vector<int>& ids, const std::vector<Node>& values) {
  const auto place = std::find(ids.begin(), ids.end(), node.id);
  if (node.kind == Node::Kind::Index && place != ids.end()) return values.at(place - ids.begin());
  std::vector<int> free = ids;
  std::replace_if(
      free.begin(), free.end(), [&](int id) { return contains(node.over, id); }, -1);
  for (Node& arg : node.args) arg = substituted(std::move(arg), free, values);
  return node;
}

std::optional<ShiftedIndex> as_shifted_index(const Node& node) {
  // Beyond any tensor, and far from overflow.
  constexpr int64_t kLargestShift = int64_t{1} << 52;
  if (node.kind == Node::Kind::Index) return ShiftedIndex{node.id, 0};
  if (node.kind != Node::Kind::Call || node.number != Number::Integer || (node.name != "+" && node.name != "-"))
    return std::nullopt;
  const size_t last = node.name == "+" && node.args[0].kind == Node::Kind::Constant ? 0 : 1;
  const Node& constant = node.args[last];
  std::optional<ShiftedIndex> found = as_shifted_index(node.args[1 - last]);
  if (!found || constant.kind != Node::Kind::Constant || constant.integer > kLargestShift ||
      constant.integer < -kLargestShift)
    return std::nullopt;
  found->shift += node.name == "+" ? constant.integer : -constant.integer;
  return found;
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

bool reads(const Node& node, int tensor) {
  return (node.kind == Node::Kind::Load && node.id == tensor) ||
         std::any_of(node.args.begin(), node.args.end(), [&](const Node& arg) { return reads(arg, tensor); });
}

bool is_in_range(const Formula& formula, const Node& load, size_t dim) {
  const Node& subscript = load.args.at(dim);
  const int64_t extent = formula.tensors[load.id].shape[dim];
  // The parts of a complex number.
  if (subscript.kind == Node::Kind::Constant) return formula.tensors[load.id].complex && dim + 1 == load.args.size();
  return subscript.kind == Node::Kind::Index && formula.indices[subscript.id].extent <= extent;
}

bool cannot_fault(const Formula& formula, const Node& node) {
  for (const Node* load : loads_in(node)) {
    for (size_t dim = 0; dim < load->args.size(); ++dim) {
      if (!is_in_range(formula, *load, dim)) return false;
    }
  }
  return true;
}

}  // namespace kgauge
