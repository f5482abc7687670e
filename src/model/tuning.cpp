#include "model/tuning.h"

#include <algorithm>
#include <cmath>

namespace kgauge {

void Tuning::count(const std::string& outcome, double quick_us) {
  ++evaluated;
  add_unique_by(outcomes, {outcome}, &OutcomeCount::outcome);
  for (OutcomeCount& each : outcomes) each.count += each.outcome == outcome ? 1 : 0;
  if (quick_us < (progress.empty() ? INFINITY : progress.back().time_us)) progress.push_back({evaluated, quick_us});
}

void Tuning::join(Tuning other) {
  if (other.time_us.value_or(INFINITY) < time_us.value_or(INFINITY)) std::swap(*this, other);
  evaluated += other.evaluated;
  if (!space_at_most) space += other.space;
  search_s = std::max(search_s, other.search_s);
  for (const OutcomeCount& added : other.outcomes) {
    add_unique_by(outcomes, {added.outcome}, &OutcomeCount::outcome);
    for (OutcomeCount& each : outcomes) each.count += each.outcome == added.outcome ? added.count : 0;
  }
}

void fields(Archive& archive, Tuning& tuning) {
  auto& [benchmark, kernel, device, device_name, axes, best, time_us, verified, finalists, tied, evaluated, space,
         space_at_most, search_s, outcomes, progress, importance] = tuning;
  archive.all("benchmark, kernel, device, device_name", benchmark, kernel, device, device_name);
  if (!archive.reading() || archive.has("axes")) table_fields(archive.at("axes"), axes);
  if (archive.reading() && archive.has("best")) best.emplace();
  if (const Archive table = archive.at("best"); best) table_fields(table, *best);
  archive.all("time_us, verified, finalists, tied, evaluated", time_us, verified, finalists, tied, evaluated);
  archive.count("space", space);
  archive.all("space_at_most, search_s, outcomes, progress, importance", space_at_most, search_s, outcomes, progress,
              importance);
}

}  // namespace kgauge
