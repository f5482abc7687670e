// Turns a launch's arguments into bytes, and checks them against a kernel's parameters.
#pragma once

#include <optional>

#include "device/code.h"
#include "device/memory.h"

namespace kgauge {

struct Parameter {
  enum class Kind { Unknown, Pointer, Integer, Float, Struct, Local };
  Kind kind = Kind::Unknown;
  int64_t size_bytes = 0;        // 0 if unknown
  std::optional<DType> pointee;  // when a Pointer points at one of our dtypes
};

bool pointee_conflicts(DType tensor, DType pointee);
// Among a struct's fields.
bool holds_tensor(const Argument& argument);

// Fails at the launch's `args` line unless the arguments fit.
void check_arguments(const Launch& launch, const std::vector<Parameter>& parameters);

// A tensor, from where the argument points to its end.
Span span_of(const Argument& argument, const std::vector<Span>& tensors);

// A struct is laid out as C does.
int64_t argument_size_bytes(const Argument& argument);
std::string argument_bytes(const Argument& argument, const std::vector<Span>& tensors, uintptr_t stream);

// The values of a launch's arguments, as the array of pointers that cuLaunchKernel and generated callers take.
class PackedArguments {
 public:
  PackedArguments(const Launch& launch, const std::vector<Span>& tensors, uintptr_t stream);
  PackedArguments(const PackedArguments&) = delete;
  PackedArguments& operator=(const PackedArguments&) = delete;

  void** pointers() { return pointers_.data(); }

 private:
  std::vector<std::vector<uint64_t>> values_;  // whole words, for their alignment
  std::vector<void*> pointers_;
};

}  // namespace kgauge
