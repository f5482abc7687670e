// Finds the JSON documents amid a program's other output.
#include <algorithm>
#include <sstream>

#include "gate/json_access.h"
#include "gate/outputs.h"
#include "model/reader.h"

namespace kgauge {
namespace {

void read_kgauge(const Contents& contents, Recording& recording) {
  constexpr double kShortestUs = 1e-6;  // a kernel may end within one tick
  if (!contents.run) fail({}, "this is a comparison; save each side with `kgauge run --json`");
  for (const DeviceInfo& device : contents.run->devices)
    recording.facts.push_back({"device " + device.id, device.name});
  recording.names_device |= !contents.run->devices.empty();
  for (const Result& result : contents.run->results) {
    Variant variant{result};
    if (result.timing && !result.failed()) variant.times_us = {std::max(result.timing->median_us, kShortestUs)};
    recording.add(std::move(variant));
  }
}

ResultFormat format_of(const Json& json) {
  const Json& benchmarks = member(json, "benchmarks");
  if (json.contains("schema") && member(json, "cases").is_array()) return ResultFormat::Kgauge;
  if (!benchmarks.is_array()) return ResultFormat::None;
  return (benchmarks.empty() ? !json.contains("context") : benchmarks[0].contains("states"))
             ? ResultFormat::Nvbench
             : ResultFormat::GoogleBenchmark;
}

// Google Benchmark writes numbers that are not finite as bare words, and a label's bytes as they come. Neither is JSON.
std::string as_strict_json(std::string text) {
  for (const std::string word : {"NaN", "Infinity", "nan", "inf"}) {
    for (const std::string key_end : {"\": ", "\":", "\": -", "\":-"})
      text = replace_all(text, key_end + word, "\": null");
  }
  if (!has_text(text, "\"real_time\"")) return text;
  std::replace_if(
      text.begin(), text.end(),
      [](char c) {
        return c >= 0 && c < ' ' && !has_text("\n\r\t", {&c, 1});
      },
      '?');
  return Json::parse(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace

std::string read_json_results(std::string_view given, const std::string& file, Recording& recording, bool is_copy) {
  const std::string text = as_strict_json(std::string(given));
  std::istringstream stream(text);
  const auto reached = [&] { return static_cast<size_t>(stream.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in)); };
  const auto place_of = [&](size_t at) {
    return Location{file,
                    1 + static_cast<int>(std::count(text.begin(), text.begin() + static_cast<ptrdiff_t>(at), '\n'))};
  };
  std::string rest;
  for (size_t at = 0, end = 0; at < text.size(); at = end) {
    end = std::min(text.find('\n', at), text.size() - 1) + 1;
    const auto passed = [&] { return std::string_view(text).substr(at, end - at); };
    Json json;
    try {
      if (trim(passed()).starts_with('{')) {
        stream.clear();
        stream.seekg(static_cast<std::streamoff>(at)) >> json;
        end = reached();
      }
    } catch (const Json::exception&) {
      end = std::max(end, reached());
      json = nullptr;
      if (!is_copy && (has_text(passed(), "\"benchmarks\"") || has_text(passed(), "\"context\"") ||
                       has_text(passed(), "\"schema\"")))
        fail(place_of(end - 1),
             "the JSON is damaged or cut short here; run the benchmark again, and keep other output out of it");
    }
    const ResultFormat format = format_of(json);
    if (format == ResultFormat::None) {
      rest += passed();
      continue;
    }
    blame(place_of(at), [&] {
      if (recording.format != ResultFormat::None && recording.format != format)
        fail({}, "this is {}, and follows {}; keep to one format", name_of(format), name_of(recording.format));
      recording.format = format;
      if (format == ResultFormat::GoogleBenchmark) read_google_benchmark(json, recording, is_copy);
      if (format == ResultFormat::Nvbench) read_nvbench(json, recording);
      // The blank lines keep the line numbers.
      if (format == ResultFormat::Kgauge)
        read_kgauge(read_contents(std::string(place_of(at).line - 1, '\n').append(passed()), file), recording);
    });
  }
  return rest;
}

}  // namespace kgauge
