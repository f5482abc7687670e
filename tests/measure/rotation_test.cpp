#include "measure/rotation.h"

#include <gtest/gtest.h>

namespace kgauge {
namespace {

constexpr int64_t kMiB = 1 << 20;
const DeviceInfo kGpu{
    .is_gpu = true, .memory_bytes = 80'000 * kMiB, .largest_buffer_bytes = 80'000 * kMiB, .cache_bytes = 50 * kMiB};

Footprint case_of_bytes(int64_t bytes, bool in_place = false) {
  Footprint c;
  c.tensors = {{.dtype = DType::U8, .shape = {bytes}, .input = true, .output = in_place, .fills = {{}}}};
  c.traffic_bytes = static_cast<double>(bytes);
  return c;
}

TEST(Rotation, PutsTwoCachesBetweenUsesOfACopy) {
  for (const int64_t mib : {1, 8, 33, 500}) {
    const Rotation rotation = plan_rotation(case_of_bytes(mib * kMiB), kGpu, true, 1);
    EXPECT_EQ(rotation.method(), "rotation");
    EXPECT_GE((rotation.copies - 1) * mib, 100);
    EXPECT_LT((rotation.copies - 2) * mib, 100);
  }
}

TEST(Rotation, PutsFourBetweenThemOnAProcessor) {
  DeviceInfo processor = kGpu;
  processor.is_gpu = false;
  EXPECT_EQ(plan_rotation(case_of_bytes(10 * kMiB), processor, true, 1).copies, 21);
}

TEST(Rotation, EvictsBetweenPassesForASmallCase) {
  const Rotation rotation = plan_rotation(case_of_bytes(4096), kGpu, true, 10);
  EXPECT_EQ(rotation.method(), "rotation+eviction");
  EXPECT_EQ(rotation.copies, 250);
}

TEST(Rotation, CountsOnlyTheBytesThatTheKernelTouches) {
  Footprint gather = case_of_bytes(100 * kMiB);
  gather.traffic_bytes = 10 * kMiB;
  EXPECT_EQ(plan_rotation(gather, kGpu, true, 1).copies, 11);
}

TEST(Rotation, FlushesWhereItCannotRotate) {
  Footprint pinned = case_of_bytes(kMiB);
  pinned.rotates = false;
  for (const Footprint& c : {pinned, case_of_bytes(30'000 * kMiB)}) {
    const Rotation rotation = plan_rotation(c, kGpu, true, 8);
    EXPECT_EQ(rotation.method(), "flush");
    EXPECT_EQ(rotation.batch, 1);
  }
}

TEST(Rotation, LetsRestoredDataLeaveTheCacheToo) {
  EXPECT_GE(plan_rotation(case_of_bytes(10 * kMiB, true), kGpu, true, 1).copies / 2, 11);
}

TEST(Rotation, ReusesOneCopyWhenWarmUnlessItMustBeRestored) {
  EXPECT_EQ(plan_rotation(case_of_bytes(kMiB), kGpu, false, 8).copies, 1);
  EXPECT_EQ(plan_rotation(case_of_bytes(kMiB, true), kGpu, false, 8).copies, 8);
}

TEST(Rotation, AlsoEvictsWhereItMayTouchLittleOfWhatIsCounted) {
  Footprint table = case_of_bytes(1000 * kMiB);
  table.traffic_at_most = true;
  const Rotation rotation = plan_rotation(table, kGpu, true, 1);
  EXPECT_EQ(rotation.method(), "rotation+eviction");
  EXPECT_EQ(rotation.copies, 2);
}

}  // namespace
}  // namespace kgauge
