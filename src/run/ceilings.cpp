#include "run/ceilings.h"

#include "roofline/bound.h"
#include "roofline/probes.h"
#include "roofline/store.h"
#include "run/interrupt.h"

namespace kgauge {
namespace {

std::string key_of(const Prober& prober) { return ceilings_key(prober.info, prober.backend); }

Ceilings probe_and_save(const Prober& prober, const std::optional<Ceilings>& old) {
  const Ceilings fresh = prober.probe();
  Ceilings best = old ? best_of(fresh, *old) : fresh;
  save_ceilings(key_of(prober), best);
  return best;
}

}  // namespace

Prober prober_in_worker(Supervisor& supervisor) {
  return {supervisor.device().info, *supervisor.device().name.backend, [&] { return supervisor.probe(); }};
}

Prober prober_here(Device& device, const Backend& backend) {
  return {device.info(), backend, [&] {
            const std::shared_ptr<void> use = device.borrow();
            return measure_ceilings(device, backend);
          }};
}

Ceilings ceilings_of(const Prober& prober, bool refresh) {
  std::optional<Ceilings> saved = refresh ? std::nullopt : saved_ceilings(key_of(prober));
  return saved ? std::move(*saved) : probe_and_save(prober, std::nullopt);
}

std::optional<Ceilings> add_rooflines(const Prober& prober, const std::vector<Placing>& placings) {
  std::vector<Placing> timed;
  for (const auto& [c, result] : placings) {
    // A callable may work on data that nobody has counted.
    const bool uncounted = c.implementation.codes.empty() && result.bytes == 0 && !result.flops;
    if (result.timing && !uncounted) timed.push_back({c, result});
  }
  if (timed.empty()) return std::nullopt;
  std::optional<Ceilings> ceilings = saved_ceilings(key_of(prober));
  // Returns whether any result is above its roof.
  const auto place_all = [&] {
    bool beaten = false;
    for (const auto& [c, result] : timed) {
      result.roofline = roofline_of(c, *result.timing, *ceilings, prober.info.is_gpu);
      beaten |= !result.roofline->impossible.empty();
    }
    return beaten;
  };
  // Saved ceilings may be from a time when the device was busy, so they are doubted before a result is.
  if ((ceilings && !place_all()) || interrupted() != 0) return ceilings;
  try {
    ceilings = probe_and_save(prober, ceilings);
    place_all();
  } catch (const Error& error) {
    if (ceilings) return ceilings;
    const Ceilings* nominal = interrupted() == 0 ? find_nominal(prober.info.name) : nullptr;
    for (const auto& [c, result] : timed) {
      add_unique(result.notes,
                 fmt::format("{}: {}", nominal != nullptr ? "the roofline is by nominal figures" : "no roofline",
                             error.what()));
    }
    if (nominal == nullptr) return ceilings;
    ceilings = *nominal;
    ceilings->device = prober.info.id;
    ceilings->cache_bytes = static_cast<double>(prober.info.cache_bytes);
    place_all();
  }
  return ceilings;
}

}  // namespace kgauge
