#include <algorithm>
#include <map>

#include "formula/constants.h"
#include "formula/formula.h"
#include "formula/operations.h"

namespace kgauge {
namespace {

using Role = FormulaTensor::Role;

// Beyond this a count of elements or terms could overflow, and could never be evaluated.
constexpr double kMostPoints = 1e15;
// The terms of a reduction for all of its results together must still be counted in 64 bits.
constexpr double kMostTerms = 1e18;

// A place where an index stands bare in a tensor, which fixes its range.
struct IndexUse {
  int64_t extent;
  std::string place;
  int line;
  bool guarded;  // under a `where` on indices, which may keep it within a shorter tensor
};

class Resolver {
 public:
  Resolver(const Location& where, std::vector<FormulaTensor> tensors, const Scope& scope) : scope_(scope) {
    formula_.where = where;
    formula_.tensors = std::move(tensors);
    for (FormulaTensor& tensor : formula_.tensors)
      tensor.number = kg::is_integer(tensor.dtype) ? Number::Integer : Number::Real;
  }

  Formula resolve(const std::vector<Assignment>& assignments) {
    for (const Assignment& assignment : assignments) statement(assignment);
    for (size_t id = 0; id < formula_.tensors.size(); ++id) {
      if (formula_.tensors[id].role != Role::Output || is_defined(static_cast<int>(id))) continue;
      fail(formula_.where, "the formula never defines the output '{0}'; add a line {0}[..] = ..",
           formula_.tensors[id].name);
    }
    mark_tight_nodes(formula_);
    return std::move(formula_);
  }

 private:
  [[nodiscard]] Location at(const Expr& expr) const { return formula_.where.at_line(expr.line); }

  [[nodiscard]] int find_tensor(const std::string& name, Role role) const {
    for (size_t id = 0; id < formula_.tensors.size(); ++id) {
      if (formula_.tensors[id].name == name && formula_.tensors[id].role == role) return static_cast<int>(id);
    }
    return -1;
  }

  // Inputs come first, so that a tensor updated in place means its old value.
  [[nodiscard]] int find_readable(const std::string& name) const {
    for (const Role role : {Role::Input, Role::Intermediate, Role::Output}) {
      if (const int id = find_tensor(name, role); id >= 0) return id;
    }
    return -1;
  }

  [[nodiscard]] int find_index(const std::string& name) const {
    const auto found =
        std::find_if(bound_.begin(), bound_.end(), [&](int id) { return formula_.indices[id].name == name; });
    return found == bound_.end() ? -1 : *found;
  }

  [[nodiscard]] bool is_defined(int tensor) const {
    return std::any_of(formula_.statements.begin(), formula_.statements.end(),
                       [&](const Statement& s) { return s.target == tensor; });
  }

  std::vector<int> bind(const std::vector<Expr>& binders) {
    std::vector<int> ids;
    for (const Expr& binder : binders) {
      if (binder.kind != Expr::Kind::Name && binder.kind != Expr::Kind::Range) {
        fail(at(binder),
             "only index names can stand in these brackets; move the arithmetic to the right side's subscripts");
      }
      if (find_index(binder.name) >= 0)
        fail(at(binder), "the index '{}' is already in use here; give this one another name", binder.name);
      const int64_t extent = binder.args.empty() ? 0 : evaluate_integer(binder.args[0], scope_, formula_.where);
      if (!binder.args.empty() && extent < 1)
        fail(at(binder), "the range of '{}' is {}; make it at least 1", binder.name, extent);
      ids.push_back(static_cast<int>(formula_.indices.size()));
      bound_.push_back(ids.back());
      formula_.indices.push_back({binder.name, extent});
    }
    return ids;
  }

  void unbind(const std::vector<int>& ids, const Expr& expr) {
    for (const int id : ids) {
      if (formula_.indices[id].extent == 0) formula_.indices[id].extent = inferred_extent(id, expr);
    }
    bound_.resize(bound_.size() - ids.size());
    if (approximate_elements(formula_.extents(ids)) > kMostPoints)
      fail(at(expr), "these indices span too many points; use smaller shapes");
  }

  void check_terms(const Node& node, const Expr& target) const {
    if (node.kind == Node::Kind::Reduce &&
        approximate_elements(formula_.extents(free_indices(node))) * approximate_elements(formula_.extents(node.over)) >
            kMostTerms)
      fail(at(target), "a {} here has too many terms to evaluate; use smaller shapes", node.name);
    for (const Node& arg : node.args) check_terms(arg, target);
  }

