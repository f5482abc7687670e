#include "formula/data_points.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include "base/operation_table.h"

namespace kgauge {
namespace {

// In values computed: about half a second, and enough for lengths over some millions of positions.
constexpr double kMostDataSteps = 0x1p28, kStepsForRow = 16, kMostHeldElements = 0x1p24;

// Sets `a` to the operation on each pair. One value stands for a row of them.
template <typename Operation>
void combine_rows(std::vector<double>& a, const std::vector<double>& b, Operation operation) {
  if (a.size() < b.size()) a.assign(b.size(), double{a[0]});
  const size_t step = b.size() > 1 ? 1 : 0;
  for (size_t i = 0; i < a.size(); ++i) a[i] = operation(a[i], b[i * step]);
}

void apply_to_rows(const std::string& op, std::vector<double>& a, const std::vector<double>& b) {
  const MathOperation* operation = find_operation(op);
  if (operation == nullptr || operation->evaluate == nullptr) throw DataPoints::Uncountable{};
  combine_rows(a, b, operation->evaluate);
}

std::vector<int> guarded_indices(const std::vector<Guard>& guards) {
  std::vector<int> indices;
  for (const Guard& guard : guards) {
    for (const int id : free_indices(*guard.condition)) add_unique(indices, id);
  }
  return indices;
}

std::vector<size_t> all_dims(size_t rank) {
  std::vector<size_t> dims(rank);
  std::iota(dims.begin(), dims.end(), 0);
  return dims;
}

}  // namespace

void DataPoints::spend(double steps) {
  spent_ += steps;
  if (spent_ > kMostDataSteps) throw Uncountable{};
}

DataPoints::Row DataPoints::places_of(const Node& load, const std::vector<size_t>& dims, const Shape& shape,
                                      const Indices& indices) {
  Row places{0};
  for (const size_t dim : dims) {
    combine_rows(places, value_of(load.args[dim], indices),
                 [extent = static_cast<double>(shape[dim])](double place, double at) {
                   return place >= 0 && at >= 0 && at < extent ? place * extent + at : -1;
                 });
  }
  return places;
}

DataPoints::Row DataPoints::loaded(const Node& load, const Indices& indices) {
  if (load.id >= 0 && formula_.tensors[load.id].role != FormulaTensor::Role::Input) {
    const Statement& statement = *formula_.definition(load.id);
    if (statement.recurrence.id >= 0) throw Uncountable{};
    Indices own(indices.size());
    for (size_t dim = 0; dim < load.args.size(); ++dim) own[statement.indices[dim]] = value_of(load.args[dim], indices);
    return value_of(statement.value, own);
  }
  if (!values_.contains(load.id)) {
    const Shape& shape = formula_.tensors[load.id].shape;
    if (approximate_elements(shape) > kMostHeldElements) throw Uncountable{};
    values_[load.id] = {shape, inputs_(load.id)};
  }
  const Values& values = values_.at(load.id);
  Row row = places_of(load, all_dims(load.args.size()), values.shape, indices);
  for (double& place : row) place = place >= 0 ? values.elements[static_cast<size_t>(place)] : 0;
  return row;
}

DataPoints::Row DataPoints::value_of(const Node& node, const Indices& indices) {
  if (!node.over.empty()) throw Uncountable{};
  if (node.kind == Node::Kind::Constant)
    return {node.number == Number::Integer ? static_cast<double>(node.integer) : node.real};
  Row row = node.kind == Node::Kind::Index  ? indices[node.id]
            : node.kind == Node::Kind::Load ? loaded(node, indices)
                                            : value_of(node.args[0], indices);
  if (node.kind == Node::Kind::Call && node.name == "where") {
    Row otherwise = row;
    combine_rows(row, value_of(node.args[1], indices),
                 [](double holds, double value) { return holds != 0 ? value : 0; });
    combine_rows(otherwise, value_of(node.args[2], indices),
                 [](double holds, double value) { return holds != 0 ? 0 : value; });
    combine_rows(row, otherwise, std::plus<>());
  } else if (node.kind == Node::Kind::Call && node.name != "wrapped" && node.name != "as_real") {
    apply_to_rows(node.name, row, node.args.size() > 1 ? value_of(node.args[1], indices) : Row{0});
  }
  spend(static_cast<double>(row.size()) + kStepsForRow);
  return row;
}

// The longest index runs along a row.
void DataPoints::visit(const std::vector<int>& indices, const std::vector<Guard>& guards,
                       const std::function<void(const Indices&, const Row& live)>& visitor) {
  std::vector<int> outer = indices;
  std::sort(outer.begin(), outer.end(),
            [&](int a, int b) { return formula_.indices[a].extent < formula_.indices[b].extent; });
  const double points = approximate_elements(formula_.extents(outer));
  Indices at(formula_.indices.size());
  Row along{0};
  if (spent_ + points > kMostDataSteps) throw Uncountable{};
  if (!outer.empty()) {
    if (static_cast<double>(formula_.indices[outer.back()].extent) > kMostHeldElements) throw Uncountable{};
    along.resize(formula_.indices[outer.back()].extent);
    std::iota(along.begin(), along.end(), 0.0);
    at[outer.back()] = along;
    outer.pop_back();
  }
  const Shape extents = formula_.extents(outer);
  for (int64_t flat = 0, rows = element_count(extents); flat < rows; ++flat) {
    const double before = spent_;
    const Shape place = unflatten(extents, flat);
    for (size_t i = 0; i < outer.size(); ++i) at[outer[i]] = {static_cast<double>(place[i])};
    Row live(along.size(), 1);
    for (const Guard& guard : guards) {
      combine_rows(live, value_of(*guard.condition, at),
                   [holds = guard.holds](double so_far, double value) { return so_far != 0 && (value != 0) == holds; });
    }
    visitor(at, live);
    // Every row costs the same, so the first tells whether the rest can be afforded.
    if (flat == 0 && before + (spent_ - before) * static_cast<double>(rows) > kMostDataSteps) throw Uncountable{};
  }
}

double DataPoints::count(const std::vector<int>& domain, const std::vector<Guard>& guards) {
  const std::vector<int> guarded = guarded_indices(guards);
  double points = 0;
  visit(guarded, guards,
        [&](const Indices&, const Row& live) { points += std::accumulate(live.begin(), live.end(), 0.0); });
  std::vector<int> others = domain;
  std::erase_if(others, [&](int id) { return contains(guarded, id); });
  return points * approximate_elements(formula_.extents(others));
}

Reach DataPoints::reach_of(int tensor, const std::vector<Access>& accesses) {
  const Shape& shape = formula_.tensors[tensor].shape;
  Reach reach;
  Shape extents;
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    const bool varies = std::any_of(accesses.begin(), accesses.end(), [&](const Access& access) {
      const std::vector<int> used = free_indices(access.load->args[dim]);
      const std::vector<int> guarded = guarded_indices(access.guards);
      return !loads_in(access.load->args[dim]).empty() ||
             std::any_of(used.begin(), used.end(), [&](int id) { return contains(guarded, id); });
    });
    if (!varies) continue;
    reach.dims.push_back(dim);
    extents.push_back(shape[dim]);
  }
  if (approximate_elements(extents) > kMostHeldElements) throw Uncountable{};
  reach.reached.resize(element_count(extents));
  for (const auto& access : accesses) {
    std::vector<int> indices = guarded_indices(access.guards);
    for (const size_t dim : reach.dims) {
      for (const int id : free_indices(access.load->args[dim])) add_unique(indices, id);
    }
    visit(indices, access.guards, [&](const Indices& at, const Row& live) {
      Row places = places_of(*access.load, reach.dims, shape, at);
      combine_rows(places, live, [](double place, double holds) { return holds != 0 ? place : -1; });
      for (const double place : places) {
        if (place >= 0) reach.reached[static_cast<size_t>(place)] = 1;
      }
    });
  }
  return reach;
}

Node DataPoints::condition_for(const Statement& statement, Reach reach) {
  Node load{.kind = Node::Kind::Load, .id = -1 - statement.target};
  std::vector<int> indices;
  for (const size_t dim : reach.dims) {
    indices.push_back(statement.indices[dim]);
    load.args.push_back({.kind = Node::Kind::Index, .id = indices.back()});
  }
  values_[load.id] = {formula_.extents(indices), std::move(reach.reached)};
  return load;
}

}  // namespace kgauge
