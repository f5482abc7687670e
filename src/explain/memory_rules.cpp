// What a kernel moves through each level of memory, against what it must.
#include <algorithm>

#include "explain/evidence.h"

namespace kgauge {
namespace {

using enum InstructionKind;

// Without a listing, nothing less than this is known to be waste.
constexpr int kWidestAccessBytes = 16;
// An access that is merely misaligned takes a quarter more sectors.
constexpr double kWasteful = 1.8;
// L1 looks up a whole line of this many sectors in one cycle, and scattered sectors one by one.
constexpr double kSectorsInLine = 4;
// No kernel keeps a cache busier than this.
constexpr double kFullCache = 0.8;

// Of loads, or of stores.
struct Accesses {
  double requests = 0, sectors = 0;
  double ideal = 0;  // sectors for one request

  [[nodiscard]] double each() const { return requests > 0 ? sectors / requests : 0; }
  [[nodiscard]] double excess() const { return each() >= kWasteful * ideal ? sectors - ideal * requests : 0; }
  [[nodiscard]] double cycles() const { return std::max((sectors - excess()) / kSectorsInLine, requests) + excess(); }
};

class MemoryRules {
 public:
  explicit MemoryRules(const Evidence& evidence) : e_(evidence) {
    if (e_.counters() == nullptr) return;
    c_ = *e_.counters();
    const auto ideal = [&](Kinds kinds) {
      return (e_.widest(kinds) > 0 ? e_.widest(kinds) : kWidestAccessBytes) * kWarpThreads / kSectorBytes;
    };
    loads_ = {c_.load_requests, c_.load_sectors, ideal({GlobalLoad, AsyncCopy})};
    stores_ = {c_.store_requests, c_.store_sectors, ideal({GlobalStore})};
    l1_cycles_ =
        std::max(loads_.cycles() + stores_.cycles() + c_.shared_wavefronts + c_.local_sectors / kSectorsInLine, 1.0);
    pressure_ = std::min(std::max({c_.utilisation.l1 / kFullCache, c_.utilisation.l2 / kFullCache, c_.utilisation.dram,
                                   e_.stalled_on({&Stalls::memory, &Stalls::memory_queue, &Stalls::shared})}),
                         1.0);
  }

  Leads run() {
    spills();
    narrow_loads();
    if (e_.counters() == nullptr) {
      rereads_in_code();
    } else {
      uncoalesced();
      bank_conflicts();
      rereads_from_l2();
      rereads_from_l1();
    }
    return leads_;
  }

  [[nodiscard]] double wasted_sectors() const { return loads_.excess() + stores_.excess() + c_.local_sectors; }

 private:
  void uncoalesced() {
    const bool of_stores = stores_.excess() > loads_.excess();
    const Accesses& worst = of_stores ? stores_ : loads_;
    if (worst.excess() <= 0) return;
    leads_.push_back({Bottleneck::Uncoalesced, pressure_ * (loads_.excess() + stores_.excess()) / l1_cycles_,
                      e_.line_of({of_stores ? GlobalStore : GlobalLoad}),
                      fmt::format("A warp's {} touches {:.1f} sectors of 32 bytes, where {:g} would hold its data. Let "
                                  "neighbouring threads take neighbouring addresses, through shared memory if need be.",
                                  of_stores ? "store" : "load", worst.each(), worst.ideal)});
  }

  void bank_conflicts() {
    constexpr double kLeastShare = 0.25;
    if (c_.bank_conflicts < kLeastShare * c_.shared_wavefronts || c_.bank_conflicts >= c_.shared_wavefronts) return;
    // Two atomics on one address count as a conflict too.
    if (c_.shared_atomic_wavefronts > c_.shared_wavefronts / 2) return;
    const double ways = c_.shared_wavefronts / (c_.shared_wavefronts - c_.bank_conflicts);
    const double pace = std::min(std::max(c_.utilisation.l1 / kFullCache, e_.stalled_on({&Stalls::shared})), 1.0);
    leads_.push_back(
        {Bottleneck::BankConflicts, pace * c_.bank_conflicts / l1_cycles_, e_.line_of({SharedLoad, SharedStore}),
         fmt::format("Shared memory takes {:.1f} times the cycles that it needs, because threads of a warp meet "
                     "in one bank. Pad each row by an element, or swizzle the index.",
                     ways),
         ways});
  }

  void spills() {
    // The slow path of sin and cos keeps this much in local memory.
    constexpr int64_t kLibraryFrameBytes = 40;
    const int64_t spilt = e_.resources.spill_bytes.value_or(0);
    const int64_t local = e_.resources.local_bytes.value_or(0);
    if (e_.counters() != nullptr ? c_.local_sectors <= 0 : spilt == 0 && local <= kLibraryFrameBytes) return;
    const double counted = pressure_ * c_.local_sectors / kSectorsInLine / l1_cycles_;
    // OpenCL's drivers may count registers as private memory, so that alone is no evidence.
    const double cost = e_.is_sampled()            ? std::max(e_.share_of({Local}), counted)
                        : e_.counters() != nullptr ? counted
                                                   : std::sqrt(e_.share_of({Local}));
    leads_.push_back(
        {Bottleneck::Spills, cost, e_.line_of({Local}),
         spilt > 0
             ? fmt::format("With {} registers, each thread spills {} bytes to local memory. Allow it more registers, "
                           "or give it a smaller tile.",
                           e_.resources.registers.value_or(0), spilt)
             : fmt::format("Each thread keeps {}in local memory, as it must an array that it indexes by a variable. "
                           "Unroll the loops over it, so that the indices are constants.",
                           local > 0 ? fmt::format("{} bytes ", local) : "values ")});
  }

