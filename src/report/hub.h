// The results of Benchmark classes, in the JSON that Hugging Face's `kernels benchmark` writes.
#pragma once

#include "report/report.h"

namespace kgauge {

// `facts` are what the scripts' worker said of the machine, the kernel and the scripts.
std::string hub_json(const Report& report, const Scope& facts);

}  // namespace kgauge
