// Fuzzes the spec reader, as far as Cases for devices that are not there. Nothing is compiled or run.
#include "base/tensor_file.h"
#include "fuzz/text_fuzz.h"
#include "spec/expand.h"

namespace kgauge {
namespace {

// A longer sweep only repeats the same code, slowly.
constexpr double kMostFuzzedCases = 64;

// The files that the seeds name.
struct SpecFolder : TempFolder {
  SpecFolder() {
    for (const char* name : {"k.cu", "k.cl", "k.cpp", "k.metal"}) write(name, "");
    write_npy(path() / "x.npy", {DType::U8, {4}, "abcd"});
  }
};

bool may_leave_folder(const Item& item) {
  const std::string text = item.is_text() ? item.text() : "";
  return text.starts_with('/') || text.starts_with('\\') || has_text(text, "..") ||
         std::any_of(item.items.begin(), item.items.end(), may_leave_folder);
}

void expand_all(const std::string& text, const Path& path) {
  Spec spec = parse_spec(text, path);
  double cases = 0;
  for (const KernelSpec& kernel : spec.kernels) cases += kernel.variants.size() * spec.axes.size();
  for (const Item& axis : entries_of(spec.root, "check")) cases *= static_cast<double>(axis.elements().size());
  if (may_leave_folder(spec.root) || cases > kMostFuzzedCases) return;
  for (const Backend& backend : backends()) {
    for (const Case& c : expand_spec(spec, absent_device({&backend}, "absent")).cases)
      insist(!c.id.empty() && c.refusal.has_value(), "a case on an absent device is named and skipped");
  }
}

}  // namespace
}  // namespace kgauge

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const kgauge::SpecFolder folder;
  const std::string text(data, data + size);
  const kgauge::Path path = folder.path() / "input.toml";
  kgauge::allow_located_error(text, kgauge::display_path(path), [&] { kgauge::expand_all(text, path); });
  return 0;
}
