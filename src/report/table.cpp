#include "report/table.h"

#include <algorithm>
#include <set>

#include "report/explanation_text.h"
#include "report/offload.h"
#include "report/sections.h"
#include "report/tuning_text.h"

namespace kgauge {
namespace {

// For text that holds names, in which a line break could pass for a line of the report.
std::string heading(std::string_view text) { return wrapped(printable_line(text), 0); }

std::string table_text(const Table& table, bool colour) {
  std::string out = heading(table.title) + (table.rows.empty() ? "" : aligned(table.rows, 2, colour));
  for (const std::string& remark : table.remarks) out += wrapped(remark, 0);
  return out;
}

std::string explanation_text(const ExplanationText& explanation) {
  std::string out = heading(explanation.title);
  for (const std::string& line : explanation.figures) out += wrapped(printable_line(line), 2);
  int number = 0;
  for (const auto& [title, source, text] : explanation.findings) {
    out += wrapped(printable_line(fmt::format("{}. {}", ++number, title)), 2);
    if (!source.empty()) out += wrapped(printable_line("| " + source), 5);
    out += wrapped(printable_line(text), 5);
  }
  for (const std::string& line : explanation.remarks) out += wrapped(printable_line(line), 2);
  return out;
}

std::string failures_text(const Report& report) {
  std::string out;
  for (const Result& result : report.results) {
    if (result.status != Status::Wrong && result.status != Status::Crashed && result.cause != Cause::CutOff) continue;
    out += "\n" + heading(fmt::format("{}: {} on {}", name_of(result.status), result.id, result.device)) +
           wrapped(result.reason, 2);
    // Not wrapped, so that it can be pasted.
    if (!result.repeat.empty()) out += "  repeat with: " + printable(result.repeat) + "\n";
  }
  return out;
}

}  // namespace

std::string report_text(const Report& report, bool colour, bool verbose) {
  const bool brief = !verbose && !report.tunings.empty();
  const Report failures = brief ? failures_of_tuning(report) : Report{};
  Strings sections;
  for (const Table& table : brief ? std::vector<Table>{} : report_tables(report, {true, verbose}))
    sections.push_back(table_text(table, colour));
  for (const Table& table : offload_tables(report)) sections.push_back(table_text(table, false));
  for (const Table& table : tuning_tables(report)) sections.push_back(table_text(table, colour));
  for (const ExplanationText& each : explanations(report)) sections.push_back(explanation_text(each));
  std::string out = join(sections, "\n") + failures_text(brief ? failures : report);
  if (!report.tunings.empty() && report.results.empty()) return out;
  if (!out.empty()) out += "\n";
  for (const std::string& line : verbose ? Strings{} : unlisted_lines(brief ? failures : report)) out += heading(line);
  return out + exclusions_text(report.exclusions) + report_summary(report) + "\n";
}

std::string exclusions_text(const std::vector<Exclusion>& exclusions) {
  std::string out;
  for (const Exclusion& each : exclusions) {
    out += heading(fmt::format("{}/{} on {}: {:.0f} further cases are excluded by where = \"{}\"", each.benchmark,
                               each.kernel, each.device, each.cases, each.where));
  }
  return out;
}

std::string errors_text(const Report& report) {
  const Report failures = report.tunings.empty() ? Report{} : failures_of_tuning(report);
  std::set<std::string_view> seen;
  std::string out;
  for (const Result& result : (report.tunings.empty() ? report : failures).results) {
    if (result.status == Status::Error && seen.insert(result.reason).second) out += printable(result.reason) + "\n";
  }
  return out;
}

std::string cases_text(const std::vector<Case>& cases) {
  size_t widest = 0;
  for (const Case& c : cases) widest = std::max(widest, text_width(printable_line(c.id)));
  std::string out;
  // One line a case, however long, for scripts to read.
  for (const Case& c : cases) {
    const std::string remark =
        c.refusal ? "  skipped: " + split(c.refusal->reason, c.refusal->cause == Cause::NoDevice ? ':' : '\n')[0]
        : c.timed ? ""
                  : "  check only";
    const std::string id = printable_line(c.id);
    out += id + std::string(widest - text_width(id) + 2, ' ') + printable_line(c.device + remark) + "\n";
  }
  return out;
}

std::string devices_text(const std::vector<DeviceInfo>& devices,
                         const std::vector<std::pair<std::string, std::string>>& absent) {
  std::string out;
  for (const DeviceInfo& device : devices) {
    out += heading(fmt::format("{:<9} {}", device.id, device.name));
    out += wrapped(fmt::format("{}, {} of memory, {} of cache; {}", count_of(device.units, "unit"),
                               human_bytes(static_cast<double>(device.memory_bytes)),
                               human_bytes(static_cast<double>(device.cache_bytes)), device.driver),
                   10);
  }
  for (const auto& [backend, why] : absent) out += fmt::format("{:<9} not available\n", backend) + wrapped(why, 10);
  return out;
}

}  // namespace kgauge
