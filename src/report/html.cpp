#include "report/html.h"

#include "base/embedded.h"
#include "report/json.h"

namespace kgauge {
namespace {

std::string page_file(const std::string& name) { return std::string(embedded_file("src/report/data/" + name).content); }

// In JSON these occur only within strings, where an escape means the same and cannot end the script element.
std::string inert_json(const std::string& json) {
  std::string out;
  out.reserve(json.size());
  for (const char c : json) {
    if (c == '<' || c == '>' || c == '&') {
      out += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      out += c;
    }
  }
  return out;
}

}  // namespace

std::string contents_html(const Contents& contents) {
  std::string script = "'use strict';\n";
  for (const char* part :
       {"dom", "chart", "table", "roofline", "sweeps", "tuning", "explain", "cases", "gate", "machine", "page"})
    script += page_file(std::string(part) + ".js");
  const std::string page =
      replace_all(replace_all(page_file("page.html"), "{style}", page_file("page.css")), "{script}", script);
  const std::string data = fmt::format(
      R"({{"run": {}, "comparison": {}}})", contents.run ? report_json(*contents.run, JsonFor::Page) : "null",
      contents.comparison ? comparison_json(*contents.comparison, JsonFor::Page) : "null");
  // Last, so that nothing in a user's text is taken for a placeholder.
  return replace_all(page, "{contents}", inert_json(data));
}

}  // namespace kgauge
