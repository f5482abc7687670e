// Generates the code for the expressions of one stage.
#pragma once

#include "formula/emit.h"

namespace kgauge {

// The code can see `p` (a kg::JobWith), `r`, `tight` and `whole` (the Rounding of reals, of reals under a step and of
// whole numbers), and a variable for each index in scope.
class ExpressionCode {
 public:
  ExpressionCode(const Plan& plan, size_t stage, const Binding& binding)
      : plan_(plan), stage_(stage), binding_(binding) {}

  // Of type kg::i64 for an Integer, and kg::Bounded otherwise.
  std::string value(const Node& node);
  std::string bounded(const Node& node);
  // A computed tensor's element, as a kg::Bounded that can be assigned to.
  std::string element(int tensor, const std::vector<Node>& subscripts);

  // Statements that leave a reduction in `sum`. A stage's own reduction has `split` in scope, and may lose terms.
  std::string accumulate(const Node& reduction, bool of_stage);
  // A statement that adds the term at the present indices to `sum`, and the expression of its result.
  std::string take(const Node& reduction);
  static std::string finish(const Node& reduction);
  std::string sort_key(const Node& term, bool descending);
  // The members of a kg::Subscript that follow its index.
  std::string extent_and_site(int tensor, size_t dim);
  std::string real_word(double value, const std::string& key = "");
  // Whether the term at the present indices is lost to a planted fault.
  [[nodiscard]] std::string is_lost(const Node& reduction) const;
  static std::string accumulator_type(const Node& reduction);
  static std::string rounding(const Node& node) {
    return node.number != Number::Real ? "whole" : node.tight ? "tight" : "r";
  }
  static std::string variable(int index) { return fmt::format("i{}", index); }

  // A run-time parameter. Uses with the same key share one.
  std::string word(int64_t value, const std::string& key = "");
  [[nodiscard]] const std::vector<int64_t>& words() const { return words_; }

  // Where in a formula a subscript stands, as kg::checked reports it.
  struct Site {
    uint32_t stage, tensor, dim;
    [[nodiscard]] uint32_t packed() const { return (stage + 1) << 18 | tensor << 6 | dim; }
    static Site unpacked(uint32_t bits) { return {(bits >> 18) - 1, bits >> 6 & 0xFFF, bits & 0x3F}; }
  };

 private:
  std::string offset(int tensor, const std::vector<Node>& subscripts, const std::vector<Window>& stored);
  std::string load(const Node& node);
  std::string choice(const Node& condition, const Node& yes, const Node& no, Number number);
  std::string integer_call(const Node& node);
  std::string bounded_call(const Node& node);

  const Plan& plan_;
  size_t stage_;
  const Binding& binding_;
  std::vector<int64_t> words_;
  std::map<std::string, size_t> keyed_;
};

}  // namespace kgauge
