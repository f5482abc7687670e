#include "report/ceilings.h"

#include <fmt/format.h>

#include "report/columns.h"

namespace kgauge {
namespace {

std::string unit_label(const std::string& unit) { return replace_all(unit, "_", " "); }

std::pair<std::string, std::string> flops_text(const std::string& unit, double gflops) {
  const std::string kind = unit.ends_with("int8") ? "OP/s" : "FLOP/s";
  return gflops >= 1000 ? std::pair(four_digits(gflops / 1000), "T" + kind)
                        : std::pair(four_digits(gflops), "G" + kind);
}

std::string one_device_text(const CeilingsReport& report) {
  const Ceilings& ceilings = report.ceilings;
  std::string out =
      wrapped(printable_line(fmt::format("{} ({}), {}", ceilings.device, ceilings.name,
                                         ceilings.nominal ? "nominal: " + ceilings.source : ceilings.source)),
              0);
  const auto line = [&](const std::string& roof, const std::string& figure, const std::string& unit,
                        const std::string& remark) {
    out += std::string(trim(fmt::format("{:<16}{:>8} {:<9}{}", printable_line(roof), figure, unit, remark))) + "\n";
  };
  line("DRAM", four_digits(ceilings.dram_gbps), "GB/s",
       ceilings.nominal ? ""
                        : fmt::format("read {}, write {}, copy {}", four_digits(ceilings.read_gbps),
                                      four_digits(ceilings.write_gbps), four_digits(ceilings.copy_gbps)));
  for (const CacheRoof& cache : ceilings.caches)
    line("cache", four_digits(cache.gbps), "GB/s", "on " + human_bytes(cache.size_bytes));
  if (!ceilings.nominal) line("launch", four_digits(ceilings.launch_us), "µs", "");
  for (const UnitRoof& roof : ceilings.units) {
    const auto [figure, unit] = flops_text(roof.unit, roof.gflops);
    line(unit_label(roof.unit), figure, unit,
         fmt::format("compute-bound from {:.3g} a byte", roof.gflops / ceilings.dram_gbps));
  }
  if (report.bound)
    out += fmt::format("{}-bound: at least {} µs, by {}\n", report.bound->bound, four_digits(report.bound->bound_us),
                       roof_text(*report.bound));
  return out;
}

}  // namespace

std::string roof_text(const Roofline& roofline) {
  if (roofline.bound == "launch") return fmt::format("launch {} µs", four_digits(roofline.peak));
  if (roofline.bound == "memory")
    return fmt::format("{} {} GB/s", roofline.roof == "dram" ? "DRAM" : roofline.roof, four_digits(roofline.peak));
  const auto [figure, unit] = flops_text(roofline.roof, roofline.peak);
  return fmt::format("{} {} {}", unit_label(roofline.roof), figure, unit);
}

std::string ceilings_text(const std::vector<CeilingsReport>& reports) {
  Strings sections;
  for (const CeilingsReport& report : reports) sections.push_back(one_device_text(report));
  return join(sections, "\n");
}

std::string nominal_list_text(const std::vector<Ceilings>& parts) {
  std::vector<Strings> rows{{"part", "name", "GB/s"}};
  for (const Ceilings& part : parts) rows.push_back({part.device, part.name, fmt::format("{:.0f}", part.dram_gbps)});
  return aligned(rows, 2);
}

}  // namespace kgauge