  int64_t inferred_extent(int id, const Expr& expr) {
    const std::string& name = formula_.indices[id].name;
    std::vector<IndexUse> uses = uses_[id];
    if (std::any_of(uses.begin(), uses.end(), [](const IndexUse& use) { return !use.guarded; })) {
      std::erase_if(uses, [](const IndexUse& use) { return use.guarded; });
    }
    for (const IndexUse& use : uses) {
      if (use.extent == uses[0].extent) continue;
      fail(formula_.where.at_line(use.line),
           "the shapes do not match: index '{}' runs over {} in {}, but over {} in {}; correct a shape or the order of "
           "the subscripts",
           name, uses[0].extent, uses[0].place, use.extent, use.place);
    }
    if (!uses.empty()) return uses[0].extent;
    fail(at(expr), "index '{0}' stands bare in no tensor, so its range is unknown; give it, as in [{0}:N]", name);
  }

  void note_use(int index, int tensor_id, size_t dim, int line) {
    const FormulaTensor& tensor = formula_.tensors[tensor_id];
    uses_[index].push_back({tensor.shape[dim],
                            fmt::format("dimension {} of {}{}", dim, tensor.name, format_shape(tensor.shape)), line,
                            guards_ > 0});
  }

  void check_rank(int tensor_id, const Expr& access) const {
    const FormulaTensor& tensor = formula_.tensors[tensor_id];
    if (tensor.shape.size() == access.args.size()) return;
    fail(at(access), "'{}' has the shape {} but {} here; give one for each dimension", tensor.name,
         format_shape(tensor.shape), count_of(static_cast<int64_t>(access.args.size()), "subscript"));
  }

  void statement(const Assignment& assignment) {
    const Expr& target = assignment.target;
    int id = std::max(find_tensor(target.name, Role::Output), find_tensor(target.name, Role::Intermediate));
    if (id >= 0 && is_defined(id))
      fail(at(target), "'{}' is defined twice; give one of them another name", target.name);
    if (id < 0 && find_tensor(target.name, Role::Input) >= 0) {
      fail(at(target), "'{}' is an input; to update it in place, list it under [outputs] too", target.name);
    }
    if (target.args.empty() && find_value(scope_, target.name) != nullptr)
      fail(at(target), "'{}' is an axis; give this value another name", target.name);
    if (id >= 0) check_rank(id, target);
    if (target.args.size() > kMaxRank)
      fail(at(target), "'{}' has {} dimensions, and the limit is {}; merge some", target.name, target.args.size(),
           kMaxRank);
    const std::vector<int> indices = bind(target.args);
    for (size_t dim = 0; id >= 0 && dim < indices.size(); ++dim) note_use(indices[dim], id, dim, target.line);
    Node value = lower(assignment.value, false);
    unbind(indices, target);
    check_terms(value, target);
    if (id < 0) {
      id = static_cast<int>(formula_.tensors.size());
      formula_.tensors.push_back({.name = target.name, .role = Role::Intermediate, .shape = formula_.extents(indices)});
    }
    FormulaTensor& tensor = formula_.tensors[id];
    if (tensor.shape != formula_.extents(indices)) {
      fail(at(target), "these ranges do not cover '{}', whose shape is {}; remove them", tensor.name,
           format_shape(tensor.shape));
    }
    tensor.number = value.number;
    tensor.terms = value.terms;
    tensor.extreme = value.extreme;
    formula_.statements.push_back({id, indices, std::move(value), target.line});
  }

  // Whether it depends only on axes and numbers.
  [[nodiscard]] bool is_constant(const Expr& expr) const {
    if (expr.kind == Expr::Kind::Name) {
      const int tensor = find_readable(expr.name);
      if (find_index(expr.name) >= 0 || (tensor >= 0 && formula_.tensors[tensor].shape.empty())) return false;
      return find_value(scope_, expr.name) != nullptr || (tensor < 0 && built_in_value(expr.name));
    }
    if (expr.kind != Expr::Kind::Call)
      return expr.kind == Expr::Kind::Integer || expr.kind == Expr::Kind::Real || expr.kind == Expr::Kind::Text;
    return expr.name != "rounded" &&
           std::all_of(expr.args.begin(), expr.args.end(), [&](const Expr& arg) { return is_constant(arg); });
  }

