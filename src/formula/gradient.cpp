#include "formula/gradient.h"

#include <algorithm>
#include <map>

#include "base/operation_table.h"
#include "formula/operations.h"
#include "formula/plan.h"
#include "formula/recurrence.h"

namespace kgauge {
namespace {

// The way from a statement's result down to one of its nodes. At each value of the indices where the guards hold, the
// node's gradient is the product of the factors.
struct GradientPath {
  std::vector<int> indices;
  std::vector<Node> guards, factors;
  int line;
};

struct GradientRead {
  Node load;
  GradientPath path;
};

Node product_of_all(const std::vector<Node>& factors) {
  Node product = factors.empty() ? integer_node(1) : factors[0];
  for (size_t i = 1; i < factors.size(); ++i) product = make_call("*", {std::move(product), factors[i]}, {});
  return product;
}

Node guarded_by(const std::vector<Node>& guards, Node value) {
  return guards.empty() ? value : make_call("where", {conjunction(guards), std::move(value), integer_node(0)}, {});
}

bool uses_only(const Node& node, const std::vector<int>& indices) {
  const std::vector<int> used = free_indices(node);
  return std::all_of(used.begin(), used.end(), [&](int id) { return contains(indices, id); });
}

class Differentiator {
 public:
  // `seed` is the tensor that holds the result's gradient, or negative for ones.
  Differentiator(Formula& formula, int result, int seed) : formula_(formula), result_(result), seed_(seed) {
    std::vector<int> leading{result};
    for (size_t i = 0; i < leading.size(); ++i) {
      const Statement* statement = formula.definition(leading[i]);
      if (statement == nullptr) continue;
      for (const Node* load : loads_in(forward_.emplace_back(*statement).value)) add_unique(leading, load->id);
    }
  }

  [[nodiscard]] bool depends_on(int tensor) const {
    return std::any_of(forward_.begin(), forward_.end(),
                       [&](const Statement& each) { return reads(each.value, tensor); });
  }

  // The tensor that holds this one's gradient. In a recurrence, it is asked for again while it is being defined.
  int gradient_of(int tensor) {
    const auto [known, is_new] = gradients_.try_emplace(tensor, static_cast<int>(formula_.tensors.size()));
    const int id = known->second;
    if (!is_new) return id;
    const FormulaTensor own = formula_.tensors[tensor];
    formula_.tensors.push_back({.name = own.name + ".grad",
                                .role = FormulaTensor::Role::Intermediate,
                                .shape = own.shape,
                                .complex = own.complex});
    std::vector<GradientRead> found;
    for (const Statement& statement : forward_) {
      if (reads(statement.value, tensor)) find_reads(statement, tensor, found);
    }
    define(id, tensor, found);
    return id;
  }

 private:
  [[nodiscard]] Location at(const GradientPath& path) const { return formula_.where.at_line(path.line); }

  // A backward kernel may work from a result as the forward one has stored it.
  [[nodiscard]] Node as_saved(int tensor, Node value) const {
    const FormulaTensor& own = formula_.tensors[tensor];
    return own.saved && kg::is_float(own.dtype) ? stored_as(own.dtype, std::move(value)) : value;
  }

  [[nodiscard]] Node seed_at(const std::vector<Node>& subscripts) const {
    return as_saved(result_, seed_ < 0 ? real_node(1) : formula_.load(seed_, subscripts));
  }

  Node gradient_at(int tensor, const std::vector<Node>& subscripts) {
    if (tensor == result_ && !formula_.tensors[tensor].is_recurrent()) return seed_at(subscripts);
    return formula_.load(gradient_of(tensor), subscripts);
  }

  void find_reads(const Statement& statement, int tensor, std::vector<GradientRead>& found) {
    const Node& value = statement.value;
    if (value.number != Number::Real) return;
    const std::vector<Node> place = index_nodes(statement.indices);
    const GradientPath path{statement.indices, {}, {gradient_at(statement.target, place)}, statement.line};
    if (value.kind == Node::Kind::Scatter) {
      const std::vector<Node> subscripts(value.args.begin() + Node::kSubscripts, value.args.end());
      const Node& condition = value.args[Node::kCondition];
      walk(value.args[Node::kBefore], path, tensor, found);
      return walk(value.args[Node::kTerm],
                  {value.over,
                   is_integer_node(condition, 1) ? std::vector<Node>{} : std::vector{condition},
                   {gradient_at(statement.target, subscripts)},
                   statement.line},
                  tensor, found);
    }
    if (value.kind == Node::Kind::Transform) {
      if (value.name.ends_with("fft")) fail(at(path), "an FFT has no derived gradient; write that out with ifft");
      Node ranks = value;
      ranks.name = "arg" + value.name;
      ranks.number = Number::Integer;
      const Node source = formula_.add_intermediate(ranks.name, statement.indices, ranks, statement.line);
      return walk(substituted(value.args[0], value.over, {source}), path, tensor, found);
    }
    const Node result = as_saved(statement.target, formula_.load(statement.target, place));
    walk(value, path, tensor, found, &result);
  }

