#include "report/formats.h"

#include "report/comparison_text.h"
#include "report/csv.h"
#include "report/html.h"
#include "report/json.h"
#include "report/markdown.h"
#include "report/table.h"
#include "report/trackers.h"

namespace kgauge {

const std::vector<Format>& formats() {
  using Holds = Format::Holds;
  static const std::vector<Format> all{
      {"--json", ".json", "JSON", Holds::Either,
       [](const Contents& f) { return f.run ? report_json(*f.run) : comparison_json(*f.comparison); }},
      {"--html", ".html", "a page with charts, which works offline,", Holds::Both, contents_html},
      {"--markdown", ".md", "Markdown", Holds::Both,
       [](const Contents& f) {
         return (f.run ? report_markdown(*f.run) : "") + (f.comparison ? comparison_markdown(*f.comparison) : "");
       }},
      {"--csv", ".csv", "CSV", Holds::Either,
       [](const Contents& f) { return f.run ? report_csv(*f.run) : comparison_csv(*f.comparison); }},
      {"--google-benchmark", ".json", "Google Benchmark's JSON", Holds::Runs,
       [](const Contents& f) { return google_benchmark_json(*f.run); }},
      {"--bencher", ".json", "Bencher's JSON", Holds::Runs, [](const Contents& f) { return bencher_json(*f.run); }},
      {"--github-action-benchmark", ".json", "that action's JSON", Holds::Runs,
       [](const Contents& f) { return github_benchmark_json(*f.run); }}};
  return all;
}

const Format* find_format(const std::string& flag) {
  for (const Format& format : formats()) {
    if (format.flag == flag) return &format;
  }
  return nullptr;
}

std::string contents_text(const Contents& contents, bool colour, bool verbose) {
  Strings parts;
  if (contents.run) parts.push_back(report_text(*contents.run, colour, verbose));
  if (contents.comparison) parts.push_back(comparison_text(*contents.comparison, colour));
  return join(parts, "\n");
}

int exit_code(const Contents& contents) {
  const int run = contents.run ? exit_code(*contents.run) : 0;
  const int comparison = contents.comparison ? exit_code(*contents.comparison) : 0;
  return run != 0 && comparison != 0 ? std::min(run, comparison) : std::max(run, comparison);
}

}  // namespace kgauge
