#include <algorithm>

#include "formula/complex.h"
#include "formula/gradient.h"
#include "formula/limits.h"
#include "formula/operations.h"
#include "formula/recurrence.h"
#include "formula/resolver.h"

namespace kgauge {
namespace {

// Beyond this a count of elements or terms could overflow, and could never be evaluated.
constexpr double kMostPoints = 1e15;
// The terms of a reduction for all of its results together must still be counted in 64 bits.
constexpr double kMostTerms = 1e18;

// Each pass can learn a shape, or a wider kind of number, from the one before.
constexpr int kMostPasses = 8;

bool are_alike(const Resolver::ReadEarly& a, const Resolver::ReadEarly& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](const auto& x, const auto& y) {
    const auto facts = [](const FormulaTensor& t) { return std::tie(t.name, t.shape, t.number, t.complex, t.is_u64); };
    return facts(x.second) == facts(y.second);
  });
}

}  // namespace

Resolver::Resolver(const Location& where, std::vector<FormulaTensor> tensors, const Scope& scope,
                   const std::vector<Assignment>& assignments, ReadEarly assumed, bool last)
    : scope_(scope),
      assignments_(assignments),
      assumed_(std::move(assumed)),
      last_(last),
      declared_(static_cast<int>(tensors.size())) {
  formula_.where = where;
  formula_.tensors = std::move(tensors);
  for (FormulaTensor& tensor : formula_.tensors) {
    tensor.number = kg::is_integer(tensor.dtype) ? Number::Integer : Number::Real;
    tensor.is_u64 = tensor.dtype == DType::U64;
  }
}

Formula Resolver::resolve() {
  for (const Assignment& assignment : assignments_) {
    const bool is_gradient = assignment.value.kind == Expr::Kind::Call && assignment.value.name == "grad";
    assignment.adds ? scatter(assignment) : is_gradient ? gradient(assignment) : statement(assignment);
  }
  for (int id = 0; id < declared_; ++id) {
    const FormulaTensor& tensor = formula_.tensors[id];
    if (tensor.role == Role::Input || is_defined(id)) continue;
    fail(formula_.where, "the formula never defines the {1} '{0}'; add a line {0}[..] = ..", tensor.name,
         tensor.saved ? "saved input" : "output");
  }
  return std::move(formula_);
}

int Resolver::find_tensor(const std::string& name, Role role) const {
  for (size_t id = 0; id < formula_.tensors.size(); ++id) {
    if (formula_.tensors[id].name == name && formula_.tensors[id].role == role) return static_cast<int>(id);
  }
  return -1;
}

// Inputs come first, so that a tensor updated in place means its old value.
int Resolver::find_readable(const std::string& name) const {
  for (const Role role : {Role::Input, Role::Intermediate, Role::Output}) {
    if (const int id = find_tensor(name, role); id >= 0) return id;
  }
  return -1;
}

int Resolver::find_index(const std::string& name) const {
  const auto found =
      std::find_if(bound_.begin(), bound_.end(), [&](int id) { return formula_.indices[id].name == name; });
  return found == bound_.end() ? -1 : *found;
}

bool Resolver::is_assigned(const std::string& name) const {
  return std::any_of(assignments_.begin(), assignments_.end(),
                     [&](const Assignment& each) { return each.target.name == name; });
}

std::vector<int> Resolver::bind(const std::vector<Expr>& binders) {
  std::vector<int> ids;
  for (const Expr& binder : binders) {
    if ((binder.kind != Expr::Kind::Name && binder.kind != Expr::Kind::Range) || binder.name.empty()) {
      fail(at(binder),
           "only index names can stand in these brackets; move the arithmetic to the right side's subscripts, or "
           "scatter with y[ids[i]] += ..");
    }
    if (find_index(binder.name) >= 0)
      fail(at(binder), "the index '{}' is already in use here; give this one another name", binder.name);
    const int64_t extent = binder.args.empty() ? 0 : evaluate_integer(binder.args[0], scope_, formula_.where);
    if (!binder.args.empty() && extent < 1)
      fail(at(binder), "the range of '{}' is {}; make it at least 1", binder.name, extent);
    bound_.push_back(ids.emplace_back(formula_.add_index(binder.name, extent)));
  }
  return ids;
}

