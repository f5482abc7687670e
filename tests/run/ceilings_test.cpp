#include "run/ceilings.h"

#include <gmock/gmock.h>

#include "roofline/probes.h"
#include "roofline/store.h"

namespace kgauge {
namespace {

// A device of its own, whose probes find these bandwidths in turn. A negative one is found while it is busy.
struct FakeProbes {
  std::vector<double> gbps;
  size_t probes = 0;
  TempFolder unique;
  Prober prober{{.id = "cpu", .name = unique.path()}, *find_backend("cpu"), [this] {
                  const double found = gbps.at(probes++);
                  return Ceilings{.dram_gbps = std::abs(found), .units = {{"f32", 1}}, .busy = found < 0};
                }};

  // Of a kernel that moves 10 GB/s.
  Result place() {
    const Case c{{}, {}, std::make_shared<Problem>(Problem{.bytes = 1e6})};
    Result result = result_for(c);
    result.timing = {.median_us = 100, .ci_us = {100, 100}};
    add_rooflines(prober, {{c, result}});
    return result;
  }
  [[nodiscard]] std::optional<Ceilings> saved() const {
    return saved_ceilings(ceilings_key(prober.info, prober.backend));
  }
};

TEST(SavedCeilings, ServeLaterRuns) {
  FakeProbes device{{20}};
  device.place();
  EXPECT_DOUBLE_EQ(device.place().roofline->fraction, 0.5);
  EXPECT_EQ(device.saved().value().dram_gbps, 20);
}

TEST(SavedCeilings, AreNeverThoseOfABusyDevice) {
  FakeProbes device{{-4, 20}};
  for (int i = 0; i < 2; ++i) {
    const Result result = device.place();
    EXPECT_TRUE(result.roofline->at_most);
    EXPECT_EQ(result.roofline->impossible, "");
    EXPECT_THAT(result.notes, testing::ElementsAre(testing::HasSubstr("busy")));
  }
  EXPECT_FALSE(device.saved());
  EXPECT_EQ(ceilings_of(device.prober, true).dram_gbps, 20);
  EXPECT_TRUE(device.saved());
}

TEST(SavedCeilings, AreDoubtedBeforeAResultIs) {
  FakeProbes fresh{{4, 20}};
  EXPECT_EQ(fresh.place().roofline->impossible, "");
  FakeProbes old{{4, 20}};
  ceilings_of(old.prober, false);
  EXPECT_EQ(old.place().roofline->impossible, "");
  EXPECT_EQ(old.saved().value().dram_gbps, 20);
  FakeProbes right{{4, 3}};
  EXPECT_NE(right.place().roofline->impossible, "");
}

}  // namespace
}  // namespace kgauge
