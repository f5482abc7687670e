// What to build and how to launch it, as plain data that any backend can read.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/archive.h"
#include "base/dtype.h"
#include "base/error.h"
#include "base/text.h"

namespace kgauge {

struct Argument {
  enum class Kind { Tensor, Scalar, Struct, Stream, Null, Local };
  Kind kind = Kind::Null;
  std::string label;  // as the user wrote it
  DType dtype = DType::F32;
  int tensor = -1;                // Tensor: its place among the case's tensors
  uint64_t bits = 0;              // Scalar: its bytes, low end first. Local: the size in bytes
  std::vector<Argument> members;  // Struct
  int slot = 0;                   // the binding index
};
KGAUGE_FIELDS(Argument, kind, label, dtype, tensor, bits, members, slot)

struct Launch {
  std::string entry;
  Shape grid;  // in blocks; empty for a host function
  Shape block;
  int64_t shared_bytes = 0;
  std::vector<Argument> arguments;
  Location entry_where, arguments_where, grid_where;
};
KGAUGE_FIELDS(Launch, entry, grid, block, shared_bytes, arguments, entry_where, arguments_where, grid_where)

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

  [[nodiscard]] bool on_host() const { return launches.at(0).grid.empty(); }
};
KGAUGE_FIELDS(Code, source, folder, prelude, defines, flags, include, link, constants, launches, where, prelude_where)

}  // namespace kgauge
