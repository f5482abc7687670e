// Fuzzes all that is derived from a formula short of running it: its costs, plan, tiles, code and sparse fill.
#include <cmath>

#include "formula/cost.h"
#include "formula/emit.h"
#include "formula/sparse.h"
#include "formula/ties.h"
#include "formula/traits.h"
#include "fuzz/text_fuzz.h"

namespace kgauge {
namespace {

// The outputs are those whose names the text holds, since each must be defined.
std::vector<FormulaTensor> tensors_for(const std::string& text) {
  using Role = FormulaTensor::Role;
  std::vector<FormulaTensor> tensors{{"a", Role::Input, DType::F16, {8, 32}},  {"b", Role::Input, DType::F32, {32, 8}},
                                     {"q", Role::Input, DType::Q4_0, {8, 32}}, {"u", Role::Input, DType::I8, {8, 32}},
                                     {"x", Role::Input, DType::F64, {32}},     {"ids", Role::Input, DType::I32, {8}},
                                     {"s", Role::Input, DType::F32, {}},       {"W", Role::Input, DType::F32, {32}}};
  tensors.push_back({"h", Role::Input, DType::U64, {8}});
  tensors.push_back({.name = "z", .dtype = DType::F32, .shape = {32, 2}, .complex = true});
  for (const FormulaTensor& output :
       {FormulaTensor{.name = "Z", .role = Role::Output, .dtype = DType::F32, .shape = {32, 2}, .complex = true},
        {"C", Role::Output, DType::F32, {8, 8}},
        {"Y", Role::Output, DType::BF16, {8, 32}},
        {"W", Role::Output, DType::F32, {32}},
        {"I", Role::Output, DType::I32, {8}},
        {"B", Role::Output, DType::Bool, {}}}) {
    if (has_text(text, output.name)) tensors.push_back(output);
  }
  return tensors;
}

void derive_all(const std::string& text) {
  const Scope scope{{"n", int64_t{32}}, {"eps", 0.5}, {"T", DType::F16}, {"on", true}};
  const Formula formula = resolve_formula(text, {"input", 1}, tensors_for(text), scope);
  const Cost cost = cost_of(formula);
  insist(std::isfinite(cost.flops) && cost.flops >= 0 && cost.bytes >= 0, "costs are amounts");
  insist(traits_of(formula).degree >= 1, "a degree can divide");
  const Plan plan = plan_stages(formula);
  for (const Stage& stage : plan.stages) {
    if (stage.value.over.empty()) continue;
    for (const SparseMask& mask : masks_for(plan.formula, stage.value, [](int, double) { return true; })) {
      const FormulaTensor& tensor = plan.formula.tensors.at(mask.tensor);
      insist(tensor.role == FormulaTensor::Role::Input && mask.dims >> tensor.shape.size() == 0,
             "a mask fits an input");
    }
  }
  for (const Statement& statement : formula.statements) {
    const std::optional<TieProbe> probe =
        breaks_ties(statement.value) ? probe_of_ties(formula, statement.target, 0) : std::nullopt;
    insist(!probe || !emit_source(plan_stages(probe->formula)).empty(), "a probe of ties has code");
  }
  insist(!emit_source(plan).empty(), "there is code");
  const Tile first = first_tile(plan, 16);
  Binding binding{.addresses = std::vector<uintptr_t>(plan.formula.tensors.size()), .tile = first};
  next_tile(plan, first, binding.tile);
  for (size_t stage = 0; stage < plan.stages.size(); ++stage) {
    insist(emit_stage(plan, stage, binding).text == emit_stage(plan, stage, {binding.addresses}).text,
           "one compile serves every tile");
  }
}

}  // namespace
}  // namespace kgauge

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string text(data, data + size);
  kgauge::allow_located_error(text, "input", [&] { kgauge::derive_all(text); });
  return 0;
}
