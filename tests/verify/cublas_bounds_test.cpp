// The bound against a vendor's library, from one term to 65536. This needs a GPU.
#include <gmock/gmock.h>

#include "support/project.h"

namespace kgauge {
namespace {

TEST(CublasBounds, HoldForCublasAndCatchItsShortcuts) {
  KGAUGE_SKIP_WITHOUT("cuda");
  const Ran ran = Project().run({"check", repository("benchmarks/bounds.toml")});
  for (const nlohmann::json& c : ran.json.at("cases")) {
    if (c.at("status") == "skipped") continue;
    EXPECT_EQ(c.at("status"), c.at("kernel") == "sound" ? "ok" : "wrong") << c.at("id") << c.at("reason");
  }
  EXPECT_EQ(ran.count("ok"), 60);
  EXPECT_EQ(ran.count("wrong"), 27);
}

}  // namespace
}  // namespace kgauge
