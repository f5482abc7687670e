#include "report/explanation_text.h"

#include <algorithm>

#include "report/columns.h"

namespace kgauge {
namespace {

std::string brief_name(const std::string& name) {
  constexpr size_t kLongestName = 60;
  return name.size() > kLongestName ? name.substr(0, std::min(name.find('<'), kLongestName)) : name;
}

std::string source_line(const Profile& profile, const Location& where) {
  for (const SourceText& source : profile.sources) {
    const int at = where.line - source.first_line;
    if (source.file == where.file && at >= 0 && at < std::ssize(source.lines))
      return std::string(trim(source.lines[at]));
  }
  return "";
}

std::string traffic_text(const Result& result) {
  double dram = 0;
  double l2 = 0;
  double l1 = 0;
  const Counters* longest = nullptr;
  for (const KernelProfile& kernel : result.profile->kernels) {
    if (!kernel.counters) continue;
    const Counters& c = *kernel.counters;
    dram += c.dram_read_bytes + c.dram_write_bytes;
    l2 += c.l2_read_bytes + c.l2_write_bytes;
    l1 += (c.load_sectors + c.store_sectors + c.local_sectors) * kSectorBytes + c.shared_wavefronts * kWavefrontBytes;
    if (longest == nullptr || c.time_us > longest->time_us) longest = &c;
  }
  if (longest == nullptr) return "";
  const auto amount = [&](double bytes) {
    return result.bytes > 0 ? ratio_text(bytes / result.bytes) : human_bytes(bytes);
  };
  const auto [unit, busy] = longest->utilisation.busiest();
  return fmt::format("traffic{}: DRAM {}, L2 {}, L1 and shared {}; busiest: {}, at {:.0f}%",
                     result.bytes > 0 ? ", over the " + human_bytes(result.bytes) + " that it must move" : "",
                     amount(dram), amount(l2), amount(l1), unit, 100 * busy);
}

ExplanationText::Item item_of(const Finding& finding, const Result& result) {
  const Location& where = finding.where;
  std::string heading = name_of(finding.cause);
  if (result.resources.size() > 1 && !finding.kernel.empty()) heading += " in " + brief_name(finding.kernel);
  if (!where.file.empty()) heading += fmt::format(" at {}:{}", where.file, where.line);
  if (finding.speedup_at_most && finding.cause != Bottleneck::AtRoof)
    heading += fmt::format("; mending it gives at most {}", ratio_text(*finding.speedup_at_most));
  return {heading, result.profile ? source_line(*result.profile, where) : "", finding.text};
}

}  // namespace

std::string resources_text(const Resources& r) {
  Strings parts;
  const auto bytes = [](int64_t count) { return human_bytes(static_cast<double>(count)); };
  if (r.blocks && r.block_threads)
    parts.push_back(fmt::format("{} of {}", count_of(*r.blocks, "block"), count_of(*r.block_threads, "thread")));
  if (r.registers) parts.push_back(count_of(*r.registers, "register"));
  if (r.spill_bytes > 0) parts.push_back(bytes(*r.spill_bytes) + " spilt");
  if (r.local_bytes > r.spill_bytes.value_or(0)) parts.push_back(bytes(*r.local_bytes) + " local");
  if (r.shared_bytes > 0) parts.push_back(bytes(*r.shared_bytes) + " shared");
  if (r.occupancy)
    parts.push_back(fmt::format("occupancy {:.0f}%{}", 100 * *r.occupancy,
                                r.occupancy_limit == "warps" ? "" : " (by " + r.occupancy_limit + ")"));
  if (r.waves) parts.push_back(fmt::format("{:.{}f} waves", *r.waves, *r.waves < 10 ? 2 : 0));
  if (r.cores_busy) parts.push_back(fmt::format("{:.1f} cores busy", *r.cores_busy));
  return join(parts, ", ");
}

std::vector<ExplanationText> explanations(const Report& report) {
  constexpr size_t kMostKernels = 6;
  std::vector<ExplanationText> all;
  Strings said;
  for (const Result& result : report.results) {
    const Timing* timing = shown_timing(result);
    if (!result.findings || timing == nullptr) continue;
    ExplanationText& one = all.emplace_back(
        ExplanationText{fmt::format("{} on {}: {} µs", result.id, result.device, four_digits(timing->median_us))});
    for (size_t i = 0; i < std::min(result.resources.size(), kMostKernels); ++i) {
      const Resources& kernel = result.resources[i];
      one.figures.push_back(fmt::format("{}{}: {}", brief_name(kernel.name),
                                        kernel.count > 1 ? fmt::format(" × {}", kernel.count) : "",
                                        resources_text(kernel)));
    }
    if (const std::string traffic = result.profile ? traffic_text(result) : ""; !traffic.empty())
      one.figures.push_back(traffic);
    for (const Finding& finding : *result.findings) one.findings.push_back(item_of(finding, result));
    if (one.findings.empty()) one.remarks.emplace_back("no single cause stands out");
    for (const std::string& gap : result.profile ? result.profile->gaps : Strings{}) {
      if (!contains(said, gap)) one.remarks.push_back(said.emplace_back(gap));
    }
  }
  return all;
}

}  // namespace kgauge
