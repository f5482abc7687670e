#include "device/build/includes.h"

#include <gmock/gmock.h>

namespace kgauge {
namespace {

using testing::ElementsAre;

Strings names_of_files(const std::set<Anchored>& files) {
  Strings names;
  for (const Anchored& file : files) names.push_back(fmt::format("{}:{}", file.anchor, file.path));
  return names;
}

TEST(Includes, AreFoundHoweverTheyAreSpelt) {
  for (const char* text :
       {"#include \"a.h\"", "/* why */ #include \"a.h\"", "#include_next \"a.h\"", "#import \"a.h\"",
        "// CR line ends\r#include \"a.h\"\r", "\f# /* \n */ include/**/\"a.h\"", "%:include \"a.h\"",
        "#inc\\\r\nlude \"a.h\"", "#if __has_include ( \"a.h\" )", "\xEF\xBB\xBF#embed \"a.h\""}) {
    EXPECT_THAT(find_directives(text).headers, ElementsAre("\"a.h")) << text;
    EXPECT_FALSE(find_directives(text).computed) << text;
  }
  EXPECT_TRUE(find_directives("/* */ #include HEADER").computed);
  EXPECT_FALSE(find_directives("// the #include below").computed);
}

TEST(Includes, AreFollowedUnderAnyConditionAndNamedWithoutTheirFolder) {
  const TempFolder folder;
  folder.write("lib/outer.h", "#pragma once\n#if FAST\n  #  include \"inner.h\"\n#endif\n#include <outer.h>\n");
  folder.write("lib/inner.h", "");
  const Code code{.source = folder.path() / "k.cl", .include = {folder.path() / "lib"}};
  const Dependencies found = scan_includes(code, "#include <outer.h>", include_anchors(code), {});
  EXPECT_THAT(names_of_files(found.read), ElementsAre("2:inner.h", "2:outer.h"));
  EXPECT_THAT(names_of_files(found.tried), ElementsAre("1:inner.h", "1:outer.h"));
  EXPECT_TRUE(found.complete);
}

TEST(Includes, AreIncompleteBesideAFlagThatIsNotUnderstood) {
  const auto complete = [](const Strings& flags) {
    return scan_includes({.source = "/k.cl", .flags = flags}, "", {}, {"-D", "-maxrregcount"}).complete;
  };
  EXPECT_TRUE(complete({"-DA=1", "-maxrregcount", "64"}));
  EXPECT_FALSE(complete({"-DA=1", "--pre-include=a.h"}));
  EXPECT_FALSE(complete({"@options"}));
}

}  // namespace
}  // namespace kgauge
