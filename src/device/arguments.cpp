#include "device/arguments.h"

#include <algorithm>
#include <cstring>

namespace kgauge {
namespace {

int64_t argument_alignment(const Argument& argument) {
  if (argument.kind != Argument::Kind::Struct) return argument_size_bytes(argument);
  int64_t alignment = 1;
  for (const Argument& field : argument.members) alignment = std::max(alignment, argument_alignment(field));
  return alignment;
}

bool argument_fits(const Argument& argument, const Parameter& parameter) {
  using Kind = Parameter::Kind;
  if (argument.kind == Argument::Kind::Local || parameter.kind == Kind::Local) {
    return argument.kind == Argument::Kind::Local && (parameter.kind == Kind::Local || parameter.kind == Kind::Unknown);
  }
  if (parameter.size_bytes != 0 && parameter.size_bytes != argument_size_bytes(argument)) return false;
  if (parameter.kind == Kind::Unknown || parameter.kind == Kind::Struct) return true;
  switch (argument.kind) {
    case Argument::Kind::Scalar: return parameter.kind == (kg::is_float(argument.dtype) ? Kind::Float : Kind::Integer);
    case Argument::Kind::Struct: return false;
    case Argument::Kind::Tensor:
      return parameter.kind == Kind::Pointer &&
             !(parameter.pointee && pointee_conflicts(argument.dtype, *parameter.pointee));
    default: return parameter.kind == Kind::Pointer;
  }
}

// What the parameter is, and what to pass for it.
std::string describe_parameter(const Parameter& parameter) {
  const int64_t bits = parameter.size_bytes * 8;
  switch (parameter.kind) {
    case Parameter::Kind::Pointer:
      if (!parameter.pointee) return "a pointer; pass a tensor or null";
      return fmt::format("a pointer to {0}; pass a tensor of {0}, or change the parameter's type",
                         dtype_name(*parameter.pointee));
    case Parameter::Kind::Integer:
      return fmt::format("an integer of {} bits; pass {}(..)", bits,
                         bits == 8 ? "bool(..) or i8" : fmt::format("i{}", bits));
    case Parameter::Kind::Float: return fmt::format("a float of {0} bits; pass f{0}(..)", bits);
    case Parameter::Kind::Local: return "local memory; pass local(BYTES)";
    default:
      return fmt::format(
          "a value of {} bytes; pass a scalar or {{ struct = [..] }} of that size{}", parameter.size_bytes,
          parameter.size_bytes == kTensorMapBytes ? ", or for a CUtensorMap { tma = .., box = [..] }" : "");
  }
}

std::string describe_argument(const Argument& argument) {
  if (argument.kind == Argument::Kind::Tensor)
    return fmt::format("'{}', a tensor of {}", argument.label, dtype_name(argument.dtype));
  if (argument.kind == Argument::Kind::Struct)
    return fmt::format("a struct of {} bytes", argument_size_bytes(argument));
  return fmt::format("'{}'", argument.label);
}

}  // namespace

// Packed data is rightly read through wider integers and vectors, so only plain confusions are refused.
bool pointee_conflicts(DType tensor, DType pointee) {
  if (tensor == pointee || kg::is_block(tensor) || (kg::is_complex(tensor) && pointee == part_type(tensor)))
    return false;
  if (kg::is_float(pointee)) return true;
  return kg::is_integer(tensor) && block_bytes(tensor) >= 4 && block_bytes(pointee) >= 4 &&
         block_bytes(tensor) != block_bytes(pointee);
}

bool holds_tensor(const Argument& argument) {
  return std::any_of(argument.members.begin(), argument.members.end(),
                     [](const Argument& field) { return field.kind == Argument::Kind::Tensor || holds_tensor(field); });
}

void check_arguments(const Launch& launch, const std::vector<Parameter>& parameters) {
  if (launch.arguments.size() != parameters.size()) {
    fail(launch.arguments_where, "{} takes {}, and `args` gives {}; list one for each parameter, in order",
         launch.entry, count_of(static_cast<int64_t>(parameters.size()), "argument"), launch.arguments.size());
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (argument_fits(launch.arguments[i], parameters[i])) continue;
    fail(launch.arguments_where, "argument {} is {}, but there {} takes {}", i + 1,
         describe_argument(launch.arguments[i]), launch.entry, describe_parameter(parameters[i]));
  }
}

Span span_of(const Argument& argument, const std::vector<Span>& tensors) {
  const Span& whole = tensors.at(argument.tensor);
  return whole.part(argument.offset_bytes, whole.size_bytes - argument.offset_bytes);
}

int64_t argument_size_bytes(const Argument& argument) {
  if (argument.kind == Argument::Kind::TensorMap) return kTensorMapBytes;
  if (argument.kind == Argument::Kind::Scalar) return block_bytes(argument.dtype);
  if (argument.kind != Argument::Kind::Struct) return sizeof(void*);
  int64_t size = 0;
  for (const Argument& field : argument.members)
    size = round_up(size, argument_alignment(field)) + argument_size_bytes(field);
  return round_up(size, argument_alignment(argument));
}

std::string argument_bytes(const Argument& argument, const std::vector<Span>& tensors, uintptr_t stream) {
  std::string bytes;
  uint64_t word = argument.bits;
  if (argument.kind == Argument::Kind::Tensor) word = span_of(argument, tensors).address();
  if (argument.kind == Argument::Kind::Stream) word = stream;
  if (argument.kind != Argument::Kind::Struct) bytes.assign(reinterpret_cast<const char*>(&word), sizeof(word));
  for (const Argument& field : argument.members) {
    bytes.resize(round_up(static_cast<int64_t>(bytes.size()), argument_alignment(field)));
    bytes += argument_bytes(field, tensors, stream);
  }
  bytes.resize(argument_size_bytes(argument));
  return bytes;
}

PackedArguments::PackedArguments(const Launch& launch, const std::vector<Span>& tensors, uintptr_t stream) {
  for (const Argument& argument : launch.arguments) {
    const std::string bytes = argument_bytes(argument, tensors, stream);
    std::vector<uint64_t>& words = values_.emplace_back(bytes.size() / sizeof(uint64_t) + 1);
    std::memcpy(words.data(), bytes.data(), bytes.size());
    pointers_.push_back(words.data());
  }
}

}  // namespace kgauge
