// Visits the points of an index space at which conditions hold, where those read the inputs.
#pragma once

#include <functional>
#include <map>

#include "formula/live_points.h"

namespace kgauge {

// The elements of the formula's input of this number, row-major.
using InputValues = std::function<std::vector<double>(int tensor)>;

// A read of a tensor, and the conditions under which it is made.
struct Access {
  const Node* load;
  std::vector<Guard> guards;
};

// The elements of a tensor that some accesses reach. Along its other dimensions all are taken to be.
struct Reach {
  std::vector<size_t> dims;
  std::vector<double> reached;  // 1 or 0, row-major over those
};

class DataPoints {
 public:
  // It would take too long, or needs a value that only the reference could give.
  struct Uncountable {};

  DataPoints(const Formula& formula, const InputValues& inputs) : formula_(formula), inputs_(inputs) {}

  double count(const std::vector<int>& domain, const std::vector<Guard>& guards);
  Reach reach_of(int tensor, const std::vector<Access>& accesses);
  // A condition on a statement's indices, which holds for these elements of its target.
  Node condition_for(const Statement& statement, Reach reach);

 private:
  using Row = std::vector<double>;  // one value, or one for each point along an index
  using Indices = std::vector<Row>;
  struct Values {
    Shape shape;
    std::vector<double> elements;
  };

  void visit(const std::vector<int>& indices, const std::vector<Guard>& guards,
             const std::function<void(const Indices&, const Row& live)>& visitor);
  Row value_of(const Node& node, const Indices& indices);
  Row loaded(const Node& load, const Indices& indices);
  // Negative where a subscript is out of range.
  Row places_of(const Node& load, const std::vector<size_t>& dims, const Shape& shape, const Indices& indices);
  void spend(double steps);

  const Formula& formula_;
  const InputValues& inputs_;
  std::map<int, Values> values_;  // of inputs, and under negative numbers of conditions
  double spent_ = 0;
};

}  // namespace kgauge
