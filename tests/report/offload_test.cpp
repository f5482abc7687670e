#include "report/offload.h"

#include <gmock/gmock.h>

#include "report/results.h"
#include "report/table.h"

namespace kgauge {
namespace {

Result host_side(int64_t n, double time_us, const std::string& kernel = "loop", DType type = DType::F32) {
  Result result = timed_result(kernel, time_us);
  result.axes = {{"n", n}, {"T", type}};
  result.flops = n;
  result.offload = Offload::Host;
  return result;
}

Result device_side(int64_t n, double time_us, double with_copies_us, DType type = DType::F32) {
  Result result = on_device(host_side(n, time_us, "tiled", type), "cuda:0");
  result.offload = Offload::Device;
  result.timing->round_trip_us = with_copies_us;
  return result;
}

// What stands between the last of the usual tables and the totals.
std::string offload_text(const Report& report) {
  const std::string text = report_text(report);
  const size_t first = text.find("\nadd: ");
  return first == std::string::npos ? "" : text.substr(first, text.rfind("\n\n") + 1 - first);
}

TEST(OffloadTable, SetsTheSidesNextToEachOther) {
  EXPECT_EQ(offload_text({{device_side(64, 10, 50), device_side(8, 4, 20), device_side(64, 5, 200, DType::F16),
                           host_side(8, 2), host_side(64, 400), host_side(64, 100, "blas")}}),
            "\nadd: cuda:0 against cpu, times in µs\n"
            "case        kernels               cpu  cuda:0  speed-up  with copies  speed-up  max error  launches\n"
            "n=8,T=f32   loop, tiled         2.000   4.000     0.50x        20.00     0.10x      0.001         1\n"
            "n=64,T=f32  blas, tiled         100.0   10.00    10.00x        50.00     2.00x      0.001         1\n"
            "n=64,T=f16  blas in f32, tiled  100.0   5.000    20.00x        200.0     0.50x      0.001         1\n"
            "T=f32: cuda:0 wins from n=64; with the copies it wins from n=64\n"
            "T=f16: cuda:0 wins; with the copies it loses\n");
}

TEST(OffloadTable, NamesOnlyASizeFromWhichTheDeviceKeepsWinning) {
  const Report report{{device_side(1, 1, 9), device_side(2, 9, 9), device_side(3, 1, 1), device_side(4, 1, 9),
                       host_side(1, 5), host_side(2, 5), host_side(3, 5), host_side(4, 5)}};
  EXPECT_EQ(offload_series(report).at(0).wins_from, 2);
  EXPECT_FALSE(offload_series(report).at(0).wins_from_with_copies);
}

TEST(OffloadTable, LeavesOutAKernelThatIsWrongAnywhere) {
  const Report report{{device_side(8, 1, 2), host_side(8, 4), host_side(8, 3, "bad"),
                       with_status(host_side(9, 3, "bad"), Status::Wrong)}};
  EXPECT_EQ(offload_series(report).at(0).rows.at(0).host->kernel, "loop");
}

TEST(OffloadTable, NeedsBothSides) {
  EXPECT_EQ(offload_text({{device_side(8, 1, 2), host_side(9, 4), timed_result("plain", 1)}}), "");
}

}  // namespace
}  // namespace kgauge
