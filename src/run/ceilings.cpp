#include "run/ceilings.h"

#include <map>
#include <mutex>

#include "base/clock.h"
#include "roofline/bound.h"
#include "roofline/probes.h"
#include "roofline/store.h"
#include "run/interrupt.h"

namespace kgauge {
namespace {

std::string key_of(const Prober& prober) { return ceilings_key(prober.info, prober.backend); }

// Ceilings of a busy device are not saved. A script that times many kernels still should not probe for each.
class BusyCeilings {
 public:
  static void keep(const std::string& key, const Ceilings& ceilings) {
    const std::scoped_lock lock(mutex_);
    all_[key] = {ceilings, now_s()};
  }
  static std::optional<Ceilings> recent(const std::string& key) {
    constexpr double kKeptS = 60;
    const std::scoped_lock lock(mutex_);
    const auto found = all_.find(key);
    return found != all_.end() && now_s() - found->second.second < kKeptS ? std::optional(found->second.first)
                                                                          : std::nullopt;
  }

 private:
  static inline std::mutex mutex_;
  static inline std::map<std::string, std::pair<Ceilings, double>> all_;
};

std::optional<Ceilings> known_ceilings(const Prober& prober) {
  const std::optional<Ceilings> saved = saved_ceilings(key_of(prober));
  return saved ? saved : BusyCeilings::recent(key_of(prober));
}

Ceilings probe_and_save(const Prober& prober, const std::optional<Ceilings>& old) {
  const Ceilings fresh = prober.probe();
  Ceilings best = old ? best_of(fresh, *old) : fresh;
  best.busy ? BusyCeilings::keep(key_of(prober), best) : save_ceilings(key_of(prober), best);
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
  std::optional<Ceilings> saved = refresh ? std::nullopt : known_ceilings(prober);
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
  std::optional<Ceilings> ceilings = known_ceilings(prober);
  // Returns whether any result is above its roof.
  const auto place_all = [&] {
    bool beaten = false;
    for (const auto& [c, result] : timed) {
      result.roofline = roofline_of(c, result, *ceilings, prober.info.is_gpu);
      if (ceilings->busy)
        add_unique<std::string>(
            result.notes, "another process kept the device busy, so its limits may be too low, and were not saved");
      beaten |= !result.roofline->impossible.empty();
    }
    return beaten;
  };
  // A probe may have been slowed in a way that did not show, so ceilings are doubted before a result is.
  if ((ceilings && !place_all()) || interrupted() != 0) return ceilings;
  try {
    const bool is_first = !ceilings;
    ceilings = probe_and_save(prober, ceilings);
    if (place_all() && is_first) {
      ceilings = probe_and_save(prober, ceilings);
      place_all();
    }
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
