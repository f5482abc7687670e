// A spec that has been read, and checked as far as it can be without the values of its axes.
#pragma once

#include "device/backend.h"
#include "spec/sweep.h"

namespace kgauge {

struct KernelSpec {
  Item item;
  std::string name;
  const Backend* backend = nullptr;
  std::vector<Item> steps;  // each with the keys that it inherits; a kernel without steps is its own one
  Sweep variants;           // params and defines
  Strings defines;
  bool floats = false;  // it is Python and names no backend, so `place_python_kernels` has yet to choose
};

struct Spec {
  std::string name;
  Path folder;
  std::string target;  // what names it on the command line
  Item root;           // with its op's keys merged in
  Sweep axes;
  Sweep axes_without_gpu;  // the same, after [no_gpu]
  bool offload = false;
  bool hosted = false;  // its kernels and its reference function live in a program, and have no source
  std::vector<KernelSpec> kernels;
};

Spec parse_spec(std::string_view text, const Path& path);
// From what a benchmark program or a script says of one of its benchmarks. Each kernel has a `name` and a `backend`.
Spec hosted_spec(Item root, const std::string& target);

// The specs in a folder and below it, in order.
std::vector<Path> specs_under(const Path& folder);
// A target is a spec, a folder of specs, or the name of a built-in suite.
std::vector<Spec> load_target(const std::string& target);

// Gives the axes or params that `option` names its values. Returns false if the spec has none of them.
bool override_axis(Spec& spec, const Item& option);
// Makes params of the kernels' own `let` values that `option` names. Returns false if no kernel has them all.
bool override_derived(Spec& spec, const Item& option);

}  // namespace kgauge
