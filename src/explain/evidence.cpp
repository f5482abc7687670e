#include "explain/evidence.h"

#include <algorithm>

namespace kgauge {
namespace {

// Fewer samples than this say little of any one line.
constexpr double kLeastSamples = 10;
constexpr double kUsualTrips = 8;

// In issue slots, on a GPU whose f64 is not cut down.
double usual_cost(InstructionKind kind) {
  using enum InstructionKind;
  if (contains(Kinds{GlobalLoad, GlobalStore, Local, Atomic, Barrier}, kind)) return 8;
  return contains(Kinds{SharedLoad, SharedStore, F64, Shuffle}, kind) ? 4 : 1;
}

double weight_of(const Site& site, bool sampled) {
  return sampled ? site.samples.total() : site.instructions * std::pow(kUsualTrips, site.depth) * usual_cost(site.kind);
}

}  // namespace

double Evidence::utilisation() const {
  return counters() != nullptr ? counters()->utilisation.busiest().second : of_roof();
}

double Evidence::stalled_on(std::initializer_list<double Stalls::*> reasons) const {
  if (counters() == nullptr || counters()->stalls.total() <= 0) return 0;
  double sum = 0;
  for (const auto reason : reasons) sum += counters()->stalls.*reason;
  return sum / counters()->stalls.total();
}

std::optional<bool> Evidence::uses_tensor_cores() const {
  // The compiler also moves constants into registers through that pipe.
  constexpr double kLeastBusy = 0.03;
  if (!profile.sites.empty()) return has({InstructionKind::Mma});
  return counters() != nullptr ? std::optional(counters()->utilisation.tensor > kLeastBusy) : std::nullopt;
}

bool Evidence::is_sampled() const {
  double samples = 0;
  for (const Site& site : profile.sites) samples += site.samples.total();
  return samples >= kLeastSamples;
}

double Evidence::share_of(Kinds kinds) const {
  const bool sampled = is_sampled();
  double part = 0;
  double whole = 0;
  for (const Site& site : profile.sites) {
    whole += weight_of(site, sampled);
    part += contains(kinds, site.kind) ? weight_of(site, sampled) : 0;
  }
  return whole > 0 ? part / whole : 0;
}

const Site* Evidence::hottest(Kinds kinds) const {
  const bool sampled = is_sampled();
  const auto rank = [&](const Site& site) { return std::pair{weight_of(site, sampled), weight_of(site, false)}; };
  const Site* found = nullptr;
  for (const Site& site : profile.sites) {
    if ((kinds.size() == 0 || contains(kinds, site.kind)) && (found == nullptr || rank(site) > rank(*found)))
      found = &site;
  }
  return found;
}

Location Evidence::line_of(Kinds kinds) const {
  const Site* site = hottest(kinds);
  return site != nullptr ? Location{site->file, site->line} : Location{};
}

int Evidence::widest(Kinds kinds) const {
  int bytes = 0;
  for (const Site& site : profile.sites) bytes = std::max(bytes, contains(kinds, site.kind) ? site.bytes : 0);
  return bytes;
}

int Evidence::in_inner_loops(Kinds kinds) const {
  int depth = 0;
  for (const Site& site : profile.sites)
    depth =
        std::max(depth, contains(Kinds{InstructionKind::Arithmetic, InstructionKind::Mma}, site.kind) ? site.depth : 0);
  int count = 0;
  for (const Site& site : profile.sites)
    count += site.depth == depth && contains(kinds, site.kind) ? site.instructions : 0;
  return count;
}

std::string percent_text(double share) { return fmt::format("{:.{}f}%", 100 * share, share < 0.0095 ? 1 : 0); }

}  // namespace kgauge
