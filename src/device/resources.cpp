#include "device/resources.h"

namespace kgauge {

void fields(Archive& archive, Resources& resources) {
  auto& [name, count, registers, spill_bytes, local_bytes, shared_bytes, block_threads, blocks, most_block_threads,
         blocks_per_unit, occupancy, occupancy_limit, waves, tail, cores_busy] = resources;
  archive.all("name, count", name, count);
  archive.those_set("registers, spill_bytes, local_bytes, shared_bytes, block_threads, blocks, most_block_threads",
                    registers, spill_bytes, local_bytes, shared_bytes, block_threads, blocks, most_block_threads);
  archive.those_set("blocks_per_unit, occupancy, occupancy_limit, waves, tail, cores_busy", blocks_per_unit, occupancy,
                    occupancy_limit, waves, tail, cores_busy);
}

void add_launch(std::vector<Resources>& all, const Resources& launch) {
  for (Resources& known : all) {
    Resources counted = launch;
    counted.count = known.count;
    if (counted != known) continue;
    known.count += launch.count;
    return;
  }
  all.push_back(launch);
}

void add_compilers_figures(std::vector<Resources>& all, const std::vector<Resources>& compiled) {
  for (Resources& kernel : all) {
    for (const Resources& figures : compiled) {
      if (figures.name != kernel.name || figures.registers != kernel.registers) continue;
      kernel.spill_bytes = figures.spill_bytes;
      kernel.local_bytes = figures.local_bytes;
    }
  }
}

}  // namespace kgauge