  // `stored` is a cheaper way to the node's own value.
  void walk(const Node& node, GradientPath path, int tensor, std::vector<GradientRead>& found,
            const Node* stored = nullptr) {
    if (node.number != Number::Real || !reads(node, tensor)) return;
    const Node& result = stored != nullptr ? *stored : node;
    if (node.kind == Node::Kind::Load) {
      if (node.id == tensor) found.push_back({node, std::move(path)});
      return;
    }
    if (node.kind == Node::Kind::Reduce)
      return walk(node.args[0], into_reduction(node, result, std::move(path)), tensor, found);
    for (size_t i = 0; i < node.args.size(); ++i) {
      if (node.args[i].number != Number::Real || !reads(node.args[i], tensor)) continue;
      if (std::optional<GradientPath> next = into_argument(node, i, result, path))
        walk(node.args[i], std::move(*next), tensor, found);
    }
  }

  [[nodiscard]] GradientPath into_reduction(const Node& node, const Node& result, GradientPath path) const {
    append(path.indices, node.over);
    if (node.args.size() > 1) path.guards.push_back(node.args[1]);
    const Node term = reused(node.args[0], at(path));
    if (node.name == "prod") path.factors.push_back(make_call("/", {result, term}, {}));
    if (node.name != "max" && node.name != "min") return path;
    // Equal terms share the gradient, as in PyTorch's amax.
    std::vector<Node> args = node.args;
    args[0] = make_call("==", {term, result}, {});
    path.factors.push_back(make_call("/", {args[0], make_reduction(formula_, "sum", node.over, args)}, {}));
    return path;
  }

  [[nodiscard]] std::optional<GradientPath> into_argument(const Node& node, size_t i, const Node& result,
                                                          GradientPath path) const {
    if (node.name == "where") {
      if (i == 0) return std::nullopt;
      path.guards.push_back(i == 1 ? node.args[0] : make_call("not", {node.args[0]}, {}));
    } else if (node.name == "rounded" || node.name == "cast") {
      path.factors[0] = stored_as(node.dtype, std::move(path.factors[0]));
    } else if (node.name == "power") {
      if (node.integer == 0) return std::nullopt;
      path.factors.push_back(instantiate(
          "b * a ^ c", {reused(node.args[0], at(path)), integer_node(node.integer), integer_node(node.integer - 1)}, {},
          at(path)));
    } else {
      const Strings slopes = words_in(find_operation(node.name)->text, ";");
      if (slopes.empty()) return std::nullopt;
      std::vector<Node> args = node.args;
      for (Node& arg : args) arg = reused(std::move(arg), at(path));
      if (trim(slopes[i]) != "1") path.factors.push_back(instantiate(slopes[i], args, result, at(path)));
    }
    // Fails if the chain has grown too long.
    reused(product_of_all(path.factors), at(path));
    return path;
  }

  // The gradient at each value of `kept`, summed over the path's other indices. What does not vary along those stands
  // outside the sum, which may then be a matrix product or a scan.
  [[nodiscard]] Node summed(const GradientPath& path, const std::vector<int>& kept) const {
    std::vector<int> over = path.indices;
    std::erase_if(over, [&](int id) { return contains(kept, id); });
    std::vector<Node> outer_guards, inner_guards, outer, inner;
    for (const Node& guard : path.guards)
      (uses_only(guard, kept) && (inner_guards.empty() || cannot_fault(formula_, guard)) ? outer_guards : inner_guards)
          .push_back(guard);
    for (const Node& factor : path.factors)
      (uses_only(factor, kept) && (inner_guards.empty() || cannot_fault(formula_, factor)) ? outer : inner)
          .push_back(factor);
    if (!over.empty()) {
      std::vector<Node> args{product_of_all(inner)};
      if (!inner_guards.empty()) args.push_back(conjunction(inner_guards));
      outer.push_back(make_reduction(formula_, "sum", over, std::move(args)));
    }
    return as_real(guarded_by(outer_guards, product_of_all(outer)));
  }

  // The indices of a load whose subscripts are all distinct and cover their dimensions.
  [[nodiscard]] std::optional<std::vector<int>> plain_indices(const Node& load) const {
    std::vector<int> ids;
    for (const Node& subscript : load.args) {
      if (subscript.kind != Node::Kind::Index || contains(ids, subscript.id)) return std::nullopt;
      ids.push_back(subscript.id);
    }
    return formula_.extents(ids) == formula_.tensors[load.id].shape ? std::optional(ids) : std::nullopt;
  }

  std::vector<int> new_indices(const FormulaTensor& tensor) {
    std::vector<int> ids;
    for (const int64_t extent : tensor.shape)
      ids.push_back(formula_.add_index(fmt::format("{}.{}", tensor.name, formula_.indices.size()), extent));
    return ids;
  }

