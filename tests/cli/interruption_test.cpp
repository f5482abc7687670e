// A bad kernel, or the user's Ctrl-C, costs no finished result.
#include <future>

#include "base/process.h"
#include "support/cpu_project.h"
#include "support/running.h"

namespace kgauge {
namespace {

class LargeSuite : public OnBackend {};

TEST_P(LargeSuite, ReportsTheOther197) {
  if (!may_hang()) GTEST_SKIP() << kWhyNoHang;
  Strings sizes;
  for (int n = 1; n <= 200; ++n) sizes.push_back(std::to_string(n));
  const std::string body = fmt::format(
      "if (n == 50) {}; while (n == 100 && *(volatile GLOBAL float*)x != 99) {{}} "
      "if (n == 150) y[(long)n << 34] = 1; EACH(i, n) y[i] = 2 * x[i];",
      GetParam() == "cuda"  ? "__trap()"
      : GetParam() == "cpu" ? "__builtin_trap()"
                            : "y[-((long)n << 36)] = 1");
  const Ran ran = run(replace_all(kTwiceSpec, "1000", "[" + join(sizes, ", ") + "]") + kernel(kTwiceKeys),
                      twice_source(body), {"check", "--timeout", "3"});
  EXPECT_EQ(ran.code, 1);
  EXPECT_EQ(ran.count("ok"), 197) << ran.shown();
  for (const char* id : {"n=50", "n=100", "n=150"}) EXPECT_EQ(ran.status(id), "crashed");
}

KGAUGE_ON_EACH_BACKEND(LargeSuite);

class Interruption : public CpuProject {
 protected:
  // The third case starts a process of its own, says that it has, and hangs.
  void SetUp() override {
    write(replace_all(kTwiceSpec, "1000", "[1, 2, 3, 4]"),
          std::string("if (n == 3) { if (fork() != 0) creat(\"hanging\", 0600); for (;;) pause(); }") + kTwiceBody,
          "prelude = '''\n#include <fcntl.h>\n#include <unistd.h>\n'''");
    running.emplace(project.path(), Strings{"run", "spec.toml", "--samples", "6", "--json", "out.json"});
    ASSERT_TRUE(eventually([&] { return is_file(project.path() / "hanging"); }));
    EXPECT_GE(running->processes(), 3);
  }

  std::optional<Running> running;
};

TEST_F(Interruption, CtrlCKeepsTheFinishedResultsAndLeavesNothingBehind) {
  EXPECT_EQ(describe_exit(running->end_with(SIGINT)), "exited with code 130");
  const Ran ran{.json = nlohmann::json::parse(read_file(project.path() / "out.json"))};
  EXPECT_EQ(ran.count("ok"), 2);
  EXPECT_EQ(ran.json["not_run"], 2);
  EXPECT_TRUE(eventually([&] { return running->processes() == 0; }));
  EXPECT_TRUE(std::filesystem::is_empty(running->temporary()));
}

TEST_F(Interruption, AKilledRunLeavesNoProcessAndNoHalfWrittenFile) {
  EXPECT_TRUE(has_text(describe_exit(running->end_with(SIGKILL)), "SIGKILL"));
  EXPECT_TRUE(eventually([&] { return running->processes() == 0; }));
  EXPECT_FALSE(is_file(project.path() / "out.json"));
}

class SharedCache : public CpuProject {};

TEST_F(SharedCache, ServesRunsAtOnceAndMendsDamage) {
  write(kTwiceSpec, kTwiceBody);
  const auto check = [&] { return project.run({"check", "spec.toml"}, {"KGAUGE_CACHE_DIR=cache"}).status(); };
  std::future<std::string> other = std::async(std::launch::async, check);
  EXPECT_EQ(check(), "ok");
  EXPECT_EQ(other.get(), "ok");
  for (const auto& entry : std::filesystem::directory_iterator(project.path() / "cache/objects"))
    std::filesystem::resize_file(entry, entry.file_size() / 2);
  EXPECT_EQ(check(), "ok");
}

}  // namespace
}  // namespace kgauge
