#include "device/build/source.h"

#include <gtest/gtest.h>

namespace kgauge {
namespace {

// The log is in the form that NVIDIA's OpenCL compiler gives.
TEST(CompilerLog, GetsTheUsersLinesFromACompilerThatIgnoresDirectives) {
  const std::string unit =
      "ours\n" + line_directive({"/p/spec.toml", 12}) + "prelude\n" + line_directive({"/p/k.cl", 1}) + "a\nb\nc\n";
  EXPECT_EQ(with_users_lines("<kernel>:7:64: error: x\n<kernel>:3:1: note\n<kernel>:1:1: y\n<kernel>:99: z <kernel>:",
                             "<kernel>", unit),
            "/p/k.cl:3:64: error: x\n/p/spec.toml:12:1: note\n<kernel>:1:1: y\n<kernel>:99: z <kernel>:");
}

}  // namespace
}  // namespace kgauge
