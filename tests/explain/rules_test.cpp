// The rules, on figures that are made up to show one cause at a time.
#include <gmock/gmock.h>

#include "explain/explain.h"
#include "report/results.h"
#include "support/h100.h"

namespace kgauge {
namespace {

using testing::HasSubstr;

// A kernel that streams 128 MB with loads of 16 bytes, and yet takes four times what it must.
class Rules : public testing::Test {
 protected:
  Rules() {
    result.bytes = 128e6;
    result.timing->busy_us = 200;
    result.roofline = {.bound = "memory", .roof = "dram", .bound_us = 50, .fraction = 0.25};
    result.resources = {{.name = "k",
                         .registers = 32,
                         .block_threads = 256,
                         .blocks = 105600,
                         .blocks_per_unit = 8,
                         .occupancy = 1,
                         .occupancy_limit = "warps",
                         .waves = 100,
                         .tail = 0}};
    kernel().sites = {{"k.cu", 3, InstructionKind::GlobalLoad, 16, 0, 1},
                      {"k.cu", 9, InstructionKind::GlobalStore, 16, 0, 1}};
    kernel().counters = {.time_us = 200,
                         .dram_read_bytes = 64e6,
                         .dram_write_bytes = 64e6,
                         .l2_read_bytes = 64e6,
                         .l2_write_bytes = 64e6,
                         .load_requests = 125e3,
                         .load_sectors = 2e6,
                         .store_requests = 125e3,
                         .store_sectors = 2e6,
                         .active_lanes = 1,
                         .active_units = 0.99,
                         .utilisation = {.dram = 0.25},
                         .stalls = {.running = 1}};
  }
  KernelProfile& kernel() { return (result.profile ? *result.profile : result.profile.emplace()).kernel("k"); }
  Counters& counters() { return *kernel().counters; }
  void add_line(int line, InstructionKind kind, const Stalls& samples = {}) {
    kernel().sites.push_back({"k.cu", line, kind, 4, 0, 1, samples});
  }
  [[nodiscard]] std::vector<Finding> findings() const { return findings_of(result, h100_info(), 2); }
  // "cause:line" of each.
  [[nodiscard]] std::string found() const {
    Strings all;
    for (const Finding& each : findings()) all.push_back(fmt::format("{}:{}", name_of(each.cause), each.where.line));
    return join(all, " ");
  }

