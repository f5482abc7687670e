#include "device/vulkan/signature.h"

#include <cstring>

namespace kgauge::vulkan {
namespace {

void add_flattened(const Argument& argument, std::vector<Argument>& all) {
  for (const Argument& member : argument.members) add_flattened(member, all);
  if (argument.kind == Argument::Kind::Struct) return;
  all.push_back(argument);
  if (argument.kind == Argument::Kind::Scalar && argument.dtype == DType::Bool) all.back().dtype = DType::U32;
}

}  // namespace

Signature signature_of(const Launch& launch, const Interface& interface, bool lenient) {
  Launch flat = launch;
  flat.arguments.clear();
  for (const Argument& argument : launch.arguments) add_flattened(argument, flat.arguments);
  Signature signature;
  std::vector<Parameter> parameters;
  uint32_t buffers = 0;
  size_t scalars = 0;
  for (const Argument& argument : flat.arguments) {
    if (argument.kind == Argument::Kind::Scalar) {
      if (scalars++ >= interface.push_constants.size()) continue;
      const auto& [parameter, offset] = interface.push_constants[scalars - 1];
      std::string& bytes = signature.push_constants;
      bytes.resize(std::max<size_t>(bytes.size(), round_up(offset + parameter.size_bytes, 4)));
      std::memcpy(&bytes.at(offset), &argument.bits, parameter.size_bytes);
      parameters.push_back(parameter);
      continue;
    }
    if (argument.kind != Argument::Kind::Tensor && argument.kind != Argument::Kind::Null)
      fail(launch.arguments_where, "a Vulkan shader cannot take '{}'; pass tensors, scalars and null", argument.label);
    const auto binding = interface.bindings.find(buffers++);
    const bool is_declared = binding != interface.bindings.end();
    if (!is_declared && !lenient && argument.kind == Argument::Kind::Tensor)
      fail(launch.arguments_where,
           "'{}' would be binding {}, which the shader does not declare; leave it out, or pass null for a gap",
           argument.label, buffers - 1);
    if (is_declared) signature.bindings[binding->first] = argument;
    parameters.push_back(is_declared ? binding->second : Parameter{});
  }
  if (signature.bindings.size() < interface.bindings.size())
    fail(launch.arguments_where,
         "the shader has bindings up to {}, and `args` gives {}; list a tensor or null for each, in order",
         interface.bindings.rbegin()->first, count_of(buffers, "buffer"));
  if (scalars != interface.push_constants.size())
    fail(launch.arguments_where, "the shader has {}, and `args` gives {}; list a scalar for each number, in order",
         count_of(std::ssize(interface.push_constants), "push constant"), scalars);
  check_arguments(flat, parameters);
  return signature;
}

}  // namespace kgauge::vulkan
