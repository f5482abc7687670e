// Random well-typed formulas give what a plain evaluator gives, and that evaluator in f32 keeps within their bounds.
#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "verify/evaluated.h"

namespace kgauge {
namespace {

constexpr int kRandomRows = 5, kRandomColumns = 32, kRandomOutputs = 25;
const Strings kRandomFloats{"f64", "f32", "f16", "bf16", "f8e4m3", "f8e5m2"};
const Strings kRandomIntegers{"i8", "u8", "i16", "i32", "u32", "i64", "bool"};

// Where a term is evaluated. Integers are small enough to be exact as doubles.
struct Where {
  const std::vector<std::vector<double>>& inputs;
  int i, j;
  bool in_f32;

  [[nodiscard]] double rounded(double x) const { return in_f32 ? static_cast<float>(x) : x; }
};

struct RandomTerm {
  std::string text;
  std::function<double(const Where&)> at;
};

class FormulaMaker {
 public:
  explicit FormulaMaker(uint64_t seed) : random_(seed) {
    types = kRandomFloats;
    append(types, kRandomIntegers);
    const Strings blocks{"q4_0", "q4_1", "q5_0", "q5_1", "q8_0", "iq4_nl", "mxfp4"};
    types.push_back(blocks[below(std::ssize(blocks))]);
  }

  RandomTerm integer(int depth, const std::string& j = "j") {
    if (depth == 0) return below(4) == 0 ? small_integer(j) : load(kRandomFloats.size() + below(7), j);
    const RandomTerm a = integer(depth - 1, j);
    const RandomTerm b = integer(depth - 1, j);
    const double n = 2 + below(7);
    switch (below(j == "j" ? 10 : 9)) {
      case 0: return join("({} + {})", a, b, std::plus<>());
      case 1: return join("({} - {})", a, b, std::minus<>());
      case 2: return join("({} * ({} % 5))", a, b, [](double x, double y) { return x * (y - 5 * std::floor(y / 5)); });
      case 3: return map(fmt::format("({{}} // {})", n), a, [n](double x) { return std::floor(x / n); });
      case 4: return map(fmt::format("({{}} % {})", n), a, [n](double x) { return x - n * std::floor(x / n); });
      case 5: return join("max({}, {})", a, b, [](double x, double y) { return std::max(x, y); });
      case 6: return join("({} < {})", a, b, [](double x, double y) { return x < y ? 1 : 0; });
      case 7: return map(fmt::format("cdiv({{}}, {})", n), a, [n](double x) { return std::ceil(x / n); });
      case 8: return join("({} or not {})", a, b, [](double x, double y) { return x != 0 || y == 0 ? 1 : 0; });
      default: return reduce(integer(depth - 1, "k"), false);
    }
  }

  RandomTerm real(int depth, const std::string& j = "j") {
    if (depth == 0) return load(below(7) == 0 ? types.size() - 1 : below(6), j);
    const RandomTerm a = real(depth - 1, j);
    const RandomTerm b = below(4) == 0 ? narrowed(integer(depth - 1, j)) : real(depth - 1, j);
    return narrowed(combine(a, b, depth, j));
  }

  Strings types;  // of the inputs x0, x1, ..

 private:
  int below(int64_t count) { return static_cast<int>(random_() % count); }

  RandomTerm combine(const RandomTerm& a, const RandomTerm& b, int depth, const std::string& j) {
    switch (below(j == "j" ? 15 : 13)) {
      case 0: return join("({} + {})", a, b, std::plus<>());
      case 1: return join("({} - {})", a, b, std::minus<>());
      case 2: return join("({} * {})", a, b, std::multiplies<>());
      case 3: return join("({} / (1 + abs({})))", a, b, [](double x, double y) { return x / (1 + std::abs(y)); });
      case 4: return join("min({}, {})", a, b, [](double x, double y) { return std::min(x, y); });
      case 5: return join("where({0} > 0.25, {0}, {1})", a, b, [](double x, double y) { return x > 0.25 ? x : y; });
      case 6: return map("exp(-abs({}))", a, [](double x) { return std::exp(-std::abs(x)); });
      case 7: return map("log(1 + {}^2)", a, [](double x) { return std::log(1 + x * x); });
      case 8: return map("rsqrt(0.1 + abs({}))", a, [](double x) { return 1 / std::sqrt(0.1 + std::abs(x)); });
      case 9: return join("(tanh({}) * erf({}))", a, b, [](double x, double y) { return std::tanh(x) * std::erf(y); });
      case 10: return map("(sin({}) * 0.3)", a, [](double x) { return std::sin(x) * 0.3; });
      case 11: return map("(floor(4 * {}) / 8)", a, [](double x) { return std::floor(4 * x) / 8; });
      case 12: return map("((1 + abs({}))^0.75)", a, [](double x) { return std::pow(1 + std::abs(x), 0.75); });
      case 13: return product(below(6), below(6));
      default: return reduce(real(depth - 1, "k"), true);
    }
  }

  RandomTerm small_integer(const std::string& j) {
    if (below(2) == 0) return {"(i - " + j + ")", [](const Where& w) { return w.i - w.j; }};
    const int n = below(9);
    return {std::to_string(n), [n](const Where&) { return n; }};
  }

