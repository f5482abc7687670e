// Gives each name of a formula its meaning. Statements are in resolve.cpp, and values in resolve_values.cpp.
#pragma once

#include <map>

#include "formula/formula.h"

namespace kgauge {

class Resolver {
 public:
  using Role = FormulaTensor::Role;
  // By name, the tensors that a recurrence reads before it defines them. An extent of 0 is not yet known.
  using ReadEarly = std::map<std::string, FormulaTensor>;

  // `assumed` is what an earlier pass found. Until the `last` pass, a recurrence may leave ranges unknown.
  Resolver(const Location& where, std::vector<FormulaTensor> tensors, const Scope& scope,
           const std::vector<Assignment>& assignments, ReadEarly assumed, bool last);

  Formula resolve();
  [[nodiscard]] const ReadEarly& read_early() const { return read_early_; }

 private:
  // A place where an index stands bare in a tensor, which fixes its range.
  struct IndexUse {
    int64_t extent;
    std::string place;
    int line;
    int tensor;
    bool guarded;  // under a `where` on indices, which may keep it within a shorter tensor
  };

  [[nodiscard]] Location at(const Expr& expr) const { return formula_.where.at_line(expr.line); }
  [[nodiscard]] int find_tensor(const std::string& name, Role role) const;
  [[nodiscard]] int find_readable(const std::string& name) const;
  [[nodiscard]] int find_index(const std::string& name) const;
  [[nodiscard]] bool is_defined(int tensor) const { return formula_.definition(tensor) != nullptr; }
  [[nodiscard]] bool is_assigned(const std::string& name) const;
  // An output, or an input that the formula defines.
  [[nodiscard]] bool is_declared(int tensor) const { return tensor >= 0 && tensor < declared_; }

  std::vector<int> bind(const std::vector<Expr>& binders);
  void unbind(const std::vector<int>& ids, const Expr& expr);
  int64_t inferred_extent(int id, const Expr& expr);
  void note_use(int index, int tensor_id, size_t dim, int line);
  // In offsets[r] <= k < offsets[r + 1], r runs over one less than the offsets.
  void note_offsets(const Node& reduction);
  void check_rank(int tensor_id, const Expr& access) const;
  void check_terms(const Node& node, const Expr& target) const;

  // Negative for a new intermediate.
  [[nodiscard]] int target_of(const Expr& target) const;
  void statement(const Assignment& assignment);
  void scatter(const Assignment& assignment);
  void gradient(const Assignment& assignment);
  void define(int id, const Expr& target, std::vector<int> indices, Node value);

  [[nodiscard]] bool is_constant(const Expr& expr) const;
  Node lower(const Expr& expr, bool in_subscript);
  Node lower_real(const Expr& expr);
  Node subscript(const Expr& expr, const Expr& access, size_t dim);
  Node call(const Expr& expr, bool in_subscript);
  Node load(const Expr& expr, bool in_subscript);
  int tensor_read_early(const Expr& expr, int id);
  Node reduction(const Expr& expr);
  Node transform(const Expr& expr);
  // Gives a value a statement of its own, along its free indices and then `own`.
  Node lifted(Node value, const std::vector<int>& own, const Expr& expr);

  Formula formula_;
  const Scope& scope_;
  const std::vector<Assignment>& assignments_;
  ReadEarly assumed_, read_early_;
  bool last_;
  int declared_;
  std::vector<int> bound_;
  std::map<int, std::vector<IndexUse>> uses_;
  std::vector<int> unshaped_;  // tensors that were lifted out of the present statement
  int guards_ = 0;
};

}  // namespace kgauge
