#include "gate/resource_changes.h"

#include <gtest/gtest.h>

namespace kgauge {
namespace {

TEST(ResourceChanges, NameOnlyWhatChanged) {
  const Resources base{.name = "k<8>", .registers = 96, .spill_bytes = 0, .local_bytes = 0, .blocks = 4};
  const Resources head{.name = "k<16>", .registers = 168, .spill_bytes = 40, .local_bytes = 40, .blocks = 4};
  EXPECT_EQ(resource_changes({base}, {head}), "registers 96 to 168, and it now spills 40 bytes");
  EXPECT_EQ(resource_changes({base}, {base}), "");
  EXPECT_EQ(resource_changes({base}, {base, head}), "launches 1 to 2");
  EXPECT_EQ(resource_changes({base, base}, {base, head}), "in k, registers 96 to 168, and it now spills 40 bytes");
  // As for a result of a release that had none.
  EXPECT_EQ(resource_changes({}, {head}), "");
}

}  // namespace
}  // namespace kgauge
