// A kernel is built again after anything that its compiler or linker read has changed, and not otherwise.
#include <gtest/gtest.h>

#include "base/process.h"
#include "support/cpu_project.h"

namespace kgauge {
namespace {

class Rebuilding : public CpuProject {
 protected:
  void shell(const std::string& line) {
    ASSERT_TRUE(run_program({{"sh", "-ec", line}, project.path()}).succeeded()) << line;
  }

  // `make(2)` and `make(3)` write what gives the kernel its factor.
  void expect_noticed(const std::string& keys, const std::function<void(const std::string&)>& make,
                      const Strings& variables = {}) {
    write(kTwiceSpec, "for (int i = 0; i < n; ++i) y[i] = F * x[i];", keys);
    for (const auto& [factor, status] : {std::pair{"2", "ok"}, {"3", "wrong"}}) {
      make(factor);
      const Ran ran = project.run({"check", "spec.toml"}, variables);
      EXPECT_EQ(ran.status(), status) << keys << ran.shown();
    }
  }

  auto header(const std::string& path) {
    return [this, path](const std::string& factor) { project.write(path, "#define F " + factor + "\n"); };
  }
  auto archive(const std::string& flags = "rcs") {
    return [this, flags](const std::string& factor) {
      project.write("f.cc", "float factor() { return " + factor + "; }");
      shell("mkdir -p lib; c++ -fPIC -c f.cc; rm -f lib/libf.a; ar " + flags + " lib/libf.a f.o");
    };
  }
  static constexpr const char* kCallsFactor = "prelude = '''float factor();\n#define F factor()'''\n";
};

TEST_F(Rebuilding, FollowsHeadersByAnyFlag) {
  for (const std::string flags : {"'-isysteminc'", "'-idirafter', 'inc'", "'--include-directory=inc'"})
    expect_noticed("prelude = '#include <f.h>'\nflags = [" + flags + "]", header("inc/f.h"));
  expect_noticed("flags = ['-includea $#b/f.h']", header("a $#b/f.h"));
  expect_noticed("prelude = '#include NAME'\nflags = ['-DNAME=\"inc/f.h\"']", header("inc/f.h"));
  expect_noticed("prelude = '#include <f.h>'", header("inc/f.h"), {"CXX=c++ -I" + (project.path() / "inc").string()});
}

TEST_F(Rebuilding, FollowsResponseFilesAndFurtherSources) {
  project.write("outer", "@inner");
  expect_noticed("flags = ['@outer']", [&](const std::string& factor) { project.write("inner", "-DF=" + factor); });
  project.write("more.cpp", "#include \"f.h\"\nfloat factor() { return F; }");
  expect_noticed(std::string(kCallsFactor) + "flags = ['more.cpp']", header("f.h"));
}

TEST_F(Rebuilding, FollowsLibraries) {
  for (const std::string link : {"'-L', 'lib', '-l:libf.a'", "'-Wl,--whole-archive,lib/libf.a,--no-whole-archive'"})
    expect_noticed(kCallsFactor + ("link = [" + link + "]"), archive());
  expect_noticed(std::string(kCallsFactor) + "link = ['f']", archive(),
                 {"LIBRARY_PATH=" + (project.path() / "lib").string()});
  expect_noticed(std::string(kCallsFactor) + "link = ['lib/libf.a']", archive("rcsT"));
}

TEST_F(Rebuilding, NoticesAFileThatAppearsEarlierInTheSearch) {
  const auto in_turn = [](const auto& first, const auto& second) {
    return [=](const std::string& factor) { factor == "2" ? first(factor) : second(factor); };
  };
  expect_noticed("prelude = '#include <f.h>'\ninclude = ['near', 'far']",
                 in_turn(header("far/f.h"), header("near/f.h")));
  expect_noticed("prelude = '''#if __has_include(\"on.h\")\n#define F 3\n#else\n#define F 2\n#endif'''",
                 in_turn(header("off.h"), header("on.h")));
  expect_noticed(std::string(kCallsFactor) + "link = ['-Lfirst', '-Llib', 'f']", [&](const std::string& factor) {
    if (factor == "3") shell("cp -r lib kept");
    archive()(factor);
    if (factor == "3") shell("mkdir -p first; mv lib/libf.a first; cp kept/libf.a lib");
  });
}

TEST_F(Rebuilding, LeavesAnUnchangedBuildInTheCache) {
  header("f.h")("2");
  write(kTwiceSpec, kTwiceBody, "prelude = '''#include <cmath>\n#include \"f.h\"'''\nlink = ['m']");
  const auto build_time = [&] { return run().at()["metrics"][0].dump(); };
  const std::string first = build_time();
  EXPECT_TRUE(has_text(first, "build_time")) << first;
  header("f.h")("2");
  EXPECT_EQ(build_time(), first);
}

class RebuildingOnBackend : public OnBackend {};

TEST_P(RebuildingOnBackend, FollowsAHeaderUnderATemporaryFolderWithASpace) {
  std::filesystem::create_directory(project.path() / "t mp");
  write_source("// CR line ends\r\n#include \"inc/f.h\"\n" + twice_source("EACH(i, n) y[i] = F * x[i];"));
  project.write("spec.toml", kTwiceSpec + kernel(kTwiceKeys));
  for (const auto& [factor, status] : {std::pair{"2", "ok"}, {"3", "wrong"}}) {
    project.write("inc/f.h", fmt::format("#define F {}\n", factor));
    const Ran ran = project.run({"check", "spec.toml"}, {"TMPDIR=" + (project.path() / "t mp").string()});
    EXPECT_EQ(ran.status(), status) << ran.shown();
  }
}

KGAUGE_ON_EACH_BACKEND(RebuildingOnBackend);

}  // namespace
}  // namespace kgauge
