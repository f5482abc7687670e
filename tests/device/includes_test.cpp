#include "device/includes.h"

#include <gtest/gtest.h>

#include "base/files.h"

namespace kgauge {
namespace {

std::string digest_with_inner(const std::string& inner) {
  const TempFolder folder;
  folder.write("lib/outer.h", "#pragma once\n#if FAST\n  #  include \"inner.h\"\n#endif\n#include <outer.h>\n");
  folder.write("lib/inner.h", inner);
  return scan_includes({.source = folder.path() / "k.cpp", .include = {folder.path() / "lib"}}, "#include <outer.h>")
      .digest;
}

TEST(Includes, AreKeyedByContentAndNeverByPath) {
  EXPECT_EQ(digest_with_inner("int a;"), digest_with_inner("int a;"));
  EXPECT_NE(digest_with_inner("int a;"), digest_with_inner("int b;"));
}

TEST(Includes, NoticeAHeaderThatAppears) {
  const TempFolder folder;
  const Code code{.source = folder.path() / "k.cpp"};
  const std::string text = "#if __has_include(\"tuning.h\")\n#endif";
  const std::string before = scan_includes(code, text).digest;
  folder.write("tuning.h", "");
  EXPECT_NE(scan_includes(code, text).digest, before);
}

TEST(Includes, NoticeOpenMpAndComputedNames) {
  const Code code{.source = "/k.cpp"};
  EXPECT_TRUE(scan_includes(code, " # pragma omp simd").uses_openmp);
  EXPECT_TRUE(scan_includes(code, "#include HEADER").computed);
  EXPECT_FALSE(scan_includes(code, "#include <cmath>").computed);
}

}  // namespace
}  // namespace kgauge
