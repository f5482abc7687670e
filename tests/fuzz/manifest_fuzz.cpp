// Fuzzes the reader of kernels.tsv.
#include "fuzz/text_fuzz.h"
#include "gate/manifest.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace kgauge;
  const std::string text(data, data + size);
  allow_located_error(replace_all(text, "\r", "\n"), "input", [&] {
    const Strings table = describe_rows(parse_manifest(text, "input"), "table");
    insist(describe_rows(parse_manifest("\n" + join(table, "\n"), "table"), "table") == table,
           "a table reads back as it is");
  });
  return 0;
}
