// Targets that hold their own kernels, and are therefore their own workers: benchmark programs and Python scripts.
#pragma once

#include <optional>

#include "base/files.h"
#include "base/text.h"

// A program that links the library holds these two joined, and then the handshake of its kgauge.
#define KGAUGE_MARK_START "this is a benchmark program"
#define KGAUGE_MARK_END " of kgauge "

namespace kgauge {

// What `kernels.benchmark.Benchmark` classes are given as their kernel, or the solutions of problems.
struct HubKernel {
  std::string name;  // a repository, a folder, a file or a module
  std::string branch, version;
};

// The handshake of the kgauge that the file was linked with. Nothing if it is not such a program.
std::optional<std::string> program_version(const Path& file);
// A .py file or a definition.json; or a folder that holds no spec, and has benchmark*.py in it or in its `benchmarks`,
// or the problems of KernelBench, FlashInfer Trace or SOL-ExecBench.
bool is_script(const std::string& target);

// What starts the worker, before the arguments that every worker gets.
Strings program_command(const std::string& target);
// With no targets, the kernel's own scripts run. An empty `device` leaves the choice to PyTorch.
Strings script_command(const Strings& targets, const HubKernel& kernel, const std::string& device);
// For specs that have code in Python.
Strings python_command(const std::string& device);
// A module of the package, as a program.
Strings python_module_command(const std::string& module);
// For a worker that did not live to say what is wrong.
std::string python_worker_advice();
// The flags that name the kernel, for kgauge and for the scripts' worker alike.
Strings hub_flags(const HubKernel& kernel);

}  // namespace kgauge