void Resolver::unbind(const std::vector<int>& ids, const Expr& expr) {
  for (const int id : ids) {
    if (formula_.indices[id].extent == 0) formula_.indices[id].extent = inferred_extent(id, expr);
  }
  bound_.resize(bound_.size() - ids.size());
  if (approximate_elements(formula_.extents(ids)) > kMostPoints)
    fail(at(expr), "these indices span too many points; use smaller shapes");
}

void Resolver::check_terms(const Node& node, const Expr& target) const {
  if (node.kind == Node::Kind::Reduce &&
      approximate_elements(formula_.extents(free_indices(node))) * approximate_elements(formula_.extents(node.over)) >
          kMostTerms)
    fail(at(target), "a {} here has too many terms to evaluate; use smaller shapes", node.name);
  for (const Node& arg : node.args) check_terms(arg, target);
}

int64_t Resolver::inferred_extent(int id, const Expr& expr) {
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
  if (!last_ && !read_early_.empty()) return 0;
  fail(at(expr), "index '{0}' stands bare in no tensor, so its range is unknown; give it, as in [{0}:N]", name);
}

void Resolver::note_use(int index, int tensor_id, size_t dim, int line) {
  const FormulaTensor& tensor = formula_.tensors[tensor_id];
  if (tensor.shape[dim] == 0) return;
  uses_[index].push_back({tensor.shape[dim],
                          fmt::format("dimension {} of {}{}", dim, tensor.name, format_shape(tensor.shape)), line,
                          tensor_id, guards_ > 0});
}

void Resolver::note_offsets(const Node& reduction) {
  const std::optional<Segments> segments = as_segments(reduction);
  if (!segments || guards_ > 0) return;
  const FormulaTensor& offsets = formula_.tensors[segments->first.id];
  for (IndexUse& use : uses_[segments->along]) {
    if (use.tensor == segments->first.id && use.extent == offsets.shape.back() && use.extent > 1)
      use = {use.extent - 1, fmt::format("the rows of the offsets {}{}", offsets.name, format_shape(offsets.shape)),
             use.line, -1, false};
  }
}

void Resolver::check_rank(int tensor_id, const Expr& access) const {
  const FormulaTensor& tensor = formula_.tensors[tensor_id];
  const Shape shape(tensor.shape.begin(), tensor.shape.end() - (tensor.complex ? 1 : 0));
  if (shape.size() == access.args.size()) return;
  fail(at(access), "'{}' has the shape {} but {} here; give one for each dimension", tensor.name, format_shape(shape),
       count_of(static_cast<int64_t>(access.args.size()), "subscript"));
}

int Resolver::target_of(const Expr& target) const {
  const int id = std::max(find_tensor(target.name, Role::Output), find_tensor(target.name, Role::Intermediate));
  if (id >= 0 && is_defined(id)) fail(at(target), "'{}' is defined twice; give one of them another name", target.name);
  if (id < 0 && find_tensor(target.name, Role::Input) >= 0)
    fail(at(target), "'{}' is an input; to update it in place, list it under [outputs] too", target.name);
  if (target.args.empty() && find_value(scope_, target.name) != nullptr)
    fail(at(target), "'{}' is an axis; give this value another name", target.name);
  if (target.args.size() > kMaxRank)
    fail(at(target), "'{}' has {} dimensions, and the limit is {}; merge some", target.name, target.args.size(),
         kMaxRank);
  return id;
}

void Resolver::statement(const Assignment& assignment) {
  const Expr& target = assignment.target;
  int id = target_of(target);
  if (id >= 0) check_rank(id, target);
  std::vector<int> indices = bind(target.args);
  for (size_t dim = 0; is_declared(id) && dim < indices.size(); ++dim) note_use(indices[dim], id, dim, target.line);
  Node value = lower(assignment.value, false);
  unbind(indices, target);
  // It may have read itself.
  id = target_of(target);
  if (id >= 0) check_rank(id, target);
  const bool complex = is_declared(id) ? formula_.tensors[id].complex : is_complex(value);
  if (!complex && is_complex(value))
    fail(at(target), "'{}' is real, and this value is complex; take real(), imag() or abs(), or declare it as c64",
         target.name);
  if (complex) {
    const Node is_imaginary = index_node(indices.emplace_back(formula_.add_index("re.im", 2)));
    value = as_real(make_call("where", {is_imaginary, part_of(value, 1), part_of(value, 0)}, at(target)));
  }
  define(id, target, std::move(indices), std::move(value));
  formula_.tensors[formula_.statements.back().target].complex = complex;
  if (read_early_.contains(target.name)) read_early_[target.name].complex = complex;
}

