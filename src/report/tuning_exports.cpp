#include "report/tuning_exports.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "device/backend.h"

namespace kgauge {
namespace {

constexpr std::string_view kHeaderMark = "/* Written by kgauge tune. */";

bool is_header(const std::string& file) {
  return contains(Strings{".h", ".hpp", ".cuh"}, lower_case(Path(file).extension().string()));
}

Json table_json(Scope scope) {
  Json json;
  table_fields(Archive::writer(json), scope);
  return json;
}

std::string winners_json(const Report& report) {
  Json winners = Json::array();
  for (const Tuning& tuning : report.tunings) {
    if (!tuning.best) continue;
    winners.push_back({{"benchmark", tuning.benchmark},
                       {"kernel", tuning.kernel},
                       {"device", tuning.device},
                       {"device_name", tuning.device_name},
                       {"axes", table_json(tuning.axes)},
                       {"best", table_json(*tuning.best)},
                       {"time_us", tuning.time_us.value_or(0)},
                       {"verified", tuning.verified}});
  }
  return dumped({{"schema", kSchema}, {"tuning", winners}}, 1);
}

const char* t4_invalidity(const Result& result) {
  if (result.timing) return "correct";
  if (result.status == Status::Wrong) return "correctness";
  if (result.cause == Cause::Timeout || result.cause == Cause::CutOff) return "timeout";
  if (result.cause == Cause::Build) return "compile";
  return result.status == Status::Skipped || result.cause == Cause::BadInput ? "constraints" : "runtime";
}

// The format of the Open Autotuning Association, in which times are in milliseconds.
std::string t4_json(const Report& report) {
  const std::string date = this_machine({}).date;
  Json results = Json::array();
  for (const Result& result : report.results) {
    if (!result.timed || result.cause == Cause::NoDevice) continue;
    Scope configuration = result.axes;
    append(configuration, result.variant);
    Json runtimes = Json::array();
    Json measurements = Json::array();
    if (result.timing) {
      for (const double sample_us : result.timing->samples_us) runtimes.push_back(sample_us / 1000);
      measurements.push_back({{"name", "time"}, {"value", result.timing->median_us / 1000}, {"unit", "ms"}});
    }
    results.push_back({{"timestamp", date},
                       {"kernel", result.benchmark + "/" + result.kernel},
                       {"device", result.device_name},
                       {"configuration", table_json(configuration)},
                       {"times", {{"validation", result.verify_ms}, {"runtimes", runtimes}}},
                       {"invalidity", t4_invalidity(result)},
                       {"correctness", result.timing ? 1 : 0},
                       {"measurements", measurements},
                       {"objectives", {"time"}}});
  }
  return dumped({{"schema_version", "1.0.0"}, {"metadata", {{"timeunit", "milliseconds"}}}, {"results", results}}, 1);
}

std::string macro_name(const std::string& text) {
  std::string name;
  for (const char c : text) {
    const bool is_word = is_letter(c) || is_digit(c);
    if (is_word) name += c >= 'a' ? static_cast<char>(c - 'a' + 'A') : c;
    if (!is_word && !name.ends_with('_')) name += '_';
  }
  return name.ends_with('_') ? name : name + "_";
}

// A name must not end a comment, or its line.
std::string comment_text(const std::string& text) {
  std::string kept = replace_all(replace_all(text, "*/", "* /"), "/*", "/ *");
  std::replace_if(
      kept.begin(), kept.end(), [](unsigned char c) { return c < ' '; }, ' ');
  return kept;
}

// A prefix names the shape, and the device, only where the kernel has several.
std::string winners_header(const Report& report) {
  std::string out = std::string(kHeaderMark) + "\n#pragma once\n";
  std::map<std::string, int> uses;
  for (const Tuning& tuning : report.tunings) {
    if (!tuning.best) continue;
    const auto varies = [&](auto member) {
      return std::any_of(report.tunings.begin(), report.tunings.end(), [&](const Tuning& other) {
        return other.benchmark == tuning.benchmark && other.kernel == tuning.kernel && other.*member != tuning.*member;
      });
    };
    std::string prefix = macro_name(fmt::format("TUNED {} {} {} {}", tuning.benchmark, tuning.kernel,
                                                varies(&Tuning::axes) ? format_scope(tuning.axes) : "",
                                                varies(&Tuning::device) ? tuning.device : ""));
    if (const int earlier = uses[prefix]++; earlier > 0) prefix += fmt::format("{}_", earlier + 1);
    out += fmt::format("\n/* {}: {:.4g} us{} */\n", comment_text(tuning.id() + " on " + tuning.device_name),
                       tuning.time_us.value_or(0), tuning.verified ? "" : ", unverified");
    for (const auto& [name, value] : *tuning.best) {
      const auto* flag = std::get_if<bool>(&value);
      // As for a define in the spec, the value is source text.
      const auto* type = std::get_if<DType>(&value);
      const Backend* backend = find_backend(split(tuning.device, ':')[0]);
      const std::string text = flag != nullptr                         ? (*flag ? "1" : "0")
                               : type != nullptr && backend != nullptr ? backend->type_name(*type)
                                                                       : replace_all(format_value(value), "\n", " ");
      out += fmt::format("#define {}{} {}\n", prefix, is_identifier(name) ? name : macro_name(name), text);
    }
  }
  return out;
}

}  // namespace

std::string tuning_export(const Report& report, const std::string& file) {
  if (is_header(file)) return winners_header(report);
  return lower_case(file).ends_with("t4.json") ? t4_json(report) : winners_json(report);
}

bool is_exported_header(const std::string& file) {
  return is_header(file) && is_file(file) && without_bom(try_read_file(file).value_or("")).starts_with(kHeaderMark);
}

}  // namespace kgauge