  // What one read adds to the gradient at `place`. A shifted index can be turned round, and all else needs a scatter.
  Node contribution(const GradientRead& read, const std::vector<int>& place) {
    const FormulaTensor tensor = formula_.tensors[read.load.id];
    const std::string name = tensor.name + ".grad";
    std::vector<int> kept;
    std::vector<Node> subscripts, guards;
    for (size_t dim = 0; dim < place.size(); ++dim) {
      const Node& subscript = read.load.args[dim];
      if (subscript.kind == Node::Kind::Constant) {
        guards.push_back(make_call("==", {index_node(place[dim]), subscript}, {}));
        continue;
      }
      const std::optional<ShiftedIndex> index = as_shifted_index(subscript);
      if (!index || contains(kept, index->id)) return scattered(read, place);
      kept.push_back(index->id);
      const Node& source = subscripts.emplace_back(
          index->shift == 0 ? index_node(place[dim])
                            : make_call("-", {index_node(place[dim]), integer_node(index->shift)}, {}));
      const int64_t extent = formula_.indices[index->id].extent;
      if (index->shift > 0) guards.push_back(make_call(">=", {source, integer_node(0)}, {}));
      if (tensor.shape[dim] - index->shift > extent)
        guards.push_back(make_call("<", {source, integer_node(extent)}, {}));
    }
    const Node part = formula_.add_intermediate(name, kept, summed(read.path, kept), read.path.line);
    return guarded_by(guards, formula_.load(part.id, subscripts));
  }

  Node scattered(const GradientRead& read, const std::vector<int>& place) {
    const FormulaTensor tensor = formula_.tensors[read.load.id];
    const std::vector<int> kept = free_indices(read.load);
    if (kept.empty())
      fail(at(read.path), "'{}' is read at one computed place, which has no derived gradient; write that out",
           tensor.name);
    std::vector<Node> guards = read.path.guards;
    std::erase_if(guards, [&](const Node& guard) { return !uses_only(guard, kept); });
    const Node term = formula_.add_intermediate(tensor.name + ".grad", kept, summed(read.path, kept), read.path.line);
    Node scatter{.kind = Node::Kind::Scatter,
                 .number = Number::Real,
                 .name = "sum",
                 .args = {term, conjunction(guards), integer_node(0)},
                 .over = kept};
    append(scatter.args, read.load.args);
    const Node part = formula_.add_intermediate(tensor.name, new_indices(tensor), std::move(scatter), read.path.line);
    return formula_.load(part.id, index_nodes(place));
  }

  void define(int id, int tensor, const std::vector<GradientRead>& found) {
    const Statement* forward = formula_.definition(tensor);
    const int line = !found.empty() ? found[0].path.line : forward_.at(0).line;
    std::optional<std::vector<int>> place = found.empty() ? std::nullopt : plain_indices(found[0].load);
    if (place && found.size() == 1 && tensor != result_)
      return formula_.statements.push_back({id, *place, summed(found[0].path, *place), line});
    // The same names keep a recurrence together, and let the gradient be cut into the same tiles.
    if (forward != nullptr) place = forward->indices;
    const std::vector<int> indices = place ? *place : new_indices(formula_.tensors[tensor]);
    std::optional<Node> total;
    if (tensor == result_) total = seed_at(index_nodes(indices));
    for (const GradientRead& read : found) {
      const Node part = contribution(read, indices);
      total = total ? make_call("+", {*total, part}, {}) : part;
    }
    formula_.statements.push_back({id, indices, as_real(total.value_or(integer_node(0))), line});
  }

  Formula& formula_;
  int result_, seed_;
  std::vector<Statement> forward_;  // those that lead to the result
  std::map<int, int> gradients_;
};

}  // namespace

void derive_gradients(Formula& formula) {
  // A reduction that stayed inside its statement would be differentiated once for each of its uses.
  hoist_reductions(formula);
  std::map<std::pair<int, int>, Differentiator> derived;
  for (size_t i = 0, count = formula.statements.size(); i < count; ++i) {
    const Node call = formula.statements[i].value;
    if (call.name != "grad") continue;
    const int result = call.args[0].id, by = call.args[1].id, seed = call.args.size() > 2 ? call.args[2].id : -1;
    Differentiator& differentiator = derived.try_emplace({result, seed}, formula, result, seed).first->second;
    if (!differentiator.depends_on(by)) {
      fail(formula.where.at_line(formula.statements[i].line),
           "'{}' does not depend on '{}'; write grad(result, input, the result's gradient)",
           formula.tensors[result].name, formula.tensors[by].name);
    }
    const int gradient = differentiator.gradient_of(by);
    Statement& statement = formula.statements[i];
    statement.indices = formula.definition(gradient)->indices;
    statement.value = formula.load(gradient, index_nodes(statement.indices));
  }
  formula.prune();
  order_statements(formula, Authorship::Derived);
}

}  // namespace kgauge
