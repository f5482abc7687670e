#include "device/build/inlining.h"

#include <gmock/gmock.h>

#include "base/process.h"
#include "device/build/source.h"

namespace kgauge {
namespace {

// What the system's preprocessor makes of it, once the headers are gone.
std::string preprocessed(const std::map<std::string, std::string>& files) {
  std::string unit;
  {
    const TempFolder folder;
    for (const auto& [name, text] : files) folder.write(name, text);
    const Code code{.source = folder.path() / "k.metal", .include = {folder.path() / "more"}};
    unit = with_includes_inlined(Source(code).unit(""), code);
  }
  const TempFolder elsewhere;
  return join(words_in(run_program({{"c++", "-E", "-P", elsewhere.write("unit.cpp", unit)}}).output, " \n"), " ");
}

TEST(Inlining, FindsHeadersBesideTheirIncluderAndInTheFolders) {
  EXPECT_EQ(preprocessed({{"k.metal", "#include \"sub/a.h\"\n # include <c.h>\nk __LINE__"},
                          {"sub/a.h", "\xEF\xBB\xBF#include \"b.h\"\r\na __LINE__"},
                          {"sub/b.h", "b"},
                          {"more/c.h", "c"}}),
            "b a 2 c k 3");
}

TEST(Inlining, KeepsToPragmaOnceAndToConditions) {
  EXPECT_EQ(preprocessed({{"k.metal",
                           "#if 0\n#include \"once.h\"\n#include \"absent.h\"\n#endif\n"
                           "/*\n#include \"twice.h\"\n*/\n#include \"once.h\" /* a\nb */\n#include \"once.h\"\n"
                           "#include \"twice.h\"\n#include \"twice.h\""},
                          {"once.h", "#pragma once\n#include \"once.h\"\nonce"},
                          {"twice.h", "/* */ twice"}}),
            "once twice twice");
}

}  // namespace
}  // namespace kgauge
