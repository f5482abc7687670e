#include "device/cuda/trace.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"

namespace kgauge {
namespace {

// Once a chain has overflowed the driver's queue, the GPU catches up with the host and waits for it. Its first launches
// did run back to back, so no gap is left longer than theirs.
void close_gaps(std::vector<Operation>& operations) {
  std::vector<uint64_t> gaps_ns;
  for (uint64_t reached_ns = operations[0].start_ns; const Operation& operation : operations) {
    gaps_ns.push_back(operation.start_ns - std::min(reached_ns, operation.start_ns));
    reached_ns = std::max(reached_ns, operation.end_ns);
  }
  std::vector<uint64_t> queued_ns(gaps_ns.begin() + 1, gaps_ns.begin() + kSurelyQueued);
  std::sort(queued_ns.begin(), queued_ns.end());
  const uint64_t usual_ns = queued_ns[queued_ns.size() / 2];
  uint64_t closed_ns = 0;
  for (size_t i = kSurelyQueued; i < operations.size(); ++i) {
    closed_ns += gaps_ns[i] - std::min(gaps_ns[i], usual_ns);
    operations[i].start_ns -= closed_ns;
    operations[i].end_ns -= closed_ns;
  }
}

void complete_sample(Sample& sample, std::vector<Operation> operations, const Pacer::Enqueued& enqueued) {
  sample.host_us = enqueued.host_s * 1e6;
  sample.host_paced = enqueued.hold != Pacer::Hold::Kept && operations.size() > 1;
  if (enqueued.hold == Pacer::Hold::GaveUp && operations.size() > kSurelyQueued && sample.host_copies == 0)
    close_gaps(operations);
  sample.uncounted &= operations.empty();
  if (sample.uncounted) sample.kernels = 1;
  set_times(sample, std::move(operations));
}

}  // namespace

std::vector<Sample> samples_of(std::vector<Activity> activities, const std::vector<Bracket>& brackets,
                               const std::vector<uint32_t>& ordered_streams, bool list_launches) {
  using Kind = Activity::Kind;
  std::sort(activities.begin(), activities.end(), [](const Activity& a, const Activity& b) {
    return std::tie(a.correlation, a.operation.start_ns) < std::tie(b.correlation, b.operation.start_ns);
  });
  std::vector<Sample> samples(brackets.size());
  std::vector<std::vector<Operation>> operations(brackets.size());
  std::map<uint32_t, uint64_t> reached_ns;  // by stream
  size_t at = 0;
  for (auto [kind, correlation, stream, operation, usage] : activities) {
    const bool has_time = operation.start_ns != 0 && operation.end_ns >= operation.start_ns;
    // A dependent launch starts while the kernel in front is still running, and waits for it. That wait is not its
    // time.
    operation.start_ns = std::min(std::max(operation.start_ns, reached_ns[stream]), operation.end_ns);
    reached_ns[stream] = std::max(reached_ns[stream], operation.end_ns);
    while (at < brackets.size() && correlation >= brackets[at].last) ++at;
    if (at == brackets.size() || correlation < brackets[at].first) continue;
    Sample& sample = samples[at];
    if (kind == Kind::GraphLaunch) {
      sample.uncounted = true;
      continue;
    }
    sample.lost |= !has_time;
    ++(kind == Kind::Kernel ? sample.kernels : kind == Kind::HostCopy ? sample.host_copies : sample.device_copies);
    sample.side_stream |= !contains(ordered_streams, stream);
    sample.on_default_stream |= stream == ordered_streams.back();
    operations[at].push_back(operation);
    if (!list_launches || kind != Kind::Kernel) continue;
    sample.launches.push_back({.name = std::string(operation.name),
                               .registers = usage.registers,
                               .local_bytes = usage.local_bytes,
                               .shared_bytes = usage.shared_bytes,
                               .block_threads = usage.block_threads,
                               .blocks = usage.blocks});
  }
  for (size_t i = 0; i < samples.size(); ++i)
    complete_sample(samples[i], std::move(operations[i]), brackets[i].enqueued);
  return samples;
}

}  // namespace kgauge
