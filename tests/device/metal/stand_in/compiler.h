// Turns Metal source into C++ for the system's compiler, so that a kernel's arithmetic really runs.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "device/metal/stand_in/shim/abi.h"

namespace stand_in {

struct FunctionConstant {
  std::string name, type;
  unsigned long index;
  bool required;
};

struct Program {
  const shim::Library* library = nullptr;  // null if it does not build
  std::string log;
  std::vector<FunctionConstant> constants;
  bool has_barriers = false;
};

// `values` are the bytes of function constants, by index.
Program compile_metal(const std::string& source, const std::map<unsigned long, std::string>& values);

struct Dispatch {
  const Program& program;
  const shim::Kernel& kernel;
  std::vector<void*> memory;          // for each parameter that is not a position
  std::array<unsigned, 3> all, size;  // threads in the grid, and in a whole threadgroup
};
void run_threads(const Dispatch& dispatch);

// The attributes that give a thread its place, in the order of their roles.
constexpr std::array kPositions{"thread_position_in_grid",        "threads_per_grid",
                                "thread_position_in_threadgroup", "threads_per_threadgroup",
                                "threadgroup_position_in_grid",   "threadgroups_per_grid",
                                "thread_index_in_threadgroup",    "simdgroup_index_in_threadgroup"};

}  // namespace stand_in
