// What a kernel's warps execute, and what they wait for.
#include <algorithm>

#include "explain/evidence.h"

namespace kgauge {
namespace {

// The share of its peak at which a pipe sets the pace.
constexpr double kFullPipe = 0.7;

double pace_of(double utilisation) { return std::min(utilisation / kFullPipe, 1.0); }

std::optional<Lead> f64_arithmetic(const Evidence& e) {
  const Result& result = e.result;
  const auto is_f64 = [](const TensorFacts& tensor) { return tensor.type.starts_with("f64"); };
  if (result.precision.arithmetic == "f64" || result.precision.accumulate == "f64" ||
      std::any_of(result.tensors.begin(), result.tensors.end(), is_f64))
    return std::nullopt;
  const double busy = e.counters() != nullptr ? e.counters()->utilisation.f64 : 0;
  if (e.widest({InstructionKind::F64}) == 0 && (!e.profile.sites.empty() || busy <= 0)) return std::nullopt;
  const double share = e.share_of({InstructionKind::F64});
  return Lead{
      Bottleneck::F64Arithmetic, std::max(pace_of(busy), e.is_sampled() ? share : std::sqrt(share)),
      e.line_of({InstructionKind::F64}),
      fmt::format("It computes in f64, though no tensor is of that type{}. Write constants as 0.5f, and call the "
                  "functions that take floats, such as expf.",
                  busy > 0 ? fmt::format(", and keeps that pipe {} busy", percent_text(busy)) : "")};
}

std::optional<Lead> no_tensor_cores(const Evidence& e) {
  constexpr double kLeastGain = 2;
  const std::optional<double> without_us = e.result.profile ? e.result.profile->without_tensor_us : std::nullopt;
  const bool lacks = !e.uses_tensor_cores().value_or(true);
  // A kernel that is quicker than that does not do the product, and only serves one that does.
  if (!lacks || !without_us || *without_us < kLeastGain * e.result.roofline->bound_us ||
      e.time_us < *without_us / kLeastGain)
    return std::nullopt;
  return Lead{
      Bottleneck::NoTensorCores, 1 - e.of_roof(), e.line_of({InstructionKind::Arithmetic}),
      fmt::format("It multiplies matrices without the tensor cores, and so cannot take less than {:.4g} µs; with them "
                  "the limit is {:.4g}. Use mma or wgmma, through the WMMA API, CUTLASS or tl.dot.",
                  *without_us, e.result.roofline->bound_us)};
}

// The last branch at or above the line that takes the most time.
Location diverging_line(const Evidence& e) {
  const Location hot = e.line_of({InstructionKind::Arithmetic, InstructionKind::F64, InstructionKind::Other});
  int line = 0;
  for (const Site& site : e.profile.sites) {
    if (site.kind == InstructionKind::Branch && site.file == hot.file && site.line <= hot.line)
      line = std::max(line, site.line);
  }
  return line > 0 ? hot.at_line(line) : hot;
}

std::optional<Lead> divergence(const Evidence& e) {
  constexpr double kMostActive = 0.75;
  if (e.counters() == nullptr || e.counters()->active_lanes <= 0) return std::nullopt;
  const auto threads = static_cast<double>(e.resources.block_threads.value_or(kWarpThreads));
  const double present = threads / (kWarpThreads * std::ceil(threads / kWarpThreads));
  const double active = e.counters()->active_lanes / present;
  if (active > kMostActive) return std::nullopt;
  const Utilisation& u = e.counters()->utilisation;
  return Lead{
      Bottleneck::Divergence, (1 - active) * pace_of(std::max({u.issue, u.fma, u.alu, u.special, u.l1})),
      diverging_line(e),
      fmt::format("On average {:.1f} of a warp's 32 threads take part in an instruction. Let the threads of a warp "
                  "take the same branch and the same number of trips.",
                  e.counters()->active_lanes * kWarpThreads),
      1 / active};
}

std::optional<Lead> atomics(const Evidence& e) {
  using enum InstructionKind;
  constexpr const char* kAdvice =
      "Combine values within a warp and a block first, and spread the updates over more addresses.";
  if (const Counters* c = e.counters()) {
    const double of_requests =
        c->atomic_requests / std::max(c->atomic_requests + c->load_requests + c->store_requests, 1.0);
    const double of_shared = c->shared_atomic_wavefronts / std::max(c->shared_wavefronts + c->load_requests, 1.0);
    // Nothing waits for the result of most atomics, so their cost shows in the stalls of other accesses.
    const double queued =
        of_requests > 0.2 ? e.stalled_on({&Stalls::memory, &Stalls::memory_queue}) * (1 - pace_of(c->utilisation.dram))
                          : 0;
    const double cost = std::max({pace_of(c->utilisation.atomic), queued, e.is_sampled() ? e.share_of({Atomic}) : 0,
                                  of_shared * std::max(pace_of(c->utilisation.l1), e.stalled_on({&Stalls::shared}))});
    if (c->atomic_requests + c->shared_atomic_wavefronts <= 0) return std::nullopt;
    return Lead{
        Bottleneck::Atomics, cost, e.line_of({Atomic}),
        of_shared > of_requests
            ? fmt::format("Atomics take {} of the cycles of shared memory. {}",
                          percent_text(c->shared_atomic_wavefronts / std::max(c->shared_wavefronts, 1.0)), kAdvice)
            : fmt::format("{} of its requests to global memory are atomics, and the busiest atomic unit is {} busy. {}",
                          percent_text(of_requests), percent_text(c->utilisation.atomic), kAdvice)};
  }
  // One atomic after a reduction is the cure, and not the disease.
  if (!e.has({Atomic}) || e.has({Shuffle}) || (e.has({Barrier}) && e.hottest({Atomic})->depth == 0))
    return std::nullopt;
  return Lead{Bottleneck::Atomics, 0.9 - e.of_roof(), e.line_of({Atomic}),
              fmt::format("Its threads make atomic updates with no reduction before them. {}", kAdvice)};
}

std::optional<Lead> barriers(const Evidence& e) {
  constexpr double kLeastShare = 0.25;
  const double share = e.stalled_on({&Stalls::barrier});
  if (share < kLeastShare) return std::nullopt;
  // While some unit is busy, warps at a barrier wait for that unit.
  const double cost = share * (1 - std::pow(pace_of(e.utilisation()), 2) / 2);
  return Lead{
      Bottleneck::Barriers, cost, e.line_of({InstructionKind::Barrier}),
      fmt::format("Its warps wait at barriers for {} of their time. Do more work between two barriers, share it among "
                  "all warps, or exchange values by shuffles.",
                  percent_text(share))};
}

}  // namespace

void look_at_instructions(const Evidence& evidence, Leads& leads) {
  for (const auto rule : {f64_arithmetic, no_tensor_cores, divergence, atomics, barriers}) {
    if (std::optional<Lead> lead = rule(evidence)) leads.push_back(std::move(*lead));
  }
}

void look_at_latency(const Evidence& evidence, Leads& leads) {
  constexpr double kMostBusy = 0.5, kLeastShare = 0.5, kExplained = 0.4;
  const double memory = evidence.stalled_on({&Stalls::memory});
  const double chains = evidence.stalled_on({&Stalls::dependency, &Stalls::shared});
  // Most other causes show as latency too, and say better what to change.
  if (evidence.utilisation() > kMostBusy || std::max(memory, chains) < kLeastShare ||
      std::any_of(leads.begin(), leads.end(), [](const Lead& lead) { return lead.cost >= kExplained; }))
    return;
  leads.push_back({Bottleneck::Latency, 1 - pace_of(evidence.utilisation()),
                   memory > chains ? evidence.line_of({InstructionKind::GlobalLoad}) : evidence.line_of({}),
                   fmt::format("No unit is more than {} busy, and its warps wait for {} for {} of their time. {}",
                               percent_text(evidence.utilisation()), memory > chains ? "loads" : "earlier results",
                               percent_text(std::max(memory, chains)),
                               memory > chains ? "Issue several independent loads before using any, or prefetch."
                                               : "Work on several independent values at once."),
                   1 / std::max(evidence.utilisation(), 1e-3)});
}

}  // namespace kgauge
