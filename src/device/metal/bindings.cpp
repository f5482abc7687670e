#include "device/metal/bindings.h"

#include <algorithm>

#include "device/arguments.h"

namespace kgauge {
namespace {

// From Apple's feature set tables, and the documentation of setBytes and setThreadgroupMemoryLength.
constexpr int kBufferSlots = 31;
constexpr int64_t kMostInlineBytes = 4096, kThreadgroupStepBytes = 16;

void check_passable(const Launch& launch, const Argument& argument) {
  if (argument.slot >= kBufferSlots)
    fail(launch.arguments_where, "'{}' is in slot {}, and Metal has {}; pass scalars together in a struct",
         argument.label, argument.slot, kBufferSlots);
  if (argument.kind == Argument::Kind::Stream || holds_tensor(argument))
    fail(launch.arguments_where, "Metal cannot pass '{}'; pass each tensor by itself, and no stream", argument.label);
  if (argument.kind == Argument::Kind::Struct && argument_size_bytes(argument) > kMostInlineBytes)
    fail(launch.arguments_where, "a struct may have {} bytes on Metal; pass this one as a tensor", kMostInlineBytes);
}

void check_buffer(const Launch& launch, const Argument& argument, const MTL::BufferBinding& binding) {
  const std::optional<DType> type = plain_type(binding.bufferDataType());
  const auto size_bytes = static_cast<int64_t>(binding.bufferDataSize());
  const auto refuse = [&](const std::string& fix) {
    fail(launch.arguments_where, "slot {} is given '{}', but there {} takes '{}', {}; {}", argument.slot,
         argument.label, launch.entry, text_of(binding.name()),
         type ? "of " + dtype_name(*type) : fmt::format("of {} bytes", size_bytes), fix);
  };
  if (argument.kind == Argument::Kind::Null) return;
  if (argument.kind == Argument::Kind::Tensor) {
    if (type && pointee_conflicts(argument.dtype, *type))
      refuse("pass a tensor of that type, or change the parameter's");
    return;
  }
  if (binding.access() != MTL::BindingAccessReadOnly) refuse("the kernel writes to it, so pass a tensor");
  // Metal pads a struct to the alignment of its vectors, which the bytes that are sent make up for.
  const int64_t given_bytes = argument_size_bytes(argument);
  // Of an array, reflection tells only the first element.
  const bool is_array =
      argument.kind == Argument::Kind::Struct && size_bytes > 0 && given_bytes % size_bytes == 0 &&
      std::all_of(argument.members.begin(), argument.members.end(), [&](const Argument& member) {
        return type ? member.kind == Argument::Kind::Scalar && same_but_for_sign(member.dtype, *type)
                    : member.kind == Argument::Kind::Struct && argument_size_bytes(member) == size_bytes;
      });
  const bool fits =
      argument.kind == Argument::Kind::Scalar && type
          ? same_but_for_sign(argument.dtype, *type)
          : is_array || given_bytes == size_bytes || round_up(given_bytes, kInlinePaddingBytes) == size_bytes;
  if (!fits) refuse("pass a value of that type and size");
}

void check_geometry(const Launch& launch, MTL::Device& device, MTL::ComputePipelineState& pipeline) {
  const auto most_threads = static_cast<int64_t>(pipeline.maxTotalThreadsPerThreadgroup());
  if (element_count(launch.block) > most_threads) {
    fail_as(Cause::DoesNotFit, launch.grid_where,
            "a block of {} threads is more than the {} that {} allows; use a smaller block",
            element_count(launch.block), most_threads, launch.entry);
  }
  for (size_t d = 0; d < launch.grid.size(); ++d) {
    // A thread's position is a uint.
    if (launch.grid[d] * (d < launch.block.size() ? launch.block[d] : 1) > int64_t{0xFFFFFFFF})
      fail_as(Cause::DoesNotFit, launch.grid_where,
              "the grid has 2^32 threads or more in dimension {}; give each thread more work", d);
  }
  auto used_bytes = static_cast<int64_t>(pipeline.staticThreadgroupMemoryLength());
  for (const auto& [index, length] : threadgroup_lengths(launch)) used_bytes += length;
  if (used_bytes > static_cast<int64_t>(device.maxThreadgroupMemoryLength())) {
    fail_as(Cause::DoesNotFit, launch.grid_where,
            "{} needs {} bytes of threadgroup memory, and the GPU has {}; use less", launch.entry, used_bytes,
            device.maxThreadgroupMemoryLength());
  }
}

}  // namespace

std::optional<DType> plain_type(MTL::DataType type) {
  switch (type) {
    case MTL::DataTypeFloat: return DType::F32;
    case MTL::DataTypeHalf: return DType::F16;
    case MTL::DataTypeBFloat: return DType::BF16;
    case MTL::DataTypeChar:
    case MTL::DataTypeUChar: return DType::I8;
    case MTL::DataTypeShort:
    case MTL::DataTypeUShort: return DType::I16;
    case MTL::DataTypeInt:
    case MTL::DataTypeUInt: return DType::I32;
    case MTL::DataTypeLong:
    case MTL::DataTypeULong: return DType::I64;
    case MTL::DataTypeBool: return DType::Bool;
    default: return std::nullopt;
  }
}

bool same_but_for_sign(DType a, DType b) {
  return a == b || (kg::is_integer(a) && kg::is_integer(b) && block_bytes(a) == block_bytes(b));
}

std::vector<std::pair<int, int64_t>> threadgroup_lengths(const Launch& launch) {
  std::vector<std::pair<int, int64_t>> lengths;
  for (const Argument& argument : launch.arguments) {
    if (argument.kind == Argument::Kind::Local)
      lengths.emplace_back(argument.slot, round_up(static_cast<int64_t>(argument.bits), kThreadgroupStepBytes));
  }
  if (launch.shared_bytes == 0) return lengths;
  if (!lengths.empty())
    fail(launch.grid_where, "on Metal `shared` is [[threadgroup(0)]]; give that or local(..), not both");
  return {{0, round_up(launch.shared_bytes, kThreadgroupStepBytes)}};
}

void check_bindings(const Launch& launch, MTL::Device& device, MTL::ComputePipelineState& pipeline,
                    const MTL::ComputePipelineReflection& reflection) {
  for (const Argument& argument : launch.arguments) check_passable(launch, argument);
  check_geometry(launch, device, pipeline);
  const std::vector<std::pair<int, int64_t>> lengths = threadgroup_lengths(launch);
  const NS::Array* bindings = reflection.bindings();
  for (NS::UInteger i = 0; i < bindings->count(); ++i) {
    const auto* binding = bindings->object<MTL::Binding>(i);
    // Constants or the optimiser may have removed all use of it.
    if (!binding->isUsed()) continue;
    const auto index = static_cast<int>(binding->index());
    const std::string name = text_of(binding->name());
    if (binding->type() == MTL::BindingTypeThreadgroupMemory) {
      if (std::none_of(lengths.begin(), lengths.end(), [&](const auto& length) { return length.first == index; }))
        fail(launch.arguments_where, "{} takes '{}' as [[threadgroup({})]]; add local(BYTES) to `args`", launch.entry,
             name, index);
      continue;
    }
    if (binding->type() != MTL::BindingTypeBuffer)
      fail(launch.entry_where, "{} takes '{}', which is not a buffer; a spec cannot pass textures or samplers",
           launch.entry, name);
    const auto given = std::find_if(launch.arguments.begin(), launch.arguments.end(), [&](const Argument& argument) {
      return argument.slot == index && argument.kind != Argument::Kind::Local;
    });
    if (given == launch.arguments.end())
      fail(launch.arguments_where, "{} takes '{}' as [[buffer({})]], and `args` has nothing in that slot; add it",
           launch.entry, name, index);
    check_buffer(launch, *given, *static_cast<const MTL::BufferBinding*>(binding));
  }
}

}  // namespace kgauge
