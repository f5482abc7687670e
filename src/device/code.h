// What to build and how to launch it, as plain data that any backend can read.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/archive.h"
#include "base/dtype.h"
#include "base/error.h"
#include "base/text.h"
#include "base/value.h"

namespace kgauge {

// A CUDA tensor map, for the bulk copy engine. Dimensions are slowest first.
struct TensorMap {
  Shape shape, strides, box;  // in elements
  int64_t swizzle_bytes = 0;
};
KGAUGE_FIELDS(TensorMap, shape, strides, box, swizzle_bytes)
constexpr int64_t kTensorMapBytes = 128;

struct Argument {
  enum class Kind { Tensor, Scalar, Struct, Stream, Null, Local, TensorMap };
  Kind kind = Kind::Null;
  std::string label;  // as the user wrote it
  DType dtype = DType::F32;
  int tensor = -1;                // Tensor and TensorMap: its place among the case's tensors
  uint64_t bits = 0;              // Scalar: its bytes, low end first. Local: the size in bytes
  std::vector<Argument> members;  // Struct
  int slot = 0;                   // the binding index
  int64_t offset_bytes = 0;       // into the tensor
  TensorMap map;
};
KGAUGE_FIELDS(Argument, kind, label, dtype, tensor, bits, members, slot, offset_bytes, map)

struct Launch {
  std::string entry;
  Shape grid;  // in blocks; empty for a host function
  Shape block;
  int64_t shared_bytes = 0;
  std::vector<Argument> arguments;
  Location entry_where, arguments_where, grid_where;
  Shape threads;  // the total, if that was given in place of the grid, which then covers it
  Shape cluster;
  bool cooperative = false, dependent = false;
};
KGAUGE_FIELDS(Launch, entry, grid, block, shared_bytes, arguments, entry_where, arguments_where, grid_where, threads,
              cluster, cooperative, dependent)

// What a Python function may be given beyond a launch's arguments.
struct PythonCall {
  Scope scope;         // for its other parameters, by their names
  std::string arrays;  // the library of its arrays; empty for the one that its file imports
};
KGAUGE_FIELDS(PythonCall, scope, arrays)

// One translation unit. Its launches are all kernels, or all host functions.
struct Code {
  std::string source;  // an absolute path
  std::string folder;  // what relative paths in `flags` and `link` start from
  std::string prelude;
  std::vector<std::pair<std::string, std::string>> defines;
  Strings flags, include, link;
  Strings constants;  // names of symbols that will be set
  std::vector<Launch> launches;
  Location where, prelude_where;
  bool explained = false;            // it is built with line numbers, and disassembled
  std::optional<PythonCall> python;  // no backend builds such code: a worker that is Python imports it

  [[nodiscard]] bool on_host() const { return python || launches.at(0).grid.empty(); }
};
KGAUGE_FIELDS(Code, source, folder, prelude, defines, flags, include, link, constants, launches, where, prelude_where,
              explained, python)

}  // namespace kgauge
