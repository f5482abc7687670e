// A device's ceilings, and the bound that they set, as text.
#pragma once

#include <optional>

#include "model/roofline.h"

namespace kgauge {

struct CeilingsReport {
  Ceilings ceilings;
  std::optional<Roofline> bound;  // for --bytes and --flops
};

std::string ceilings_text(const std::vector<CeilingsReport>& reports);
// One line a part.
std::string nominal_list_text(const std::vector<Ceilings>& parts);
// "DRAM 3200 GB/s", "tensor bf16 989.0 TFLOP/s".
std::string roof_text(const Roofline& roofline);

}  // namespace kgauge
