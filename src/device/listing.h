// Machine code as a disassembler lists it, in terms that every backend shares.
#pragma once

#include <array>

#include "base/archive.h"

namespace kgauge {

enum class InstructionKind {
  Other,
  Branch,
  Arithmetic,  // on floats of 32 bits or fewer
  F64,
  Mma,  // on the tensor cores
  GlobalLoad,
  GlobalStore,
  AsyncCopy,
  SharedLoad,
  SharedStore,
  Local,
  Atomic,
  Shuffle,
  Barrier,
  // On a processor, an instruction goes by the innermost loop that holds it.
  ScalarLoop,
  VectorLoop,
};
constexpr auto names_of(InstructionKind /*any*/) {
  return std::array{"other",        "branch",     "arithmetic",  "f64",          "mma",   "global-load",
                    "global-store", "async-copy", "shared-load", "shared-store", "local", "atomic",
                    "shuffle",      "barrier",    "scalar-loop", "vector-loop"};
}

struct Instruction {
  uint64_t offset = 0;
  InstructionKind kind = InstructionKind::Other;
  int bytes = 0;  // that one thread loads or stores
  Location where;
  int depth = 0;  // of loops
  // The instructions whose results it may wait for, by their places: one from memory, and one from within the unit.
  int far_source = -1, near_source = -1;
};
KGAUGE_FIELDS(Instruction, offset, kind, bytes, where, depth, far_source, near_source)

struct CompiledFunction {
  std::string name;
  std::vector<Instruction> instructions;  // by their offsets
};
KGAUGE_FIELDS(CompiledFunction, name, instructions)

// A compiler's reason for leaving a loop as it was.
struct Remark {
  Location where;
  std::string text;
  bool operator==(const Remark&) const = default;
};
KGAUGE_FIELDS(Remark, where, text)

struct Listing {
  std::vector<CompiledFunction> functions;
  std::vector<Remark> remarks;
  std::string absence;  // why there are no functions, and what to do
};
KGAUGE_FIELDS(Listing, functions, remarks, absence)

// The user's file for a path in debug information. Empty for the system's and the build's own.
using UsersFile = std::function<std::string(const std::string& path)>;

// From a branch back to its target, by offsets.
struct Loop {
  uint64_t first = 0, last = 0;
  [[nodiscard]] bool holds(const Instruction& each) const { return each.offset >= first && each.offset <= last; }
};
// Two branches back to one target close one loop.
void add_loop(std::vector<Loop>& loops, uint64_t branch, uint64_t target);
void set_depths(CompiledFunction& function, const std::vector<Loop>& loops);

}  // namespace kgauge