void Resolver::define(int id, const Expr& target, std::vector<int> indices, Node value) {
  for (const int lifted : std::exchange(unshaped_, {})) {
    const Statement& statement = *formula_.definition(lifted);
    formula_.tensors[lifted].shape = formula_.extents(statement.indices);
    if (approximate_elements(formula_.tensors[lifted].shape) > kMostPoints)
      fail(at(target), "these indices span too many points; use smaller shapes");
    check_terms(statement.value, target);
  }
  check_terms(value, target);
  if (id < 0) {
    id = static_cast<int>(formula_.tensors.size());
    formula_.tensors.push_back({.name = target.name, .role = Role::Intermediate});
  }
  if (!is_declared(id)) formula_.tensors[id].shape = formula_.extents(indices);
  const DType dtype = formula_.tensors[id].dtype;
  if (formula_.tensors[id].shape != formula_.extents(indices)) {
    fail(at(target), "these ranges do not cover '{}', whose shape is {}; remove them", target.name,
         format_shape(formula_.tensors[id].shape));
  }
  // Exact integers are stored as signed ones.
  if (is_declared(id) && (kg::is_block(dtype) || (kg::is_float(dtype) && value.is_u64))) {
    if (value.kind == Node::Kind::Scatter)
      value = formula_.add_intermediate(target.name + ".sum", indices, value, target.line);
    value = as_real(std::move(value));
  }
  Statement statement{id, std::move(indices), std::move(value), target.line};
  rewrite_running_sum(formula_, statement);
  FormulaTensor& tensor = formula_.tensors[id];
  take_traits(tensor, statement.value);
  tensor.ranks = statement.value.kind == Node::Kind::Load && formula_.tensors[statement.value.id].ranks;
  if (read_early_.contains(tensor.name)) read_early_[tensor.name] = tensor;
  formula_.statements.push_back(std::move(statement));
}

// Its indices are the names on the left that mean nothing else.
void Resolver::scatter(const Assignment& assignment) {
  const Expr& target = assignment.target;
  const int id = target_of(target);
  if (id >= 0) check_rank(id, target);
  std::vector<Expr> subscripts, binders;
  std::vector<int> indices;
  for (const Expr& given : target.args) {
    const bool has_range = given.kind == Expr::Kind::Range;
    if (!has_range && !is_declared(id))
      fail(at(target), "the shape of '{0}' is unknown; give each dimension, as in {0}[ids[i]:N, j:D] += ..",
           target.name);
    const int64_t extent = has_range ? evaluate_integer(given.args[0], scope_, formula_.where)
                                     : formula_.tensors[id].shape[indices.size()];
    if (extent < 1) fail(at(target), "a dimension of '{}' comes to {}; make it at least 1", target.name, extent);
    indices.push_back(formula_.add_index(fmt::format("{}.{}", target.name, indices.size()), extent));
    subscripts.push_back(!has_range           ? given
                         : given.name.empty() ? given.args[1]
                                              : Expr{.kind = Expr::Kind::Name, .name = given.name, .line = given.line});
    for (const std::string& name : names_used(subscripts.back())) {
      if (find_readable(name) < 0 && find_value(scope_, name) == nullptr && !built_in_value(name))
        add_unique_by(binders, {.kind = Expr::Kind::Name, .name = name, .line = given.line}, &Expr::name);
    }
  }
  if (binders.empty())
    fail(at(target), "this scatter has no index on its left; add terms up with {} = sum[i](..)", target.name);
  if (approximate_elements(formula_.extents(indices)) > kMostPoints)
    fail(at(target), "these indices span too many points; use smaller shapes");
  if (id >= 0 && formula_.tensors[id].complex)
    fail(at(target), "a scatter takes real numbers; declare the parts as a last dimension of 2");

  Node node{.kind = Node::Kind::Scatter, .name = "sum", .over = bind(binders)};
  node.args = {lower_real(assignment.value), integer_node(1), integer_node(0)};
  if (const Node term = node.args[Node::kTerm]; term.name == "where" && is_integer_node(term.args[2], 0))
    node.args = {term.args[1], term.args[0], integer_node(0)};
  if (const int before = find_tensor(target.name, Role::Input); before >= 0)
    node.args[Node::kBefore] = formula_.load(before, index_nodes(indices));
  for (size_t dim = 0; dim < subscripts.size(); ++dim) {
    const Node& own = node.args.emplace_back(subscript(subscripts[dim], target, dim));
    if (own.kind == Node::Kind::Index)
      uses_[own.id].push_back({formula_.indices[indices[dim]].extent,
                               fmt::format("dimension {} of {}", dim, target.name), target.line, -1, true});
  }
  unbind(node.over, target);
  for (size_t i = 0; i < node.args.size(); ++i)
    node.number = std::max(node.number,
                           i == Node::kCondition ? std::min(node.args[i].number, Number::Whole) : node.args[i].number);
  node.is_u64 = node.number == Number::Integer && (node.args[Node::kTerm].is_u64 || node.args[Node::kBefore].is_u64);
  define(target_of(target), target, std::move(indices), std::move(node));
}

