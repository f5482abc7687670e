#include "report/markdown.h"

#include <algorithm>
#include <set>

#include "report/comparison_text.h"
#include "report/explanation_text.h"
#include "report/offload.h"
#include "report/sections.h"
#include "report/tuning_text.h"

namespace kgauge {
namespace {

std::string markdown_row(const Strings& cells) { return "| " + join(cells, " | ") + " |\n"; }

Strings markdown_cells(Strings cells) {
  std::transform(cells.begin(), cells.end(), cells.begin(), markdown_text);
  return cells;
}

// The first two columns align left.
std::string markdown_header(const Strings& names, bool ends_in_text) {
  Strings rules(names.size(), "---:");
  rules[0] = rules[1] = "---";
  if (ends_in_text) rules.back() = "---";
  return "\n" + markdown_row(markdown_cells(names)) + markdown_row(rules);
}

std::string table_markdown(const Table& table) {
  std::string out = "\n#### " + markdown_text(table.title) + "\n";
  for (Strings cells : table.rows) {
    cells.resize(table.rows[0].size());
    out += cells == table.rows[0] ? markdown_header(cells, false) : markdown_row(markdown_cells(cells));
  }
  if (!table.remarks.empty()) out += "\n";
  for (const std::string& remark : table.remarks) out += "- " + markdown_text(remark) + "\n";
  return out;
}

// Unlike a fence, this cannot be ended by what it holds.
std::string preformatted(const std::string& text) {
  std::string out = "\n<pre>\n";
  for (const char c : printable(text))
    out += has_text("<>&|`*[]\\", {&c, 1}) ? fmt::format("&#{};", static_cast<int>(c)) : std::string{c};
  return out + "\n</pre>\n";
}

std::string explanation_markdown(const ExplanationText& explanation) {
  std::string out = "\n#### " + markdown_text(explanation.title) + "\n\n";
  for (const std::string& line : explanation.figures) out += markdown_text(line) + "\n\n";
  for (const auto& [heading, source, text] : explanation.findings)
    out += fmt::format("1. **{}.** {}\n", markdown_text(heading), markdown_text(text));
  for (const std::string& line : explanation.remarks) out += "\n" + markdown_text(line) + "\n";
  return out;
}

}  // namespace

std::string markdown_text(std::string_view text) {
  const std::string line = printable_line(text);
  const auto is_word = [&](size_t at) { return at < line.size() && (is_letter(line[at]) || is_digit(line[at])); };
  std::string out;
  for (size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    // An underscore inside a word is no emphasis. The last two would start a link.
    const bool active = has_text("\\`*[]|~$#!@", {&c, 1}) || (c == '_' && !(is_word(i - 1) && is_word(i + 1))) ||
                        line.compare(i, 3, "://") == 0 ||
                        (c == '.' && i >= 3 && lower_case(line.substr(i - 3, 3)) == "www");
    out += c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : active ? std::string{'\\', c} : std::string{c};
  }
  return out;
}

std::string report_markdown(const Report& report) {
  std::string out = fmt::format("### kgauge: {}\n", report_summary(report));
  const bool tuned = !report.tunings.empty();
  for (const Table& table : tuned ? tuning_tables(report) : report_tables(report, {})) out += table_markdown(table);
  for (const Table& table : offload_tables(report)) out += table_markdown(table);
  for (const ExplanationText& each : explanations(report)) out += explanation_markdown(each);
  const Report failures = tuned ? failures_of_tuning(report) : Report{};
  const Report& told = tuned ? failures : report;
  for (const std::string& line : unlisted_lines(told)) out += "\n" + markdown_text(line) + "\n";
  std::set<std::string_view> errors;  // a sweep's cases share their compiler's message
  for (const Result& result : told.results) {
    if (!result.failed() || (result.status == Status::Error && !errors.insert(result.reason).second)) continue;
    out += fmt::format("\n#### {}: {} on {}\n", name_of(result.status), markdown_text(result.id),
                       markdown_text(result.device)) +
           preformatted(result.full_reason());
  }
  return out;
}

std::string comparison_markdown(const Comparison& comparison, size_t most_bytes) {
  constexpr size_t kLongestRemark = 1000;
  std::string out = fmt::format("\n### kgauge: {}\n\nCompared: {}\n\n", markdown_text(comparison_summary(comparison)),
                                markdown_text(comparison_title(comparison)));
  for (const std::string& warning : comparison.warnings)
    out += "- Note: " + markdown_text(warning.substr(0, kLongestRemark)) + "\n";
  if (comparison.pairs.empty()) return out;
  Strings header = verdict_header();
  header.emplace_back("remarks");
  out += markdown_header(header, true);
  for (const bool blocking : {true, false}) {
    for (const Pair& pair : comparison.pairs) {
      if (pair.blocks != blocking) continue;
      if (out.size() > most_bytes) return out + "\nThe other cases are in the log.\n";
      Strings cells = verdict_row(pair, comparison);
      cells.push_back(join(remarks_on(pair), "; ").substr(0, kLongestRemark));
      cells = markdown_cells(cells);
      if (blocking) cells[1] = "**" + cells[1] + "**";
      out += markdown_row(cells);
    }
  }
  return out + "\n";
}

}  // namespace kgauge
