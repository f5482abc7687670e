#include "formula/ties.h"

#include <algorithm>
#include <limits>

#include "formula/operations.h"

namespace kgauge {
namespace {

// With each load of a mere copy of the choice replaced by a load of the choice.
Node through_copies(const Formula& formula, Node node, int choice) {
  for (Node& arg : node.args) arg = through_copies(formula, std::move(arg), choice);
  const Statement* copy = node.kind == Node::Kind::Load && node.id != choice ? formula.definition(node.id) : nullptr;
  if (copy == nullptr || copy->recurrence.id >= 0 || copy->value.kind != Node::Kind::Load || copy->value.id != choice)
    return node;
  return substituted(copy->value, copy->indices, node.args);
}

Node with_replaced(Node node, const Node& old, const Node& replacement) {
  const auto same_index = [](const Node& a, const Node& b) { return a.kind == b.kind && a.id == b.id; };
  if (same_index(node, old) && std::equal(node.args.begin(), node.args.end(), old.args.begin(), same_index))
    return replacement;
  for (Node& arg : node.args) arg = with_replaced(std::move(arg), old, replacement);
  return node;
}

// Adds the statement of its candidates.
std::optional<TieWitness> as_witness(TieProbe& probe, const Statement& output, const Statement& choice) {
  Formula& formula = probe.formula;
  if (output.value.kind == Node::Kind::Scatter || output.recurrence.id >= 0) return std::nullopt;
  const Node value = through_copies(formula, output.value, choice.target);
  for (const Node* load : loads_in(value)) {
    if (load->id != choice.target) continue;
    std::vector<int> dims, indices;
    for (const Node& subscript : load->args) {
      const auto found = std::find(output.indices.begin(), output.indices.end(), subscript.id);
      if (subscript.kind != Node::Kind::Index || found == output.indices.end() || contains(indices, subscript.id))
        break;
      dims.push_back(static_cast<int>(found - output.indices.begin()));
      indices.push_back(subscript.id);
    }
    if (dims.size() != load->args.size()) continue;
    TieWitness witness{.output = output.target, .row_dims = dims, .place_dim = probe.is_sort ? dims.back() : -1};
    if (probe.is_sort) witness.row_dims.pop_back();
    indices.resize(witness.row_dims.size());
    const Shape rows = formula.extents(indices);
    if (!std::equal(rows.begin(), rows.end(), formula.tensors[choice.target].shape.begin())) continue;
    const int candidate = formula.add_index("candidate.index", formula.indices[choice.value.over[0]].extent);
    const Node candidates = with_replaced(value, *load, index_node(candidate));
    if (probe.is_sort && contains(free_indices(candidates), output.indices[witness.place_dim])) continue;
    indices.push_back(candidate);
    for (int dim = 0; dim < std::ssize(output.indices); ++dim) {
      if (contains(dims, dim)) continue;
      witness.other_dims.push_back(dim);
      indices.push_back(output.indices[dim]);
    }
    witness.candidates = formula.add_intermediate("candidates", indices, candidates, output.line).id;
    return witness;
  }
  return std::nullopt;
}

}  // namespace

std::optional<TieProbe> probe_of_ties(const Formula& formula, int choice, int first_source) {
  const Statement& choosing = *formula.definition(choice);
  const Node& value = choosing.value;
  TieProbe probe{.formula = formula, .is_sort = value.kind == Node::Kind::Transform};
  for (const Statement& statement : formula.statements) {
    if (formula.tensors[statement.target].role != FormulaTensor::Role::Output) continue;
    const std::optional<TieWitness> witness = as_witness(probe, statement, choosing);
    if (!witness) continue;
    // The index itself says all, and other outputs may depend on the rest of the choice.
    const bool is_index = probe.formula.definition(witness->candidates)->value.kind == Node::Kind::Index;
    if (is_index) probe.witnesses.clear();
    probe.witnesses.push_back(*witness);
    if (is_index) break;
  }
  if (probe.witnesses.empty()) return std::nullopt;

  std::vector<int> indices = free_indices(value);
  append(indices, value.over);
  const double excluded = std::numeric_limits<double>::infinity() * (value.name == "argmax" ? -1 : 1);
  const Node key = value.args.size() > 1 ? make_call("where", {value.args[1], value.args[0], real_node(excluded)}, {})
                                         : value.args[0];
  probe.keys = probe.formula.add_intermediate("keys", indices, key, choosing.line).id;
  std::vector<int> outputs{choice, probe.keys};
  for (const TieWitness& witness : probe.witnesses) outputs.push_back(witness.candidates);
  for (FormulaTensor& tensor : probe.formula.tensors) {
    if (tensor.role == FormulaTensor::Role::Output) tensor.role = FormulaTensor::Role::Intermediate;
  }
  for (const int id : outputs) {
    probe.formula.tensors[id].role = FormulaTensor::Role::Output;
    probe.formula.tensors[id].source = first_source++;
  }
  probe.formula.prune();
  return probe;
}

void fix_choice(Formula& formula, int choice, int source) {
  FormulaTensor& tensor = formula.tensors[choice];
  tensor.role = FormulaTensor::Role::Input;
  tensor.dtype = DType::I64;
  tensor.source = source;
  std::erase_if(formula.statements, [&](const Statement& each) { return each.target == choice; });
}

}  // namespace kgauge
