#include "roofline/store.h"

#include <gmock/gmock.h>

#include "base/files.h"
#include "roofline/bound.h"
#include "support/errors.h"
#include "support/variable.h"

namespace kgauge {
namespace {

const Ceilings kSaved{
    .name = "Abacus", .dram_gbps = 10, .caches = {{1e6, 40}}, .launch_us = 2, .units = {{"f32", 100}}, .probing_s = 3};

TEST(SavedCeilings, ComeBackUnderTheirKeyUnlessDamaged) {
  const TempFolder folder;
  const ScopedVariable cache("KGAUGE_CACHE_DIR", folder.path());
  save_ceilings("key", kSaved);
  const Ceilings back = saved_ceilings("key").value_or(Ceilings{});
  EXPECT_EQ(back.name, "Abacus");
  EXPECT_EQ(back.caches.at(0).gbps, 40);
  EXPECT_EQ(back.units.at(0).gflops, 100);
  EXPECT_EQ(back.probing_s, 0);
  EXPECT_FALSE(saved_ceilings("other"));
  const std::string whole = read_file(folder.path() / "ceilings/key.json");
  for (const std::string& damaged :
       {whole.substr(0, 40), std::string("[]"), replace_all(whole, "10.0", "0"), replace_all(whole, "100.0", "0")}) {
    folder.write("ceilings/key.json", damaged);
    EXPECT_FALSE(saved_ceilings("key")) << damaged;
  }
}

TEST(SavedCeilings, OnlyRiseWhenMeasuredAgain) {
  const Ceilings best =
      best_of({.dram_gbps = 12, .caches = {{1e6, 30}}, .launch_us = 3, .units = {{"f64", 5}, {"f32", 90}}}, kSaved);
  EXPECT_EQ(best.dram_gbps, 12);
  EXPECT_EQ(best.caches.at(0).gbps, 40);
  EXPECT_EQ(best.launch_us, 2);
  EXPECT_EQ(best.units.at(0).gflops, 5);
  EXPECT_EQ(best.units.at(1).gflops, 100);
}

TEST(NominalCeilings, AreFoundByAnySpelling) {
  for (const char* name : {"m4-pro", "M4 Pro", "m4_pro", "Apple M4 Pro"})
    EXPECT_EQ(nominal_ceilings(name).dram_gbps, 273);
  EXPECT_THAT(error_of([] { nominal_ceilings("h101"); }), testing::HasSubstr("did you mean 'h100'"));
  EXPECT_THAT(error_of([] { nominal_ceilings("a slide rule"); }), testing::HasSubstr("--list"));
}

TEST(NominalCeilings, EachHaveASourceAndUnitsThatBoundsKnow) {
  Strings known = units_for({"f8e4m3", "f32"}, {"i8"});
  append(known, units_for({"f64", "f64"}, {"f64"}));
  for (const Ceilings& part : nominal_ceilings()) {
    EXPECT_EQ(&nominal_ceilings(part.device), &part);
    EXPECT_FALSE(part.source.empty()) << part.device;
    EXPECT_GT(part.dram_gbps, 0) << part.device;
    EXPECT_NE(fastest_unit(part, {"f32"}), nullptr) << part.device;
    for (const UnitRoof& roof : part.units) EXPECT_THAT(known, testing::Contains(roof.unit)) << part.device;
  }
}

}  // namespace
}  // namespace kgauge
