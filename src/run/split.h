// Splits a suite over shards, and over the GPUs of one host. The split depends on the cases' names alone, so hosts that
// never talk to each other agree on it.
#pragma once

#include <set>

#include "model/origin.h"
#include "run/job.h"

namespace kgauge {

// "2/3".
Shard parse_shard(const std::string& text);

// The number of cases in each group that must stay together, by its key.
using GroupSizes = std::map<std::string, int64_t>;

// Gives each group, in the order of the keys, to the part that holds the fewest cases so far.
class Partitioner {
 public:
  explicit Partitioner(int parts);
  // Parts count from 0.
  std::map<std::string, int> assign(const GroupSizes& groups);

 private:
  std::set<std::pair<int64_t, int>> loads_;
};

// One shard's view of a suite that is assigned in several steps.
class Sharder {
 public:
  explicit Sharder(Shard shard) : shard_(std::move(shard)), partitioner_(shard_.count) {}

  // The keys that fall to this shard.
  std::set<std::string> take(const GroupSizes& groups);
  // Shards that were told different facts do not merge.
  void agree_on(const std::string& fact);
  [[nodiscard]] const Shard& shard() const { return shard_; }

 private:
  Shard shard_;
  Partitioner partitioner_;
};

// Names the group of a case.
using GroupKey = std::function<std::string(const Case&)>;

// Leaves each job the cases of the shard, if there is one, and each case of a pool on one device. Cases of different
// jobs that have one key stay together. Of the group keys, the first that leaves no shard or device idle is used, or
// else the last.
void split_jobs(const std::vector<Job*>& jobs, const std::vector<GroupKey>& keys, Sharder* sharder);
// The kernels at one point of the axes are compared with each other, so they are parted only if there are too few
// points.
void split_run(Job& job, Sharder* sharder);

}  // namespace kgauge
