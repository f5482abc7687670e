// What a device's counters and samples show of one call.
#pragma once

#include <map>

#include "device/listing.h"
#include "device/timer.h"

namespace kgauge {

// What a warp was doing when it was sampled. On a processor every sample is `running`.
struct Stalls {
  double running = 0;       // it issued an instruction, or could have
  double memory = 0;        // waits for a load from global or local memory
  double memory_queue = 0;  // waits for room in the queue to memory, or for stores to drain
  double shared = 0;        // waits for shared memory, a shuffle or a special function
  double barrier = 0, pipe = 0;
  double dependency = 0;  // waits for the result of arithmetic
  double other = 0;

  [[nodiscard]] double total() const {
    return running + memory + memory_queue + shared + barrier + pipe + dependency + other;
  }
  bool operator==(const Stalls&) const = default;
};
void fields(Archive& archive, Stalls& stalls);

// Shares of each unit's peak rate.
struct Utilisation {
  double dram = 0, l2 = 0, l1 = 0, issue = 0, fma = 0, alu = 0, f64 = 0, tensor = 0, special = 0;
  double atomic = 0;  // of the busiest slice of L2

  // With its name, for people.
  [[nodiscard]] std::pair<std::string, double> busiest() const;
};
KGAUGE_FIELDS(Utilisation, dram, l2, l1, issue, fma, alu, f64, tensor, special, atomic)

// A request is one warp's instruction. It touches sectors of global memory, or takes wavefronts in shared memory.
constexpr double kSectorBytes = 32, kWavefrontBytes = 128, kWarpThreads = 32;

struct Counters {
  double time_us = 0;  // under the profiler
  double dram_read_bytes = 0, dram_write_bytes = 0, l2_read_bytes = 0, l2_write_bytes = 0;
  double load_requests = 0, load_sectors = 0, store_requests = 0, store_sectors = 0, local_sectors = 0;
  double shared_wavefronts = 0, bank_conflicts = 0, atomic_requests = 0, shared_atomic_wavefronts = 0;
  double instructions = 0;
  // Shares: of a warp's threads that take part in an instruction, of a unit's warps that are resident, and of the time
  // in which a unit has any.
  double active_lanes = 0, occupancy = 0, active_units = 0;
  Utilisation utilisation;
  Stalls stalls;  // in warps for each issued instruction
};
KGAUGE_FIELDS(Counters, time_us, dram_read_bytes, dram_write_bytes, l2_read_bytes, l2_write_bytes, load_requests,
              load_sectors, store_requests, store_sectors, local_sectors, shared_wavefronts, bank_conflicts,
              atomic_requests, shared_atomic_wavefronts, instructions, active_lanes, occupancy, active_units,
              utilisation, stalls)

// The instructions of one kind and width on one line of source.
struct Site {
  std::string file;
  int line = 0;
  InstructionKind kind = InstructionKind::Other;
  int bytes = 0;
  int depth = 0;  // of the loops around them
  int instructions = 0;
  Stalls samples;  // charged to what was waited for, and not to what waited
};
KGAUGE_FIELDS(Site, file, line, kind, bytes, depth, instructions, samples)

// All launches of one kernel in a call.
struct KernelProfile {
  std::string name;
  Location launch;  // in the spec, if it is there
  std::optional<Counters> counters;
  std::vector<Site> sites;
};
KGAUGE_FIELDS(KernelProfile, name, launch, counters, sites)

struct SourceText {
  std::string file;
  int first_line = 1;
  Strings lines;
};
KGAUGE_FIELDS(SourceText, file, first_line, lines)

struct Profile {
  std::vector<KernelProfile> kernels;
  std::vector<Remark> remarks;
  std::vector<SourceText> sources;
  std::optional<double> cores_busy;
  // The least time for its FLOPs without the matrix units, if it may use them.
  std::optional<double> without_tensor_us;
  Strings gaps;  // what could not be looked at, why, and what to do

  // Adds it if it is not there.
  KernelProfile& kernel(const std::string& name);
};
KGAUGE_FIELDS(Profile, kernels, remarks, sources, cores_busy, without_tensor_us, gaps)

struct LoadedCode {
  Listing listing;
  uintptr_t address = 0;  // of host code, in this process
};

struct ProfileRequest {
  // Takes one sample on the next copy of the tensors, in the cache regime of the timing.
  std::function<void(Timer&)> replay;
  int64_t calls = 1;  // in one sample
  double call_us = 0;
  std::vector<LoadedCode> code;
  Strings images;  // machine code that a callable has loaded, in the backend's own form
  bool counters = true;

  // One sample that is not timed. `around` must run the work that it is given.
  void replay_within(const std::function<void(const std::function<void()>& work)>& around) const;
};

// By the offsets of instructions.
using PcSamples = std::map<uint64_t, Stalls>;
// Adds the function's instructions to the sites, with their samples.
void add_sites(std::vector<Site>& sites, const CompiledFunction& function, const PcSamples& samples);

}  // namespace kgauge
