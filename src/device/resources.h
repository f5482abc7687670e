// What one kernel takes of its device, as far as the compiler and the driver tell.
#pragma once

#include <optional>

#include "base/archive.h"

namespace kgauge {

struct Resources {
  std::string name;
  int count = 1;  // of its launches in one call
  // These three are of a thread. Local memory holds its spills, and the arrays that are not in registers.
  std::optional<int64_t> registers, spill_bytes, local_bytes;
  std::optional<int64_t> shared_bytes;  // of a block, static and dynamic
  std::optional<int64_t> block_threads, blocks;
  std::optional<int64_t> most_block_threads;  // that this kernel could have, where a driver tells no more than that
  std::optional<int64_t> blocks_per_unit;     // that can be resident at once
  std::optional<double> occupancy;            // their warps, as a share of those that a unit holds
  std::string occupancy_limit;                // "registers", "shared-memory", "blocks" or "warps"
  std::optional<double> waves;                // the grid, over the blocks that the device holds at once
  std::optional<double> tail;                 // the share of all waves' places that the last leaves empty
  std::optional<double> cores_busy;           // on a processor
  bool operator==(const Resources&) const = default;
};
void fields(Archive& archive, Resources& resources);

// Counts it with an equal one, if there is one.
void add_launch(std::vector<Resources>& all, const Resources& launch);

// Adds what only the compiler knows of the kernels of these names.
void add_compilers_figures(std::vector<Resources>& all, const std::vector<Resources>& compiled);

}  // namespace kgauge
