// The results of problem sets in their own forms: KernelBench's eval_results.json and fast_p, and the trace of
// FlashInfer Trace and SOL-ExecBench.
#pragma once

#include "report/report.h"

namespace kgauge {

// `facts` are the worker's: the `format`, and under each solution's id the JSON that names it in that format.
bool is_problem_set(const Scope& facts);
std::string problem_set_json(const Report& report, const Scope& facts);
// The share of the solutions that are right, and that are over once and twice as fast. Empty if there is none.
std::string fast_p_text(const Report& report, const Scope& facts);

}  // namespace kgauge
