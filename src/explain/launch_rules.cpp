// Whether a launch fills the device: its blocks, its waves and its occupancy.
#include <algorithm>

#include "explain/evidence.h"

namespace kgauge {
namespace {

// A unit that is this busy sets the pace, and more warps would only queue for it.
constexpr double kSaturated = 0.7;
// Plain loads hide the latency of DRAM from about this occupancy on.
constexpr double kEnoughOccupancy = 0.5, kLowOccupancy = 0.26;

// The share of the time that more warps could win.
double room_for_warps(const Evidence& e) { return std::clamp(1 - e.utilisation() / kSaturated, 0.0, 1.0); }

// Such kernels keep their loads in flight with few warps, on purpose.
bool hides_latency_itself(const Evidence& e) {
  if (e.has({InstructionKind::AsyncCopy})) return true;
  // A library's kernel shows no instructions, and may copy asynchronously.
  if (e.uses_tensor_cores().value_or(false)) return e.is_compute_bound() || e.profile.sites.empty();
  return e.counters() == nullptr && e.is_compute_bound();
}

std::optional<Lead> too_few_blocks(const Evidence& e) {
  const auto blocks = static_cast<double>(*e.resources.blocks);
  const auto units = static_cast<double>(e.device.units);
  constexpr const char* kAdvice = "Give each block less work, or split a reduction over blocks";
  if (blocks < 0.8 * units) {
    return Lead{Bottleneck::TooFewBlocks, 1 - blocks / units, e.profile.launch,
                fmt::format("It has {} for {} units, so {} of the device is idle. {}.",
                            count_of(*e.resources.blocks, "block"), units, percent_text(1 - blocks / units), kAdvice)};
  }
  if (!e.resources.waves || *e.resources.waves > 0.5 || hides_latency_itself(e)) return std::nullopt;
  const double reached = *e.resources.occupancy * *e.resources.waves;
  if (reached > kLowOccupancy) return std::nullopt;
  return Lead{Bottleneck::TooFewBlocks, std::min(1 - reached / kEnoughOccupancy, room_for_warps(e)), e.profile.launch,
              fmt::format("Its {} blocks fill {} of the device's warps, and there is room for {}. {}.", blocks,
                          percent_text(reached), *e.resources.blocks_per_unit * e.device.units, kAdvice),
              1 / *e.resources.waves};
}

std::optional<Lead> tail(const Evidence& e) {
  constexpr double kRampUs = 2;
  const double each = static_cast<double>(*e.resources.blocks) / static_cast<double>(e.device.units);
  if (each < 1) return std::nullopt;
  // The blocks of a last wave run faster for having their units to themselves, unless latency sets their pace.
  double idle = 1 - each / std::ceil(each);
  if (e.resources.waves > 1 && e.counters() != nullptr && room_for_warps(e) > 0.2)
    idle = std::max(idle, *e.resources.tail);
  const double ramps = kRampUs * e.resources.count / e.time_us;
  const double measured =
      e.counters() != nullptr && e.counters()->active_units > 0 ? 1 - e.counters()->active_units - ramps : 0;
  if (measured > idle + 0.1) {
    return Lead{
        Bottleneck::Tail, measured, e.profile.launch,
        fmt::format("Its units have no work for {} of the time, so some blocks take far longer than others. Even out "
                    "their work, or start the longest first.",
                    percent_text(measured)),
        1 / e.counters()->active_units};
  }
  const int64_t wave = e.resources.waves > 1 ? *e.resources.blocks_per_unit * e.device.units : e.device.units;
  return Lead{
      Bottleneck::Tail, idle, e.profile.launch,
      fmt::format("Its {} blocks make {:.2f} waves of {}, and the last leaves most of its places empty. Use smaller "
                  "blocks of work, or a grid that is a multiple of {}.",
                  *e.resources.blocks, static_cast<double>(*e.resources.blocks) / static_cast<double>(wave), wave,
                  wave),
      1 / (1 - std::max(idle, e.resources.tail.value_or(0)))};
}

std::optional<Lead> low_occupancy(const Evidence& e) {
  const Resources& r = e.resources;
  if (!r.occupancy || *r.waves < 0.9 || hides_latency_itself(e)) return std::nullopt;
  // A block of less than a warp leaves lanes empty too.
  const double threads =
      static_cast<double>(*r.blocks_per_unit * *r.block_threads) / static_cast<double>(e.device.threads_per_unit);
  if (threads > kLowOccupancy) return std::nullopt;
  const std::string why =
      r.occupancy_limit == "registers"
          ? fmt::format("each has {} registers. Keep fewer values alive, or cap them with __launch_bounds__",
                        *r.registers)
      : r.occupancy_limit == "shared-memory"
          ? fmt::format("each block has {} of shared memory. Use less, or more threads in a block",
                        human_bytes(static_cast<double>(*r.shared_bytes)))
          : fmt::format("a block has only {}. Use blocks of 128 or more", count_of(*r.block_threads, "thread"));
  return Lead{Bottleneck::LowOccupancy, std::min(1 - threads / kEnoughOccupancy, room_for_warps(e)), e.profile.launch,
              fmt::format("A unit holds {} of the threads that it could, too few to hide latency, because {}.",
                          percent_text(threads), why),
              1 / threads};
}

}  // namespace

void look_at_launch(const Evidence& evidence, Leads& leads) {
  if (!evidence.resources.blocks) return;
  for (const auto rule : {too_few_blocks, tail, low_occupancy}) {
    if (std::optional<Lead> lead = rule(evidence)) leads.push_back(std::move(*lead));
  }
}

}  // namespace kgauge
