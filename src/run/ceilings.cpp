#include "run/ceilings.h"

#include <algorithm>

#include "roofline/bound.h"
#include "roofline/probes.h"
#include "roofline/store.h"
#include "run/interrupt.h"

namespace kgauge {
namespace {

std::string key_of(Supervisor& supervisor) {
  return ceilings_key(supervisor.device().info, *supervisor.device().name.backend);
}

Ceilings probe_and_save(Supervisor& supervisor, const std::optional<Ceilings>& old) {
  const Ceilings fresh = supervisor.probe();
  Ceilings best = old ? best_of(fresh, *old) : fresh;
  save_ceilings(key_of(supervisor), best);
  return best;
}

}  // namespace

Ceilings ceilings_of(Supervisor& supervisor, bool refresh) {
  std::optional<Ceilings> saved = refresh ? std::nullopt : saved_ceilings(key_of(supervisor));
  return saved ? std::move(*saved) : probe_and_save(supervisor, std::nullopt);
}

std::optional<Ceilings> add_rooflines(Supervisor& supervisor, std::span<const Case> cases, std::span<Result> results,
                                      const std::function<void()>& on_probing) {
  if (std::none_of(results.begin(), results.end(), [](const Result& result) { return result.timing.has_value(); }))
    return std::nullopt;
  std::optional<Ceilings> ceilings = saved_ceilings(key_of(supervisor));
  // Returns whether any result is above its roof.
  const auto place_all = [&] {
    bool beaten = false;
    for (size_t i = 0; i < results.size(); ++i) {
      if (!results[i].timing) continue;
      results[i].roofline = roofline_of(cases[i], *results[i].timing, *ceilings, supervisor.device().info.is_gpu);
      beaten |= !results[i].roofline->impossible.empty();
    }
    return beaten;
  };
  // Saved ceilings may be from a time when the device was busy, so they are doubted before a result is.
  if ((ceilings && !place_all()) || interrupted() != 0) return ceilings;
  try {
    on_probing();
    ceilings = probe_and_save(supervisor, ceilings);
    place_all();
  } catch (const Error& error) {
    for (Result& result : results) {
      if (result.timing && !ceilings) result.notes.push_back(fmt::format("no roofline: {}", error.what()));
    }
  }
  return ceilings;
}

}  // namespace kgauge
