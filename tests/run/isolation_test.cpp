// What one case does to its process reaches no other case, and not the other side of a gate.
#include <gmock/gmock.h>
#include <sys/resource.h>

#include "gate/git_project.h"

namespace kgauge {
namespace {

using testing::HasSubstr;

constexpr const char* kSystemHeaders =
    "prelude = '''\n#include <cfenv>\n#include <csignal>\n#include <cstdlib>\n#include <thread>\n#include <fcntl.h>\n"
    "#include <omp.h>\n#include <sched.h>\n#include <sys/resource.h>\n#include <unistd.h>\n"
    "struct __attribute__((visibility(\"default\"))) Exported { static int& value() { static int held; return held; } "
    "};\n'''\n";

struct Meddling {
  const char* name;
  const char* act;
  const char* is_seen;
};

constexpr Meddling kMeddlings[] = {
    {"OpenMp", "omp_set_num_threads(1);", "omp_get_max_threads() == 1"},
    {"FloatMode", "fesetround(FE_UPWARD);", "fegetround() == FE_UPWARD"},
    {"Folder", "if (chdir(\"/\")) {}", "access(\"spec.toml\", F_OK) != 0"},
    {"Priority", "setpriority(PRIO_PROCESS, 0, 19);", "getpriority(PRIO_PROCESS, 0) == 19 && !getenv(\"NICE\")"},
    {"Environment", "setenv(\"MEDDLED\", \"1\", 1);", "getenv(\"MEDDLED\")"},
    {"Descriptors", "for (int fd = 100; fd < 150; ++fd) dup2(2, fd);", "fcntl(120, F_GETFD) >= 0"},
    {"Static", "Exported::value() = 7;", "Exported::value() == 7"}};

class Meddler : public GitProject, public testing::WithParamInterface<Meddling> {
 protected:
  static Strings variables() {
    return {"OMP_NUM_THREADS=2", ::getpriority(PRIO_PROCESS, 0) == 19 ? "NICE=1" : "NOT_NICE=1"};
  }
};

TEST_P(Meddler, DoesNotReachTheNextCase) {
  write(kTwiceSpec,
        fmt::format("if (FIRST) {{ {} }} else if ({}) return; {}", GetParam().act, GetParam().is_seen, kTwiceBody),
        std::string(kSystemHeaders) + "defines = { FIRST = [1, 0] }");
  for (int i = 0; i < 2; ++i) {  // the second time, both are compiled, and so run in their order
    const Ran ran = project.run({"check", "spec.toml"}, variables());
    EXPECT_EQ(ran.count("ok"), 2) << ran.shown();
  }
}

TEST_P(Meddler, DoesNotReachTheOtherSide) {
  write(kTwiceSpec, GetParam().act + std::string(kTwiceBody), kSystemHeaders);
  commit();
  write(kTwiceSpec, fmt::format("if (!({})) usleep(2000); {}", GetParam().is_seen, kTwiceBody), kSystemHeaders);
  const Ran ran = gate({"--cache", "warm"}, variables());
  EXPECT_EQ(verdict_of(ran), "REGRESSION") << ran.shown();
  EXPECT_EQ(ran.at()["pairing"], GetParam().name == std::string("Static") ? "shared-worker" : "alternating-processes");
}

INSTANTIATE_TEST_SUITE_P(Each, Meddler, testing::ValuesIn(kMeddlings),
                         [](const auto& named) { return named.param.name; });

class OwnProcess : public GitProject {};

TEST_F(OwnProcess, SidesThatOnlyUseOpenMpShareAWorker) {
  write(kTwiceSpec, std::string("_Pragma(\"omp parallel for\")") + kTwiceBody);
  commit();
  EXPECT_EQ(gate({"--always-measure", "--trials", "2"}, {"OMP_WAIT_POLICY=passive"}).at()["pairing"], "shared-worker");
}

TEST_F(OwnProcess, ASideThatLeavesAThreadRunningGetsOne) {
  write(kTwiceSpec,
        std::string("static const int once = (std::thread([] { pause(); }).detach(), 0); (void)once;") + kTwiceBody,
        kSystemHeaders);
  commit();
  EXPECT_THAT(gate({"--always-measure", "--trials", "1"}).notes(), HasSubstr("changes the running threads"));
}

TEST_F(OwnProcess, AForkedChildThatReturnsReportsNothing) {
  write(kTwiceSpec,
        "if (MODE == 0 && fork() == 0) execlp(\"no-such-program\", \"\", nullptr); if (MODE == 1) return;" +
            std::string(kTwiceBody),
        std::string(kSystemHeaders) + "defines = { MODE = [0, 1] }");
  const Ran ran = run();
  EXPECT_EQ(ran.status("MODE=0"), "ok");
  EXPECT_EQ(ran.status("MODE=1"), "wrong");
}

TEST_F(OwnProcess, LoadingCountsAgainstTheTimeout) {
  write(kTwiceSpec, kTwiceBody,
        "prelude = '''#include <unistd.h>\nstatic int pool = [] { for (;;) pause(); return 0; }();'''");
  const Ran ran = run({"check", "--timeout", "0.5"});
  EXPECT_EQ(ran.at()["cause"], "timeout");
  EXPECT_THAT(ran.reason(), HasSubstr("static constructor"));
}

TEST_F(OwnProcess, ADumpGoesWhereItWasAskedFor) {
  write(kTwiceSpec, std::string("if (chdir(\"/\")) {}") + kTwiceBody, kSystemHeaders);
  EXPECT_EQ(run({"check", "--dump", "d"}).status(), "ok");
  EXPECT_FALSE(std::filesystem::is_empty(project.path() / "d"));
}

TEST(CudaLauncher, DoesNotPassItsSettingsOn) {
  KGAUGE_SKIP_WITHOUT("cuda");
  const Project project;
  project.write("k.cu", R"(__global__ void k(const float* x, float* y, int n) { while (n--) y[n] = 2 * x[n]; }
void twice(const float* x, float* y, int n) {
  size_t bytes = 0;
  cudaDeviceGetLimit(&bytes, cudaLimitPersistingL2CacheSize);
  static const size_t at_first = bytes;
  if (bytes != 3 << 20 && MODE == 0) cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, 3 << 20);
  printf("mode %d found %zu\n", MODE, at_first);
  k<<<1, 1>>>(x, y, n);
})");
  project.write(
      "spec.toml",
      fmt::format("{}[[kernel]]\nsource = 'k.cu'\n{}prelude = '#include <cstdio>'\ndefines = {{ MODE = [0, 1, 2] }}",
                  kTwiceSpec, kTwiceKeys));
  project.run({"check", "spec.toml"});
  const Ran ran = project.run({"check", "spec.toml"});
  EXPECT_EQ(ran.at("MODE=0")["shared_state"], "changes the device's settings");
  EXPECT_FALSE(ran.at("MODE=1").contains("shared_state")) << "a plain launcher keeps its worker";
  EXPECT_THAT(ran.err, HasSubstr(replace_all(split(ran.err, '\n').at(0), "mode 0", "mode 1")));
}

}  // namespace
}  // namespace kgauge