  RandomTerm load(size_t tensor, const std::string& j) {
    const int shift = below(3) == 0 ? 1 + below(5) : 0;
    const bool is_real = tensor < kRandomFloats.size() || tensor + 1 == types.size();
    return {shift == 0 ? fmt::format("x{}[i,{}]", tensor, j)
                       : fmt::format("x{}[i,({} + {}) % {}]", tensor, j, shift, kRandomColumns),
            [=](const Where& w) {
              const double x = w.inputs[tensor][w.i * kRandomColumns + (w.j + shift) % kRandomColumns];
              return is_real ? w.rounded(x) : x;
            }};
  }

  // Large enough to be done as a matrix product.
  static RandomTerm product(int a, int b) {
    return {fmt::format("sum[k:{0}](x{1}[i,k] * x{2}[k,j])", kRandomRows, a, b), [=](const Where& w) {
              double sum = 0;
              for (int k = 0; k < kRandomRows; ++k) {
                sum = w.rounded(sum + w.rounded(w.inputs[a][w.i * kRandomColumns + k]) *
                                          w.rounded(w.inputs[b][k * kRandomColumns + w.j]));
              }
              return sum;
            }};
  }

  RandomTerm reduce(const RandomTerm& term, bool rounds) {
    const int kind = below(3);
    const bool causal = below(2) == 0;
    return {fmt::format("{}[k:{}{}]({})", std::array{"sum", "max", "min"}.at(kind), kRandomColumns,
                        causal ? " if k <= j" : "", term.text),
            [=](const Where& w) {
              double all = term.at({w.inputs, w.i, 0, w.in_f32});
              for (int k = 1; k <= (causal ? w.j : kRandomColumns - 1); ++k) {
                const double one = term.at({w.inputs, w.i, k, w.in_f32});
                all = kind == 0 ? all + one : kind == 1 ? std::max(all, one) : std::min(all, one);
                if (rounds) all = w.rounded(all);
              }
              return all;
            }};
  }

  static RandomTerm narrowed(const RandomTerm& a) {
    return {a.text, [=](const Where& w) { return w.rounded(a.at(w)); }};
  }
  static RandomTerm map(const std::string& form, const RandomTerm& a, const std::function<double(double)>& f) {
    return {fmt::format(fmt::runtime(form), a.text), [=](const Where& w) { return f(a.at(w)); }};
  }
  static RandomTerm join(const char* form, const RandomTerm& a, const RandomTerm& b,
                         const std::function<double(double, double)>& f) {
    return {fmt::format(fmt::runtime(form), a.text, b.text), [=](const Where& w) { return f(a.at(w), b.at(w)); }};
  }

  std::mt19937_64 random_;
};

double wrapped_as(const std::string& type, double value) {
  const auto whole = static_cast<int64_t>(value);
  const std::map<std::string, int64_t> casts{
      {"i8", static_cast<int8_t>(whole)},   {"u8", static_cast<uint8_t>(whole)},   {"i16", static_cast<int16_t>(whole)},
      {"i32", static_cast<int32_t>(whole)}, {"u32", static_cast<uint32_t>(whole)}, {"bool", whole != 0 ? 1 : 0}};
  return casts.contains(type) ? static_cast<double>(casts.at(type)) : value;
}

class RandomFormulas : public testing::TestWithParam<int> {};

TEST_P(RandomFormulas, AgreeWithAnIndependentEvaluator) {
  FormulaMaker maker(GetParam() + std::stoi(environment("KGAUGE_FORMULA_FIRST_SEED", "0")));
  std::string tensors;
  std::string formula;
  for (size_t t = 0; t < maker.types.size(); ++t)
    tensors += fmt::format("inputs.x{} = '{}[{}, {}]'\n", t, maker.types[t], kRandomRows, kRandomColumns);
  // Every type takes an integer term, and every float type two real ones.
  std::vector<std::pair<std::string, RandomTerm>> outputs;
  for (int n = 0; n < kRandomOutputs; ++n) {
    const bool real = n >= 13;
    const auto& [type, term] =
        outputs.emplace_back(maker.types[real ? n % 6 : n], real ? maker.real(3) : maker.integer(2));
    tensors += fmt::format("outputs.y{} = '{}[{}, {}]'\n", n, type, kRandomRows, kRandomColumns);
    formula += fmt::format("y{}[i,j] = {}\n", n, term.text);
  }
  const Evaluated evaluated(tensors, formula);
  std::vector<std::vector<double>> inputs(maker.types.size());
  for (size_t t = 0; t < inputs.size(); ++t) inputs[t] = evaluated.input(t);

  for (size_t n = 0; n < outputs.size(); ++n) {
    const auto& [type, term] = outputs[n];
    SCOPED_TRACE(type + " = " + term.text);
    int at = 0;
    for (const kg::Judgement& each : evaluated.output(inputs.size() + n)) {
      const Where where{inputs, at / kRandomColumns, at % kRandomColumns, false};
      ++at;
      ASSERT_NEAR(each.expected, wrapped_as(type, term.at(where)), n < 13 ? 0 : 1e-10 * (1 + std::abs(each.expected)));
      if (n < 13) continue;
      ASSERT_NEAR(term.at({inputs, where.i, where.j, true}), each.expected,
                  each.bound + 1e-7 * std::abs(each.expected));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Seed, RandomFormulas, testing::Range(0, 4));

}  // namespace
}  // namespace kgauge
