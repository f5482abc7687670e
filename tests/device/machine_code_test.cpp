#include "device/cpu/machine_code.h"

#include <gmock/gmock.h>

namespace kgauge {
namespace {

std::string own_file(const std::string& path) { return path.starts_with("/my/") ? path : ""; }

// The kind of the first instruction of this loop.
std::string kind_of_loop(const Strings& body, const std::string& jump) {
  std::string text = "0000000000001000 <f>:\n/my/k.cpp:4\n";
  int offset = 0x1000;
  for (const std::string& instruction : body)
    text += fmt::format("    {:x}:\t{}\n", std::exchange(offset, offset + 4), instruction);
  const Instruction first =
      read_objdump(text + fmt::format("    {:x}:\t{} <f>\n", offset, jump), own_file).at(0).instructions.at(0);
  EXPECT_EQ(first.where.line, 4);
  return name_of(first.kind);
}

TEST(Objdump, TellsVectorLoopsFromScalarOnes) {
  EXPECT_EQ(kind_of_loop({"vaddps (%rax),%ymm0,%ymm0"}, "jne 1000"), "vector-loop");
  EXPECT_EQ(kind_of_loop({"vaddss (%rax),%xmm0,%xmm0"}, "jne 1000"), "scalar-loop");
  EXPECT_EQ(kind_of_loop({"vmovups (%rax),%ymm1", "vaddss %xmm1,%xmm0,%xmm0"}, "jne 1000"), "scalar-loop");
  EXPECT_EQ(kind_of_loop({"fmla v0.4s, v1.4s, v2.4s"}, "b.ne 1000"), "vector-loop");
  EXPECT_EQ(kind_of_loop({"fadd s0, s0, s1"}, "cbnz x1, 1000"), "scalar-loop");
  EXPECT_EQ(kind_of_loop({"vaddss (%rax),%xmm0,%xmm0"}, "jne 2000"), "other");
}

TEST(Remarks, AreTakenOutOfEitherCompilersLog) {
  std::string log = R"(/my/k.cpp:3:5: missed: couldn't vectorize loop
/my/k.cpp:4:9: missed: not vectorized: complicated access pattern.
/my/k.cpp:6:1: warning: unused
/usr/include/a.h:9:1: remark: loop not vectorized: not the user's [-Rpass-analysis=loop-vectorize]
/my/k.cpp:8:3: remark: loop not vectorized: call instruction cannot be vectorized [-Rpass-analysis])";
  const std::vector<Remark> expected{{{"/my/k.cpp", 3}, "complicated access pattern"},
                                     {{"/my/k.cpp", 8}, "call instruction cannot be vectorized"}};
  EXPECT_TRUE(take_remarks(log, own_file) == expected);
  EXPECT_EQ(log, "/my/k.cpp:6:1: warning: unused");
}

}  // namespace
}  // namespace kgauge
