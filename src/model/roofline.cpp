#include "model/roofline.h"

#include <algorithm>

namespace kgauge {

void fields(Archive& archive, CacheRoof& roof) {
  auto& [size_bytes, gbps] = roof;
  archive.count("bytes", size_bytes);
  archive.amount("gbps", gbps);
}

void fields(Archive& archive, Ceilings& ceilings) {
  auto& [device, name, source, nominal, dram_gbps, read_gbps, write_gbps, copy_gbps, cache_bytes, caches, launch_us,
         units, probing_s, busy] = ceilings;
  archive.all("device, name, nominal, source, probing_s", device, name, nominal, source, probing_s);
  archive.unless_default("busy", busy);
  archive.amount("dram_gbps", dram_gbps);
  // A nominal part has none of these.
  archive.null_if_default("read_gbps", read_gbps);
  archive.null_if_default("write_gbps", write_gbps);
  archive.null_if_default("copy_gbps", copy_gbps);
  archive.null_if_default("launch_us", launch_us);
  archive.derived("cache_gbps", last_level_gbps(ceilings));
  archive.count("cache_bytes", cache_bytes);
  archive("caches", caches);
  if (archive.reading() && !archive.has("gflops")) return;
  Archive peaks = archive.at("gflops");
  peaks.object();
  for (const std::string& unit : archive.reading() ? peaks.keys() : Strings{}) units.push_back({unit});
  for (UnitRoof& roof : units) peaks.amount(roof.unit.c_str(), roof.gflops);
}

std::optional<double> last_level_gbps(const Ceilings& ceilings) {
  if (ceilings.caches.empty()) return std::nullopt;
  return ceilings.caches[std::min<size_t>(1, ceilings.caches.size() - 1)].gbps;
}

void fields(Archive& archive, Roofline& roofline) {
  auto& [bound, roof, peak, bound_us, fraction, impossible, at_most] = roofline;
  archive("bound", bound);
  archive.amount("bound_us", bound_us);
  archive("roof", roof);
  archive.amount("peak", peak);
  archive.amount("fraction", fraction);
  archive("at_most", at_most);
  archive.null_if_default("beats_physics", impossible);
}

}  // namespace kgauge
