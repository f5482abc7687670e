#include "base/process.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <limits>

#include "base/clock.h"
#include "support/errors.h"
#include "support/variable.h"

namespace kgauge {
namespace {

using testing::HasSubstr;

// Only a failing test waits this long.
constexpr double kPatienceS = 60;

Command shell_script(const std::string& script) { return {{"sh", "-c", script}}; }

TEST(Process, ArgumentsAreNotExpanded) {
  const Finished finished = run_program({{"printf", "[%s]", "$HOME", "*", "a b", "", "; echo x", "`pwd`"}});
  EXPECT_TRUE(finished.succeeded());
  EXPECT_EQ(finished.output, "[$HOME][*][a b][][; echo x][`pwd`]");
}

TEST(Process, GathersBothStreamsOfAnyLengthAndGivesNoInput) {
  EXPECT_EQ(run_program(shell_script("echo out; cat; echo err >&2")).output, "out\nerr\n");
  EXPECT_EQ(run_program({{"head", "-c", "300000", "/dev/zero"}}).output.size(), 300000U);
}

TEST(Process, SetsTheFolderAndVariables) {
  const TempFolder folder;
  folder.write("here", "found ");
  const ScopedVariable replaced("KGAUGE_TEST_A", "old"), inherited("KGAUGE_TEST_AB", "kept");
  const Command command{
      {"sh", "-c", "cat here; echo $KGAUGE_TEST_A $KGAUGE_TEST_AB"}, folder.path(), {"KGAUGE_TEST_A=new"}};
  EXPECT_EQ(run_program(command).output, "found new kept\n");
}

TEST(Process, DescribesHowItEnded) {
  const auto ending = [](const char* script) { return describe_exit(run_program(shell_script(script)).wait_status); };
  EXPECT_EQ(ending("exit 3"), "exited with code 3");
  EXPECT_EQ(ending("ulimit -c 0; kill -SEGV $$"), "was killed by SIGSEGV (Segmentation fault)");
  EXPECT_THAT(ending("kill -TERM $$"), HasSubstr("was killed by SIGTERM"));
  EXPECT_THAT(ending("kill -ALRM $$"), HasSubstr("was killed by signal 14"));
}

TEST(Process, TellsAMissingProgramFromAMissingFolder) {
  const TempFolder folder;
  EXPECT_EQ(error_of([] { run_program({{"kgauge-no-such-program"}}); }),
            "cannot start 'kgauge-no-such-program': No such file or directory; install it, or put it on PATH");
  EXPECT_THAT(error_of([&] { run_program({{"true"}, folder.path() / "gone"}); }), HasSubstr("gone' is not a folder"));
}

TEST(Process, FindsOnlyWhatCanRun) {
  const TempFolder folder;
  const Path plain = folder.write("a/tool", ""), runnable = folder.write("b/tool", "");
  std::filesystem::permissions(runnable, std::filesystem::perms::owner_all);
  const ScopedVariable path("PATH", plain.parent_path().string() + ":" + runnable.parent_path().string());
  EXPECT_EQ(find_program("tool"), runnable);
  EXPECT_EQ(find_program(runnable), runnable);
  EXPECT_EQ(find_program(plain), std::nullopt);
}

TEST(ChildProcess, ExchangesWholeLines) {
  Child child(shell_script("cat <&3 >&3"));
  EXPECT_EQ(child.channel().receive(0), std::nullopt);
  EXPECT_FALSE(child.channel().closed());
  const std::string long_line(70000, 'x');
  ASSERT_TRUE(child.channel().send("one\n\n" + long_line));
  EXPECT_EQ(child.channel().receive(kPatienceS), "one");
  EXPECT_EQ(child.channel().receive(kPatienceS), "");
  EXPECT_EQ(child.channel().receive(kPatienceS), long_line);
  EXPECT_FALSE(child.has_exited());
}

TEST(ChildProcess, ATimeoutMayBeEndless) {
  Child child(shell_script("echo late >&3"));
  EXPECT_EQ(child.channel().receive(std::numeric_limits<double>::infinity()), "late");
}

TEST(ChildProcess, LastWordsOutliveIt) {
  Child child(shell_script("printf 'bye\\nunfinished' >&3; exit 4"));
  EXPECT_EQ(describe_exit(child.stop(kPatienceS)), "exited with code 4");
  EXPECT_EQ(describe_exit(child.stop(0)), "exited with code 4");
  EXPECT_TRUE(child.has_exited());
  EXPECT_EQ(child.channel().receive(kPatienceS), "bye");
  EXPECT_EQ(child.channel().receive(kPatienceS), std::nullopt);
  EXPECT_TRUE(child.channel().closed());
  EXPECT_FALSE(child.channel().send("anyone?"));
}

TEST(ChildProcess, StoppingKillsTheWholeGroup) {
  // The grandchild holds the channel open for as long as it lives.
  Child child(shell_script("sleep 100 & echo started >&3; wait"));
  ASSERT_EQ(child.channel().receive(kPatienceS), "started");
  EXPECT_THAT(describe_exit(child.stop(0)), HasSubstr("SIGKILL"));
  EXPECT_EQ(child.channel().receive(kPatienceS), std::nullopt);
  EXPECT_TRUE(child.channel().closed());
}

// Runs twice: here, and again as the child.
TEST(ChildProcess, DiesWhenItsParentHangsUp) {
  if (!environment("KGAUGE_TEST_CHILD").empty()) {
    ASSERT_EQ(::getpgrp(), ::getpid());
    die_with_parent();
    for (;;) ::pause();
  }
  Child child({{own_executable(), "--gtest_filter=ChildProcess.DiesWhenItsParentHangsUp", "--gtest_brief=1"},
               {},
               {"KGAUGE_TEST_CHILD=1", "GTEST_TOTAL_SHARDS=1", "GTEST_SHARD_INDEX=0"}});
  child.channel() = Channel(::open("/dev/null", O_RDONLY));
  for (const double deadline_s = now_s() + kPatienceS; now_s() < deadline_s && !child.has_exited();) sleep_s(0.001);
  EXPECT_TRUE(child.has_exited());
  EXPECT_THAT(describe_exit(child.stop(0)), HasSubstr("SIGKILL"));
}

}  // namespace
}  // namespace kgauge
