#include "gate/outputs.h"

namespace kgauge {
namespace {

// Tools colour their output, and logs keep that.
std::string without_colours(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size();) {
    const size_t start = std::min(text.find("\x1b[", at), text.size());
    plain += text.substr(at, start - at);
    at = std::min(text.find_first_not_of("0123456789;", start + 2), text.size()) + 1;
  }
  return plain;
}

}  // namespace

Recording read_recording(std::string_view text, const std::string& file, const std::string& program,
                         std::string_view filed) {
  Recording recording;
  read_json_results(without_colours(filed), "Google Benchmark's output", recording, false);
  const std::string plain = without_colours(without_bom(text));
  const std::string rest = read_json_results(plain, file, recording, recording.format != ResultFormat::None);
  // kgauge's own table says nothing that its JSON does not.
  if (recording.format != ResultFormat::Kgauge) read_measurement_lines(rest, program, recording);
  if (recording.names().empty() && has_text(rest, "real_time,cpu_time"))
    fail({file, 1}, "this is Google Benchmark's CSV; save its JSON, with --benchmark_out_format=json");
  if (recording.format != ResultFormat::GoogleBenchmark && has_text(rest, "CPU   Iterations"))
    fail({file, 1}, "this is Google Benchmark's table; save its JSON, with --benchmark_out=FILE");
  return recording;
}

}  // namespace kgauge
