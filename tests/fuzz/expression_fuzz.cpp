// Fuzzes the parser and the evaluator of expressions.
#include "base/value.h"
#include "fuzz/text_fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace kgauge;
  const std::string text(data, data + size);
  const Location where{"input", 1};
  const Scope scope{{"n", int64_t{100}}, {"z", int64_t{0}}, {"low", INT64_MIN},        {"eps", 0.5},
                    {"T", DType::F16},   {"on", true},      {"mode", std::string("a")}};
  const auto attempt = [&](const auto& action) { allow_located_error(text, where.file, action); };
  attempt([&] { parse_assignments(text, where); });
  attempt([&] {
    const Expr expr = parse_expression(text, where);
    attempt([&] { evaluate_dtype(expr, scope, where); });
    format_value(evaluate(expr, scope, where));
    const double number = evaluate_number(expr, scope, where);
    insist(static_cast<double>(evaluate_integer(expr, scope, where)) == number, "an integer equals its number");
  });
  return 0;
}
