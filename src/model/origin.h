// Where results come from: the machine, and the part of a suite that it ran.
#pragma once

#include "device/facts.h"

namespace kgauge {

struct Machine {
  std::string version;  // of kgauge
  std::string date, os;
  std::vector<DeviceInfo> devices;
};

template <typename AnyArchive>
void fields(AnyArchive& archive, Machine& machine) {
  auto& [version, date, os, devices] = machine;
  archive.all("kgauge, date, os, devices", version, date, os, devices);
}

Machine this_machine(std::vector<DeviceInfo> devices);

// Slurm's arrays and GitHub's matrices end far below this.
constexpr int kMostShards = 100'000;

struct Shard {
  int index = 1, count = 1;  // it counts from 1
  std::string suite;         // a digest that is the same in all shards of one suite
  // Of a run: where each of its cases stands in the whole.
  std::vector<int64_t> positions;
};
KGAUGE_FIELDS(Shard, index, count, suite, positions)

}  // namespace kgauge