  void narrow_loads() {
    const int bytes = e_.widest({GlobalLoad, AsyncCopy});
    if (bytes == 0 || bytes > 4 || e_.has({AsyncCopy}) || loads_.excess() > 0) return;
    // The time that loads of this width take beyond those of 16 bytes, in a kernel that only streams.
    const double cost = bytes == 1 ? 0.7 : bytes == 2 ? 0.5 : 0.2;
    leads_.push_back(
        {Bottleneck::NarrowLoads, e_.is_compute_bound() ? 0.8 * cost : cost, e_.line_of({GlobalLoad}),
         fmt::format("Its widest load from global memory is of {}. Load 16 at once, as a float4 or a uint4, to keep "
                     "more in flight with fewer instructions.",
                     count_of(bytes, "byte")),
         static_cast<double>(kWidestAccessBytes) / bytes});
  }

  void rereads_from_l2() {
    constexpr double kLeastTimes = 1.8;
    const double times = (c_.l2_read_bytes + c_.l2_write_bytes - wasted_sectors() * kSectorBytes) / e_.result.bytes;
    if (e_.result.bytes <= 0 || times < kLeastTimes || c_.utilisation.l2 < 0.9 * e_.utilisation()) return;
    leads_.push_back(
        {Bottleneck::Rereads, (1 - 1 / times) * std::min(c_.utilisation.l2 / kFullCache, 1.0),
         e_.line_of({GlobalLoad, AsyncCopy}),
         fmt::format("It moves {:.1f} times the bytes that it must through L2, which is {} busy. Keep what a block "
                     "reuses in shared memory or registers, with a larger tile.",
                     times, percent_text(c_.utilisation.l2)),
         times});
  }

  void rereads_from_l1() {
    constexpr double kLeastTimes = 4, kLeastBusy = 0.4;
    const double global = loads_.cycles() - loads_.excess();
    const double shared = c_.shared_wavefronts - c_.bank_conflicts - c_.shared_atomic_wavefronts;
    const double times = (global + shared) * kWavefrontBytes / e_.result.bytes;
    if (e_.result.bytes <= 0 || times < kLeastTimes || c_.utilisation.l1 < std::max(kLeastBusy, 0.9 * e_.utilisation()))
      return;
    // The loads that a warp repeats for its other branch are charged to divergence.
    const double pace =
        std::min(c_.utilisation.l1 / kFullCache, 1.0) * (global + shared) / l1_cycles_ * c_.active_lanes;
    leads_.push_back({Bottleneck::Rereads, std::max(pace - e_.of_roof(), 0.0) * (1 - 1 / times),
                      e_.line_of({shared > global ? SharedLoad : GlobalLoad}),
                      fmt::format("It moves {:.0f} times the bytes that it must through {}, which is {} busy. {}",
                                  times, shared > global ? "shared memory" : "L1", percent_text(c_.utilisation.l1),
                                  reuse_advice(shared > global)),
                      times});
  }

  // A unit does four operations for each load that it can take.
  void rereads_in_code() {
    constexpr double kMostLoadsPerOperation = 0.25;
    const int global = e_.in_inner_loops({GlobalLoad});
    const int shared = e_.in_inner_loops({SharedLoad});
    const int operations = e_.in_inner_loops({Arithmetic});
    const double ratio = static_cast<double>(global + shared) / std::max(operations, 1);
    if (!e_.is_compute_bound() || e_.has({Mma}) || operations == 0 || ratio <= kMostLoadsPerOperation) return;
    leads_.push_back(
        {Bottleneck::Rereads, 1 - kMostLoadsPerOperation / ratio,
         e_.line_of({shared > global ? SharedLoad : GlobalLoad}),
         fmt::format("Its inner loop has {} loads, mostly from {} memory, for {} arithmetic instructions. {}",
                     global + shared, shared > global ? "shared" : "global", operations,
                     reuse_advice(shared > global))});
  }

  static const char* reuse_advice(bool from_shared) {
    return from_shared ? "Let each thread compute a tile of outputs, so that it reuses its operands from registers."
                       : "Stage tiles in shared memory, and let each thread reuse its operands for several outputs.";
  }

  const Evidence& e_;
  Leads leads_;
  Counters c_;
  Accesses loads_, stores_;
  double l1_cycles_ = 1;
  double pressure_ = 0;  // how far memory of any level sets the pace
};

}  // namespace

void look_at_memory(const Evidence& evidence, Leads& leads) { append(leads, MemoryRules(evidence).run()); }

double wasted_sectors(const Evidence& evidence) { return MemoryRules(evidence).wasted_sectors(); }

}  // namespace kgauge