void Resolver::gradient(const Assignment& assignment) {
  const Expr& target = assignment.target;
  const Expr& call = assignment.value;
  const auto is_name = [](const Expr& expr) { return expr.kind == Expr::Kind::Name; };
  if (!is_name(target) || call.args.size() < 2 || call.args.size() > 3 ||
      !std::all_of(call.args.begin(), call.args.end(), is_name))
    fail(at(call), "grad() is a whole statement on whole tensors; write dx = grad(y, x, dy)");
  Node node{.kind = Node::Kind::Call, .number = Number::Real, .name = "grad"};
  std::vector<FormulaTensor> tensors;
  for (const Expr& arg : call.args) {
    // Of a tensor that is updated in place, the result is the new value.
    const int updated = node.args.empty() ? find_tensor(arg.name, Role::Output) : -1;
    const int id = updated >= 0 ? updated : find_readable(arg.name);
    if (id < 0 || (formula_.tensors[id].role != Role::Input && !is_defined(id)))
      fail(at(arg), "'{}' is not yet defined; give grad() inputs, and tensors from the lines above", arg.name);
    if (formula_.tensors[id].number != Number::Real && (last_ || read_early_.empty()))
      fail(at(arg), "'{}' holds integers, which have no gradient; name a tensor of floats", arg.name);
    node.args.push_back(formula_.load(id, {}));
    tensors.push_back(formula_.tensors[id]);
  }
  if (tensors[0].shape != (tensors.size() > 2 ? tensors[2].shape : Shape{}) && (last_ || read_early_.empty())) {
    fail(at(call), "'{0}' has the shape {1}, so its own gradient must too; give one, as in grad({0}, {2}, d{0})",
         tensors[0].name, format_shape(tensors[0].shape), tensors[1].name);
  }
  const int id = target_of(target);
  if (is_declared(id) && formula_.tensors[id].shape != tensors[1].shape)
    fail(at(target), "the gradient of '{}' has the shape {}; give '{}' that shape", tensors[1].name,
         format_shape(tensors[1].shape), target.name);
  std::vector<int> indices;
  for (const int64_t extent : tensors[1].shape) indices.push_back(formula_.add_index("", extent));
  define(id, target, std::move(indices), std::move(node));
  if (!is_declared(id)) formula_.tensors[formula_.statements.back().target].complex = tensors[1].complex;
  formula_.has_gradients = true;
}

Formula resolve_formula(std::string_view text, const Location& where, const std::vector<FormulaTensor>& tensors,
                        const Scope& scope) {
  const std::vector<Assignment> assignments = parse_assignments(text, where);
  Resolver::ReadEarly assumed;
  for (int pass = 1, last = kMostPasses;; ++pass) {
    Resolver resolver(where, tensors, scope, assignments, assumed, pass == last);
    Formula formula = resolver.resolve();
    if (pass == last || resolver.read_early().empty()) {
      order_statements(formula, Authorship::User);
      if (formula.has_gradients) derive_gradients(formula);
      mark_tight_nodes(formula);
      return formula;
    }
    if (are_alike(assumed, resolver.read_early())) last = pass + 1;
    assumed = resolver.read_early();
  }
}

}  // namespace kgauge
