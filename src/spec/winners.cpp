#include "spec/winners.h"

#include <algorithm>

#include "base/files.h"

namespace kgauge {

Winners::Winners(const std::string& file) : file_(file) {
  const std::string text = blame({file}, [&] { return read_file(file); });
  const char* const fix = "name the JSON that `kgauge tune` wrote with --export or --json";
  if (is_utf16(text)) fail({file, 1}, "this is UTF-16; save it as UTF-8");
  try {
    parse_by(without_bom(text), [&](Archive& archive) {
      archive.object();
      archive("tuning", tunings_);
    });
  } catch (const Error& error) {
    fail({file}, "this cannot be read as winners ({}); {}", error.what(), fix);
  }
  std::erase_if(tunings_, [](const Tuning& tuning) { return !tuning.best; });
  if (tunings_.empty()) fail({file}, "there is no winner in this; {}", fix);
}

std::vector<const Tuning*> Winners::of(const Spec& spec, const KernelSpec& kernel) const {
  std::vector<const Tuning*> own;
  for (const Tuning& tuning : tunings_) {
    const bool same_backend = split(tuning.device, ':')[0] == kernel.backend->name;
    if (tuning.benchmark == spec.name && tuning.kernel == kernel.name && same_backend) own.push_back(&tuning);
  }
  return own;
}

std::vector<Scope> Winners::variants(const Spec& spec, const KernelSpec& kernel, const DeviceChoice& device,
                                     const Scope& axes) const {
  std::vector<const Tuning*> own = of(spec, kernel);
  const std::string other_device = own.at(0)->device_name;
  if (device.absence.empty()) std::erase_if(own, [&](auto* tuning) { return tuning->device_name != device.info.name; });
  if (own.empty()) {
    fail({file_}, "{}/{} was tuned on {}, and this device is {}; run `kgauge tune` on it, or leave out --winners",
         spec.name, kernel.name, other_device, device.info.name);
  }
  const auto is_elsewhere = [&](const Tuning* tuning) { return format_scope(tuning->axes) != format_scope(axes); };
  if (!std::all_of(own.begin(), own.end(), is_elsewhere)) std::erase_if(own, is_elsewhere);
  std::vector<Scope> all;
  for (const Tuning* tuning : own) {
    Sweep pinned = kernel.variants;
    for (const auto& [name, value] : tuning->best.value_or(Scope{})) {
      const Value plain = std::holds_alternative<DType>(value) ? Value(format_value(value)) : value;
      if (contains(pinned.names(), name)) pinned.set(scalar_item(name, plain, {file_}), Sweep::Holds::Text);
    }
    if (pinned.size() > kMostCases)
      fail({file_}, "{}/{} has gained params since it was tuned; run `kgauge tune` again", spec.name, kernel.name);
    for (const Scope& variant : pinned.points()) add_unique(all, variant);
  }
  return all;
}

}  // namespace kgauge
