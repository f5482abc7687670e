// Resolves formulas against tensors that are declared in one line.
#pragma once

#include <gtest/gtest.h>

#include "formula/formula.h"

namespace kgauge {

// `signature` reads "a = f32[2, 3]; b = f16[3] -> c = f32[2]", with += for an output that has an `init`. The formula
// starts at line 10 of s.toml.
inline Formula formula_over(const std::string& signature, const std::string& text) {
  const Location where{"s.toml", 10};
  const Scope axes{{"n", int64_t{4}}, {"eps", 0.5}, {"T", DType::BF16}, {"causal", true}};
  const size_t arrow = signature.find("->");
  std::vector<FormulaTensor> tensors;
  for (const auto role : {FormulaTensor::Role::Input, FormulaTensor::Role::Output}) {
    const std::string part =
        role == FormulaTensor::Role::Input ? signature.substr(0, arrow) : signature.substr(arrow + 2);
    for (const auto& [name, type, adds] : parse_assignments(part, where)) {
      FormulaTensor& tensor = tensors.emplace_back(FormulaTensor{name.name, role, parse_dtype(type.name).value()});
      for (const Expr& extent : type.args) tensor.shape.push_back(evaluate_integer(extent, axes, where));
      tensor.restored = adds;
      tensor.complex = kg::is_complex(tensor.dtype);
      if (!tensor.complex) continue;
      tensor.dtype = part_type(tensor.dtype);
      tensor.shape.push_back(2);
    }
  }
  return resolve_formula(text, where, tensors, axes);
}

inline std::string index_names(const Formula& formula, const std::vector<int>& ids) {
  std::string names;
  for (const int id : ids) names += formula.indices.at(id).name;
  return names;
}

constexpr const char* kAttention =
    "s[i,j] = sum[d](q[i,d] * k[j,d])\n"
    "m[i] = max[j if j <= i](s[i,j])\n"
    "p[i,j] = where(j <= i, exp(s[i,j] - m[i]), 0)\n"
    "o[i,d] = sum[j](p[i,j] * v[j,d]) / sum[j](p[i,j])";
constexpr const char* kAttentionTensors = "q = f16[100, 8]; k = f16[100, 8]; v = f16[100, 8] -> o = f16[100, 8]";

}  // namespace kgauge