  Node lower(const Expr& expr, bool in_subscript) {
    if (is_constant(expr)) {
      const Value value = evaluate(expr, scope_, formula_.where);
      if (const auto* real = std::get_if<double>(&value))
        return {.number = Number::Real, .real = *real, .carried = carried_error(expr, scope_, formula_.where)};
      return integer_node(evaluate_integer(expr, scope_, formula_.where));
    }
    if (expr.kind == Expr::Kind::Range)
      fail(at(expr), "a range belongs where its index is introduced; write sum[{}:N](..)", expr.name);
    if (expr.kind == Expr::Kind::Reduce) return reduction(expr);
    if (expr.kind == Expr::Kind::Call) return call(expr, in_subscript);
    const int index = expr.kind == Expr::Kind::Name ? find_index(expr.name) : -1;
    if (index < 0) return load(expr, in_subscript);
    if (!in_subscript && find_value(scope_, expr.name) != nullptr) {
      fail(at(expr), "'{}' is both an index and an axis here; give the index another name", expr.name);
    }
    return {.kind = Node::Kind::Index, .id = index};
  }

  Node call(const Expr& expr, bool in_subscript) {
    if (expr.name == "rounded") {
      if (expr.args.size() != 2) fail(at(expr), "rounded() takes a dtype and a value; write rounded(bf16, x[i])");
      const DType type = evaluate_dtype(expr.args[0], scope_, formula_.where);
      Node value = lower(expr.args[1], in_subscript);
      return kg::is_float(type) ? stored_as(type, std::move(value)) : value;
    }
    if (find_readable(expr.name) >= 0 && !is_function(expr.name))
      fail(at(expr), "'{0}' is a tensor; put its subscripts in square brackets, as in {0}[..]", expr.name);
    std::vector<Node> args;
    const int guards_outside = guards_;
    for (const Expr& arg : expr.args) {
      args.push_back(lower(arg, in_subscript));
      if (expr.name == "where" && args.size() == 1 && loads_in(args[0]).empty()) ++guards_;
    }
    guards_ = guards_outside;
    return make_call(expr.name, std::move(args), at(expr));
  }

  Node load(const Expr& expr, bool in_subscript) {
    const int id = find_readable(expr.name);
    if (id < 0 && in_subscript && expr.kind == Expr::Kind::Name) {
      fail(at(expr), "index '{0}' is not on the left side and is not reduced; add it there, or write sum[{0}](..)",
           expr.name);
    }
    if (id < 0) {
      Strings known = expr.kind == Expr::Kind::Name ? names_in(scope_) : Strings{};
      for (const FormulaTensor& tensor : formula_.tensors) add_unique(known, tensor.name);
      fail(at(expr), "unknown name '{}'; {}", expr.name, suggest(expr.name, known));
    }
    const FormulaTensor tensor = formula_.tensors[id];
    if (tensor.role == Role::Output && !is_defined(id)) {
      fail(at(expr), "'{}' is read before it is defined; to read its old value, list it under [inputs] too", expr.name);
    }
    check_rank(id, expr);
    Node node{
        .kind = Node::Kind::Load, .number = tensor.number, .id = id, .terms = tensor.terms, .extreme = tensor.extreme};
    for (size_t dim = 0; dim < expr.args.size(); ++dim) {
      const Node& subscript = node.args.emplace_back(lower(expr.args[dim], true));
      if (subscript.number == Number::Real) {
        fail(at(expr), "subscript {} of '{}' is not an integer; use // to divide, and integer tensors as indices",
             dim + 1, expr.name);
      }
      if (subscript.kind == Node::Kind::Index) note_use(subscript.id, id, dim, expr.line);
    }
    // A kernel may read an output back, rounded, or keep it in a register.
    return tensor.role == Role::Output ? stored_as(tensor.dtype, std::move(node)) : node;
  }

  Node reduction(const Expr& expr) {
    if (expr.name != "sum" && expr.name != "max" && expr.name != "min") {
      fail(at(expr), "'{}[..](..)' is not a reduction; use sum, max or min, or put an operator before the bracket",
           expr.name);
    }
    if (expr.over.empty()) fail(at(expr), "this {0} names no index; write {0}[j](..)", expr.name);
    Node node{.kind = Node::Kind::Reduce, .name = expr.name, .over = bind(expr.over), .extreme = expr.name != "sum"};
    for (const Expr& arg : expr.args) node.args.push_back(lower(arg, false));
    unbind(node.over, expr);
    node.number = std::max(node.args[0].number, std::min(node.args.back().number, Number::Whole));
    if (node.name == "sum" && node.number == Number::Real) node.terms = element_count(formula_.extents(node.over));
    return node;
  }

  Formula formula_;
  const Scope& scope_;
  std::vector<int> bound_;
  std::map<int, std::vector<IndexUse>> uses_;
  int guards_ = 0;
};

}  // namespace

Formula resolve_formula(std::string_view text, const Location& where, std::vector<FormulaTensor> tensors,
                        const Scope& scope) {
  return Resolver(where, std::move(tensors), scope).resolve(parse_assignments(text, where));
}

}  // namespace kgauge
