#include "model/reader.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace kgauge {
namespace {

constexpr const char* kSaveAgain = "restore the file, or save it again with --json";

// Each case is converted as soon as it is parsed, so that the whole tree is never in memory.
class ContentsReader {
 public:
  ContentsReader(std::string_view text, const std::string& file) : text_(text), file_(file) {}

  Contents read() {
    if (is_utf16(text_)) fail({file_, 1}, "this is UTF-16; save it as UTF-8");
    Json json;
    try {
      json = Json::parse(
          text_, [&](int depth, Json::parse_event_t event, Json& parsed) { return keep(depth, event, parsed); });
    } catch (const Json::parse_error& error) {
      fail(place_at(error.byte), "this is not JSON, or is damaged or cut short here; {}", kSaveAgain);
    } catch (const Json::out_of_range&) {
      fail({file_, 1}, "a number in this file is too large; {}", kSaveAgain);
    }
    if (!json.is_object() || !json.contains("schema") || !json["cases"].is_array()) {
      fail({file_, 1},
           "these are not kgauge's results; name a file that `run`, `check`, `gate` or `compare` wrote with --json");
    }
    try {
      return finish(json);
    } catch (const Error& error) {
      fail({file_, 1}, "{}; {}", error.what(), kSaveAgain);
    }
  }

 private:
  [[nodiscard]] Location place_at(size_t byte) const {
    const std::string_view before = text_.substr(0, byte > 0 ? byte - 1 : 0);
    return {file_, 1 + static_cast<int>(std::count(before.begin(), before.end(), '\n'))};
  }

  bool keep(int depth, Json::parse_event_t event, const Json& parsed) {
    using Event = Json::parse_event_t;
    constexpr int kDeepest = 32;
    if (depth > kDeepest) fail({file_, 1}, "this is nested too deeply to be kgauge's results; {}", kSaveAgain);
    if (depth == 1 && event == Event::key) key_ = parsed;
    if (depth == 1 && event == Event::value && key_ == "schema" && parsed != kSchema)
      fail({file_, 1}, "its schema is not {}, which this kgauge reads; use a newer kgauge", kSchema);
    if (depth != 2 || key_ != "cases" || event != Event::object_end) return true;
    try {
      Archive c = Archive::reader(parsed);
      if (parsed.contains("verdict")) {
        c.visit(comparison_.pairs.emplace_back());
        return false;
      }
      c.visit(report_.results.emplace_back());
      if (parsed.contains("speedup") && parsed["speedup"] == 1)
        report_.baseline = report_.results.back().kernel;  // for files that do not name it
    } catch (const Error& error) {
      const std::string id = parsed.value("id", Json()).dump();
      const size_t at = parsed.contains("id") ? text_.find(id) : std::string_view::npos;
      fail(place_at(at != std::string_view::npos ? at + 1 : 0), "in the case {}, {}; {}", id, error.what(), kSaveAgain);
    }
    return false;
  }

  Contents finish(const Json& json) {
    if (!json["cases"].empty()) fail({}, "`cases` holds something that is not an object");
    Archive root = Archive::reader(json);
    if (root.has("threshold") || !comparison_.pairs.empty()) {
      if (!report_.results.empty()) fail({}, "some of its cases have no `verdict`");
      heading_fields(root, comparison_);
      return {.comparison = std::move(comparison_)};
    }
    heading_fields(root, report_);
    for (Result& result : report_.results) result.device_name = device_name(result, report_);
    if (report_.shard && report_.shard->positions.size() != report_.results.size())
      fail({}, "the shard ran {} cases, and the file has {}", report_.shard->positions.size(), report_.results.size());
    return {std::move(report_)};
  }

  std::string_view text_;
  const std::string& file_;
  std::string key_;  // at the top level
  Report report_;
  Comparison comparison_;
};

}  // namespace

Contents read_contents(std::string_view text, const std::string& file) { return ContentsReader(text, file).read(); }

}  // namespace kgauge
