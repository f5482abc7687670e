// How a spec adapts to its device.
#include <gmock/gmock.h>

#include "model/result.h"
#include "spec/spec_fixture.h"

namespace kgauge {
namespace {

class SpecOnADevice : public SpecFixture {
 protected:
  static std::string sizes(const Spec& spec, bool is_gpu, bool beside_gpu = false) {
    DeviceChoice device = described(find_backend("cpu"));
    device.info.is_gpu = is_gpu;
    device.beside_gpu = beside_gpu;
    Strings all;
    for (const Case& c : expand_spec(spec, device).cases)
      all.push_back(format_scope(c.axes) + (contains(c.problem->notes, kCutDownNote) ? "*" : ""));
    return join(all, " ");
  }

  const std::string two_sizes = "axes = { n = [8, 9], m = 1 }\nno_gpu = { n = 2 }" + kCpuKernel;
};

TEST_F(SpecOnADevice, TakesSmallerSizesWithNoGpuAndSaysSo) {
  EXPECT_EQ(sizes(parse(two_sizes), true), "n=8,m=1 n=9,m=1");
  EXPECT_EQ(sizes(parse(two_sizes), false), "n=2,m=1*");
  EXPECT_EQ(sizes(parse(two_sizes), false, true), "n=2,m=1*");
}

TEST_F(SpecOnADevice, GivesBothSidesOfAnOffloadTheSameSizes) {
  EXPECT_EQ(sizes(parse("offload = true\n" + two_sizes), false, true), "n=8,m=1 n=9,m=1");
  EXPECT_EQ(sizes(parse("offload = true\n" + two_sizes), false), "n=2,m=1*");
}

TEST_F(SpecOnADevice, KeepsTheSizesThatTheUserGave) {
  Spec spec = parse(two_sizes);
  override_axis(spec, parse_axis_option("n=5"));
  EXPECT_EQ(sizes(spec, false), "n=5,m=1");
  EXPECT_EQ(sizes(parse("op = 'rmsnorm'\naxes = { rows = 3, d = 4, T = 'f32' }" + kCpuKernel), false),
            "rows=3,d=4,T=f32");
  EXPECT_EQ(sizes(parse("op = 'silu'\naxes = { T = 'f32' }" + kCpuKernel), false), "rows=512,d=4096,T=f32*");
}

TEST_F(SpecOnADevice, DerivesAKernelsOwnValuesWithoutChangingItsId) {
  const Case c = first(kVectors + kCudaKernel +
                       "params = { B = 2 }\nlet = { blocks = 'n * device.units // B' }\n"
                       "where = 'blocks > 1'\ngrid = ['blocks']\nblock = ['B']");
  EXPECT_EQ(c.id, "s/k/n=8,B=2");
  EXPECT_EQ(c.implementation.codes.at(0).launches.at(0).grid, Shape{16});
}

TEST_F(SpecOnADevice, SaysWhyAKernelIsLeftOut) {
  EXPECT_EQ(skip_reason(first(kVectors + kCudaKernel + "where = 'device.capability >= 90'\nwhy = 'it needs Hopper'")),
            "excluded by where = \"device.capability >= 90\": it needs Hopper");
}

TEST_F(SpecOnADevice, RefusesMistakesInTheseKeys) {
  EXPECT_TRUE(refuses(kVectors + "[no_gpu]\nm = 1 #!" + kCpuKernel, "[no_gpu] names 'm'", "n"));
  EXPECT_TRUE(refuses(kVectors + kCpuKernel + "let = { n = 1 } #!", "already an axis", "another name"));
  EXPECT_TRUE(refuses(kVectors + kCpuKernel + "why = 'so' #!", "has none", "remove `why`"));
  EXPECT_TRUE(refuses("offload = 'yes' #!" + kCpuKernel, "true or false", "without quotes"));
}

}  // namespace
}  // namespace kgauge