  Result result = timed_result("k", 200);
};

TEST_F(Rules, AccuseNothingWithoutEvidence) {
  EXPECT_EQ(found(), "");
  result.profile.reset();
  result.resources.clear();
  result.roofline.reset();
  EXPECT_EQ(found(), "");
}

TEST_F(Rules, GiveAKernelAtItsRoofNoAdvice) {
  counters().store_sectors = 64e6;
  result.roofline = {.bound = "memory", .roof = "dram", .bound_us = 180, .fraction = 0.9};
  EXPECT_EQ(found(), "at-roof:0");
  // A roof that may be too low proves nothing.
  result.roofline->at_most = true;
  EXPECT_THAT(found(), testing::Not(HasSubstr("at-roof")));
}

TEST_F(Rules, GiveAWrongKernelNone) {
  result.resources[0].blocks = 4;
  EXPECT_EQ(found(), "too-few-blocks:0");
  result.status = Status::Wrong;
  EXPECT_EQ(found(), "");
}

TEST_F(Rules, TellScatteredStoresFromScatteredLoadsAndFromRereads) {
  counters().utilisation.l2 = 0.7;
  counters().l2_write_bytes = 512e6;
  counters().store_requests = 500e3;
  counters().store_sectors = 16e6;
  kernel().sites[1].bytes = 4;
  EXPECT_EQ(found(), "uncoalesced:9");
  EXPECT_THAT(findings()[0].text, HasSubstr("store touches 32.0 sectors of 32 bytes, where 4 would"));
  EXPECT_EQ(findings()[0].speedup_at_most, 4);
}

TEST_F(Rules, SetTrafficAgainstTheFormulasLeast) {
  counters().dram_read_bytes = 333e6;
  counters().utilisation.dram = 0.8;
  EXPECT_EQ(found(), "rereads:3");
  EXPECT_THAT(findings()[0].text, HasSubstr("3.1 times the bytes that it must through DRAM"));
  EXPECT_NEAR(findings()[0].speedup_at_most.value(), 3.1, 0.01);
}

TEST_F(Rules, LayBankConflictsToTheLineThatWaits) {
  add_line(5, InstructionKind::SharedStore, {.shared = 10});
  add_line(7, InstructionKind::SharedLoad, {.shared = 300});
  counters().utilisation.l1 = 0.8;
  counters().shared_wavefronts = 17e6;
  counters().bank_conflicts = 16e6;
  EXPECT_EQ(found(), "bank-conflicts:7");
  counters().shared_wavefronts = 1e6;
  counters().bank_conflicts = 50e3;
  EXPECT_EQ(found(), "");
}

TEST_F(Rules, TellDivergenceFromABlockThatIsNoWholeWarp) {
  add_line(4, InstructionKind::Branch);
  add_line(6, InstructionKind::Arithmetic, {.running = 100});
  counters().utilisation.issue = 0.9;
  counters().active_lanes = 0.5;
  EXPECT_EQ(found(), "divergence:4");
  result.resources[0].block_threads = 16;
  EXPECT_THAT(found(), testing::Not(HasSubstr("divergence")));
}

TEST_F(Rules, SeeAtomics) {
  add_line(6, InstructionKind::Atomic);
  counters().atomic_requests = 125e3;
  counters().utilisation.atomic = 0.8;
  EXPECT_EQ(found(), "atomics:6");
}

TEST_F(Rules, NameLatencyOnlyWhereNothingElseExplainsIt) {
  counters().stalls = {.running = 1, .memory = 20};
  EXPECT_EQ(found(), "latency:3");
  result.resources[0].blocks_per_unit = 1;
  result.resources[0].occupancy = 0.125;
  EXPECT_EQ(found(), "low-occupancy:0");
}

TEST_F(Rules, ExcuseFewWarpsOnTensorCoresOnlyIfTheirLoadsAreAsynchronous) {
  result.resources[0].blocks = 256;
  result.resources[0].occupancy = 0.25;
  result.resources[0].waves = 0.12;
  add_line(5, InstructionKind::Mma);
  EXPECT_THAT(found(), testing::StartsWith("too-few-blocks"));
  add_line(4, InstructionKind::AsyncCopy);
  EXPECT_THAT(found(), testing::Not(HasSubstr("too-few-blocks")));
}

TEST_F(Rules, SeeBlocksOfUnevenWork) {
  counters().active_units = 0.4;
  EXPECT_EQ(found(), "tail:0");
  EXPECT_EQ(findings()[0].speedup_at_most, 2.5);
}

TEST_F(Rules, SeeWhatHappensBetweenLaunches) {
  result.resources[0].count = 64;
  result.timing->busy_us = 120;
  EXPECT_EQ(found(), "launch-gaps:0");
  result.timing->host_us = 2000;
  EXPECT_EQ(found(), "host-bound:0 launch-gaps:0");
  EXPECT_EQ(findings()[0].speedup_at_most, 10);
}

TEST_F(Rules, GiveTheThreeCostliestInOrder) {
  add_line(5, InstructionKind::Barrier);
  add_line(6, InstructionKind::Atomic);
  result.resources[0].blocks = 13;
  counters().atomic_requests = 10;
  counters().utilisation.atomic = 0.2;
  counters().stalls = {.running = 1, .barrier = 2};
  counters().dram_read_bytes = 192e6;
  EXPECT_EQ(found(), "too-few-blocks:0 barriers:5 atomics:6");
}

TEST_F(Rules, WeighAKernelByItsShareOfTheCall) {
  result.resources.push_back({.name = "finish", .block_threads = 32, .blocks = 1});
  result.timing->kernels = {{"k", 1, 197}, {"finish", 1, 3}};
  EXPECT_EQ(found(), "");
  result.timing->kernels = {{"k", 1, 100}, {"finish", 1, 100}};
  EXPECT_EQ(found(), "too-few-blocks:0");
  EXPECT_EQ(findings()[0].kernel, "finish");
  EXPECT_EQ(findings()[0].speedup_at_most, 2);
}

}  // namespace
}  // namespace kgauge
