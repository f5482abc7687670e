// Reads what benchmark programs print: the adapters for other tools' formats.
#pragma once

#include "gate/recording.h"

namespace kgauge {

// Reads SyclKittens' lines, or JSON from Google Benchmark, nvbench or kgauge, amid any other text. Several JSON
// documents are several trials. `program` names the lines that come before any SK_TRIAL. `filed` is what Google
// Benchmark wrote to a file of its own, where no other output can get into it.
Recording read_recording(std::string_view text, const std::string& file, const std::string& program = "",
                         std::string_view filed = "");

// Returns the text without the documents. With `is_copy`, Google Benchmark's are those that are in the recording
// already, and so may be damaged.
std::string read_json_results(std::string_view text, const std::string& file, Recording& recording, bool is_copy);
void read_google_benchmark(const Json& json, Recording& recording, bool is_copy);
void read_nvbench(const Json& json, Recording& recording);
// Beside JSON, a line counts only if it has PASS or FAIL.
void read_measurement_lines(std::string_view text, const std::string& program, Recording& recording);

}  // namespace kgauge
