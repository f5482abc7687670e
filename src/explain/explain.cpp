#include "explain/explain.h"

#include <algorithm>

#include "explain/evidence.h"
#include "roofline/bound.h"

namespace kgauge {
namespace {

// Libraries' best kernels are at this share of the measured roof, or a little above.
constexpr double kAtRoof = 0.8;
// Of a call's time.
constexpr double kLeastCost = 0.12;
// Above any share, since no change to a kernel gains anything while the host sets the pace.
constexpr double kHostBoundCost = 2;

struct Ranked {
  Lead lead;
  std::string kernel;
  double weight = 1;  // the kernel's share of the call

  [[nodiscard]] double cost() const { return lead.cost * weight; }
};

bool has_true_roof(const Result& result) {
  return result.roofline && result.roofline->fraction > 0 && result.roofline->impossible.empty();
}

std::optional<Finding> at_roof(const Result& result, double launch_us) {
  if (!has_true_roof(result) || result.roofline->at_most) return std::nullopt;
  const Roofline& roof = *result.roofline;
  // Even an empty kernel takes its time, and one that does anything waits for memory once more.
  const double least_us = roof.bound == "launch" ? 2 * launch_us : roof.bound_us + launch_us;
  if (least_us < kAtRoof * result.timing->median_us) return std::nullopt;
  return Finding{.text = roof.bound == "launch"
                             ? "It takes little longer than an empty kernel."
                             : fmt::format("It runs at {} of the device's limit on {}.", percent_text(roof.fraction),
                                           roof.bound == "memory" ? "bandwidth" : "arithmetic"),
                 .speedup_at_most = std::max(1 / roof.fraction, 1.0)};
}

std::optional<Lead> host_bound(const Timing& timing) {
  if (!is_host_bound(timing)) return std::nullopt;
  return Lead{
      Bottleneck::HostBound,
      kHostBoundCost,
      {},
      fmt::format("The host takes {:.4g} µs to make a call that keeps the device busy for {:.4g}. Take allocations and "
                  "queries out of the call, or replay it as a graph.",
                  *timing.host_us, timing.median_us),
      *timing.host_us / timing.median_us};
}

std::optional<Lead> launch_gaps(const Result& result, double launch_us) {
  const Timing& timing = *result.timing;
  int launches = 0;
  for (const Resources& kernel : result.resources) launches += kernel.count;
  launches = std::max(launches, result.launches.value_or(0));
  if (launches < 2) return std::nullopt;
  const double gaps_us = timing.median_us - timing.busy_us;
  // Each kernel also starts on an empty device, and ends on one.
  double cost = std::min((gaps_us + (launches - 1) * launch_us) / timing.median_us, 1 - 1.0 / launches);
  // Fewer launches relieve the host too.
  if (is_host_bound(timing) && gaps_us / timing.median_us > 1 - timing.median_us / *timing.host_us)
    cost += kHostBoundCost;
  return Lead{
      Bottleneck::LaunchGaps,
      cost,
      {},
      fmt::format("Its {} launches take {:.3g} µs each, and leave the device idle for {} of the time. Fuse them, or "
                  "let one launch cover all the data.",
                  launches, timing.busy_us / launches, percent_text(gaps_us / timing.median_us))};
}

// Of the whole call, since the formula's least is.
std::optional<Ranked> rereads_from_dram(const Result& result, const std::vector<Evidence>& kernels) {
  constexpr double kLeastTimes = 1.4;
  double bytes = 0;
  double busy_us = 0;
  double scattered_bytes = 0;
  const Evidence* most = nullptr;
  for (const Evidence& kernel : kernels) {
    const Counters* c = kernel.counters();
    if (c == nullptr) continue;
    bytes += c->dram_read_bytes + c->dram_write_bytes;
    busy_us += c->utilisation.dram * kernel.time_us;
    scattered_bytes += wasted_sectors(kernel) * kSectorBytes;
    if (most == nullptr || c->dram_read_bytes > most->counters()->dram_read_bytes) most = &kernel;
  }
  if (result.bytes <= 0 || bytes - scattered_bytes < kLeastTimes * result.bytes) return std::nullopt;
  const double times = bytes / result.bytes;
  return Ranked{
      {Bottleneck::Rereads, (1 - 1 / times) * std::min(busy_us / result.timing->median_us / kAtRoof, 1.0),
       most->line_of({InstructionKind::GlobalLoad, InstructionKind::AsyncCopy}),
       fmt::format("It moves {:.1f} times the bytes that it must through DRAM. {}", times,
                   result.launches > 1 ? "Fuse its kernels, so that values stay on the chip between them."
                                       : "Keep what it reads twice in registers or shared memory, or reuse it sooner."),
       times},
      most->kernel};
}

// One for each kernel's name. Where it is launched in several ways, the largest grid stands for all.
std::vector<Evidence> evidence_of(const Result& result, const DeviceInfo& device) {
  std::vector<Evidence> all;
  const auto of_name = [&](const std::string& name) -> Evidence& {
    const auto found = std::find_if(all.begin(), all.end(), [&](const Evidence& each) { return each.kernel == name; });
    return found != all.end() ? *found : all.emplace_back(Evidence{result, device, name});
  };
  for (const Resources& resources : result.resources) {
    if (Evidence& evidence = of_name(resources.name); resources.blocks >= evidence.resources.blocks)
      evidence.resources = resources;
  }
  for (const KernelProfile& profile : result.profile ? result.profile->kernels : std::vector<KernelProfile>{})
    of_name(profile.name).profile = profile;
  for (Evidence& evidence : all) {
    evidence.time_us = result.timing->kernels.empty() ? result.timing->busy_us / static_cast<double>(all.size()) : 0;
    for (const KernelTime& part : result.timing->kernels)
      evidence.time_us += part.name == evidence.kernel ? part.time_us : 0;
  }
  return all;
}

Finding finding_from(const Ranked& ranked, const Result& result) {
  const Lead& lead = ranked.lead;
  double most = 1 / (1 - ranked.weight + ranked.weight / lead.most_gain);
  // The host's time is not in the figure that the roof is set against.
  if (has_true_roof(result) && !result.roofline->at_most && lead.cause != Bottleneck::HostBound)
    most = std::min(most, 1 / result.roofline->fraction);
  return {lead.cause, lead.where, ranked.kernel, lead.text,
          std::isfinite(most) ? std::optional(std::max(most, 1.0)) : std::nullopt};
}

}  // namespace

std::vector<Finding> findings_of(const Result& result, const DeviceInfo& device, double launch_us) {
  if (!result.timing || result.failed() || result.timing->median_us <= 0) return {};
  std::vector<Ranked> all;
  if (const std::optional<Lead> host = device.is_gpu ? host_bound(*result.timing) : std::nullopt)
    all.push_back({*host});
  if (const std::optional<Finding> roof = at_roof(result, launch_us))
    return {all.empty() ? *roof : finding_from(all[0], result)};
  const std::vector<Evidence> kernels = evidence_of(result, device);
  for (const Evidence& kernel : kernels) {
    if (kernel.time_us <= 0) continue;
    Leads leads;
    if (!device.is_gpu && !kernel.resources.blocks) {
      look_at_processor(kernel, leads);
    } else {
      for (const auto look : {look_at_launch, look_at_memory, look_at_instructions, look_at_latency})
        look(kernel, leads);
    }
    for (Lead& lead : leads)
      all.push_back({std::move(lead), kernel.kernel, std::min(kernel.time_us / result.timing->median_us, 1.0)});
  }
  if (const std::optional<Lead> gaps = launch_gaps(result, launch_us)) all.push_back({*gaps});
  if (const std::optional<Ranked> rereads = rereads_from_dram(result, kernels)) all.push_back(*rereads);
  std::erase_if(all, [](const Ranked& ranked) { return !(ranked.cost() >= kLeastCost); });
  std::stable_sort(all.begin(), all.end(), [](const Ranked& a, const Ranked& b) { return a.cost() > b.cost(); });
  std::vector<Finding> findings;
  for (const Ranked& ranked : all) add_unique_by(findings, finding_from(ranked, result), &Finding::cause);
  findings.resize(std::min(findings.size(), kMostFindings));
  return findings;
}

void explain(const Case& c, Result& result, const DeviceInfo& device, const std::optional<Ceilings>& ceilings) {
  if (result.profile && result.profile->cores_busy)
    result.resources = {{.name = result.kernel, .cores_busy = result.profile->cores_busy}};
  if (result.profile && result.roofline && ceilings) {
    Work work = work_of(c, result, false);
    const auto erased = std::erase_if(work.units, [](const std::string& unit) { return unit.starts_with("tensor_"); });
    // Where the maths is unknown, its FLOPs need not be those of a product.
    const bool is_known = c.problem->reference.kind == Reference::Kind::Formula || result.roofline->bound == "compute";
    if (erased > 0 && is_known) result.profile->without_tensor_us = bound_of(work, *ceilings).bound_us;
  }
  result.findings = findings_of(result, device, ceilings ? ceilings->launch_us : 0);
}

}  // namespace kgauge
