#include "case/result.h"

namespace kgauge {

std::string status_name(Status status) {
  constexpr std::array kNames{"ok", "unverified", "wrong", "crashed", "error", "skipped"};
  return kNames.at(static_cast<size_t>(status));
}

std::string reference_digest(const Result& result) {
  uint64_t sum = 0;
  for (const OutputFacts& output : result.outputs) sum += output.reference_digest;
  return result.outputs.empty() ? "" : fmt::format("{:016x}", sum);
}

Result result_for(const Case& c, Status status, const std::string& reason) {
  Result result{static_cast<const CaseName&>(c), status, reason};
  result.notes = c.notes;
  result.flops = c.flops;
  result.bytes = c.bytes;
  result.precision = c.precision;
  result.tolerance = c.tolerance;
  result.offload = c.offload;
  result.fill = describe_fills(c, 0);
  return result;
}

}  // namespace kgauge
