// Reads what spirv-cross says of a shader.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "device/vulkan/shader.h"

namespace kgauge::vulkan {
namespace {

using Reflected = nlohmann::json;

struct Numbers {
  Parameter each;
  int count = 0;  // 0 for what is neither a number nor a vector
};

// Of "float", "f16vec4", "uint8_t" and the like.
Numbers numbers_of(const std::string& type) {
  static const std::map<std::string, std::pair<const char*, DType>> by_prefix{
      {"", {"float", DType::F32}},       {"d", {"double", DType::F64}},    {"f16", {"float16_t", DType::F16}},
      {"i", {"int", DType::I32}},        {"u", {"uint", DType::U32}},      {"b", {"bool", DType::U32}},
      {"i8", {"int8_t", DType::I8}},     {"u8", {"uint8_t", DType::U8}},   {"i16", {"int16_t", DType::I16}},
      {"u16", {"uint16_t", DType::I16}}, {"i64", {"int64_t", DType::I64}}, {"u64", {"uint64_t", DType::I64}}};
  for (const auto& [prefix, scalar] : by_prefix) {
    const auto& [name, dtype] = scalar;
    if (type != name && !type.starts_with(prefix + "vec")) continue;
    return {{kg::is_float(dtype) ? Parameter::Kind::Float : Parameter::Kind::Integer, block_bytes(dtype), dtype},
            type == name ? 1 : type.back() - '0'};
  }
  return {};
}

const Reflected& members_of(const Reflected& all, const Reflected& owner) {
  return all.at("types").at(owner.at("type").get<std::string>()).at("members");
}

void add_push_constants(const Reflected& all, const Reflected& block, int64_t start, const Launch& launch,
                        std::vector<PushConstant>& found) {
  for (const Reflected& member : members_of(all, block)) {
    const Numbers numbers = numbers_of(member.at("type"));
    const Shape sizes = member.value("array", Shape{1});
    const bool is_struct = all.at("types").contains(member.at("type").get<std::string>());
    if ((numbers.count == 0 && !is_struct) || sizes.size() != 1 ||
        !member.value("array_size_is_literal", std::vector{true})[0])
      fail(launch.arguments_where,
           "kgauge cannot pass the push constant '{}'; declare it as numbers, vectors or arrays of a fixed size",
           member.value("name", ""));
    for (int64_t i = 0; i < sizes[0]; ++i) {
      const int64_t offset = start + member.value("offset", 0) + i * member.value("array_stride", 0);
      if (is_struct) add_push_constants(all, member, offset, launch, found);
      for (int lane = 0; lane < numbers.count; ++lane)
        found.push_back({numbers.each, offset + lane * numbers.each.size_bytes});
    }
  }
}

void add_bindings(const Reflected& all, const Launch& launch, Interface& found) {
  for (const char* kind : {"ubos", "images", "textures", "separate_images", "separate_samplers"}) {
    if (all.contains(kind))
      fail(launch.entry_where,
           "'{}' is no storage buffer, and kgauge binds only those; declare it as a `buffer`, or as push constants",
           all[kind].at(0).value("name", ""));
  }
  for (const Reflected& buffer : all.value("ssbos", Reflected::array())) {
    if (buffer.value("set", 0) != 0 || buffer.contains("array"))
      fail(launch.entry_where,
           "'{}' is an array of buffers, or is not in set 0; give each buffer a binding in that set",
           buffer.value("name", ""));
    const Reflected& members = members_of(all, buffer);
    const auto pointee = members.size() == 1 ? numbers_of(members[0].at("type")).each.pointee : std::nullopt;
    // A binding that is declared in several types may be read as any of them.
    const auto [binding, is_first] =
        found.bindings.try_emplace(buffer.value("binding", 0U), Parameter{Parameter::Kind::Pointer, 0, pointee});
    if (!is_first && binding->second.pointee != pointee) binding->second.pointee.reset();
  }
}

}  // namespace

Interface Shader::interface_for(const Launch& launch) const {
  if (reflection.empty())
    fail_as(Cause::Build, launch.entry_where,
            "spirv-cross cannot read this shader: {}; correct it, or install a newer spirv-cross", complaint);
  const Reflected all = Reflected::parse(reflection);
  Interface found{is_given ? launch.entry : "main"};
  Strings names;
  for (const Reflected& entry : all.value("entryPoints", Reflected::array())) {
    if (entry.at("mode") != "comp" || names.emplace_back(entry.at("name")) != found.entry) continue;
    for (size_t d = 0; d < found.work_group.size(); ++d)
      found.work_group.at(d) = {entry.at("workgroup_size").at(d), entry.at("workgroup_size_is_spec_constant_id").at(d)};
  }
  if (!contains(names, found.entry))
    fail(launch.entry_where, "the shader has no compute entry named '{}'; {}", launch.entry,
         suggest(launch.entry, names));
  add_bindings(all, launch, found);
  for (const Reflected& block : all.value("push_constants", Reflected::array()))
    add_push_constants(all, block, 0, launch, found.push_constants);
  for (const Reflected& constant : all.value("specialization_constants", Reflected::array())) {
    const Reflected value = constant.value("default_value", Reflected());
    found.constants.push_back({constant.value("name", ""), constant.at("id"), numbers_of(constant.at("type")).each,
                               value.is_number_integer() ? value.get<int64_t>() : 0});
  }
  return found;
}

}  // namespace kgauge::vulkan
