// Fuzzes the readers of logs and of JSON results, and the formats that saved results are written in.
#include <cmath>

#include "fuzz/text_fuzz.h"
#include "gate/outputs.h"
#include "model/reader.h"
#include "report/formats.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace kgauge;
  const std::string text(data, data + size);
  allow_located_error(text, "input", [&] {
    const Recording recording = read_recording(text, "input");
    for (const CaseName& name : names_in({recording, recording})) {
      const Side side = pair_of(name, {recording, recording}).head;
      insist(!side.sound() || !side.timed || !side.times_us.empty(), "a sound case has a time");
      for (const double time_us : side.times_us) insist(std::isfinite(std::log(time_us)), "a time has a logarithm");
    }
  });
  allow_located_error(text, "input", [&] {
    const Contents contents = read_contents(text, "input");
    contents_text(contents, true, true);
    for (const Format& format : formats()) {
      if (contents.run || format.holds != Format::Holds::Runs) insist(!format.render(contents).empty(), "it renders");
    }
  });
  return 0;
}
