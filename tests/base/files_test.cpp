#include "base/files.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

#include "base/handle.h"
#include "support/errors.h"
#include "support/variable.h"

namespace kgauge {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

int64_t entries_in(const Path& folder) { return std::distance(fs::directory_iterator(folder), {}); }

TEST(Files, RoundTripsAnyBytesAndMakesFolders) {
  const TempFolder folder;
  const std::string bytes("a\0\r\n\xFF", 5);
  EXPECT_EQ(read_file(folder.write("new/é f/x", bytes)), bytes);
  EXPECT_EQ(read_file(folder.write("empty", "")), "");
}

TEST(Files, OnlyRegularFilesAreRead) {
  const TempFolder folder;
  EXPECT_EQ(try_read_file(folder.path()), std::nullopt);
  EXPECT_THAT(error_of([&] { read_file(folder.path() / "gone"); }), HasSubstr("gone'; check that the file exists"));
}

TEST(Files, AReaderOfTheOldFileStillSeesAllOfIt) {
  const TempFolder folder;
  std::ifstream reader(folder.write("x", "old-content"));
  EXPECT_EQ(read_file(folder.write("x", "new")), "new");
  std::string seen;
  reader >> seen;
  EXPECT_EQ(seen, "old-content");
  EXPECT_EQ(entries_in(folder.path()), 1);
}

TEST(Files, ARewriteKeepsPermissions) {
  const TempFolder folder;
  fs::permissions(folder.write("x", "old"), fs::perms::owner_all);
  EXPECT_EQ(fs::status(folder.write("x", "new")).permissions(), fs::perms::owner_all);
}

TEST(Files, ALinkSurvivesWhetherOrNotItsTargetExists) {
  const TempFolder folder;
  fs::create_symlink("real", folder.path() / "link");
  for (const char* content : {"first", "second"}) {
    EXPECT_TRUE(fs::is_symlink(folder.write("link", content)));
    EXPECT_EQ(try_read_file(folder.path() / "real"), content);
  }
}

TEST(Files, APipeIsWrittenInPlace) {
  const TempFolder folder;
  const Path pipe = folder.path() / "pipe";
  ASSERT_EQ(::mkfifo(pipe.c_str(), 0600), 0);
  const Handle<int> reader(::open(pipe.c_str(), O_RDONLY | O_NONBLOCK), ::close);
  write_file(pipe, "hello");
  std::string seen(5, ' ');
  EXPECT_EQ(::read(reader.get(), seen.data(), seen.size()), 5);
  EXPECT_EQ(seen, "hello");
  EXPECT_TRUE(fs::is_fifo(pipe));
}

// None of these depends on permissions, which root ignores.
TEST(Files, ABadPathFailsEarlyAsItWouldLateAndLeavesNothing) {
  const TempFolder folder;
  const Path file = folder.write("file", "kept");
  fs::create_directory(folder.path() / "folder");
  fs::create_symlink("loop", folder.path() / "loop");
  for (const Path& path : {file / "below", folder.path() / "folder", folder.path() / "new/", folder.path() / "loop",
                           folder.path() / std::string(300, 'x'), Path()}) {
    const std::string early = error_of([&] { require_writable(path); });
    EXPECT_THAT(early, testing::EndsWith("choose a path in a folder that you can write to")) << path;
    EXPECT_EQ(error_of([&] { write_file(path, "x"); }), early);
  }
  EXPECT_EQ(error_of([&] { require_writable(file); }), "");
  EXPECT_EQ(read_file(file), "kept");
  EXPECT_EQ(entries_in(folder.path()), 3);
}

TEST(Files, PathsBelowTheWorkingFolderAreShownRelative) {
  EXPECT_EQ(display_path(fs::current_path() / "a/../b/c.toml"), "b/c.toml");
  EXPECT_EQ(display_path("./b/c.toml"), "b/c.toml");
  EXPECT_EQ(display_path("../c.toml"), "../c.toml");
}

TEST(Files, ATempFolderLivesUnderTmpdirAndGoesWithItsContent) {
  const TempFolder outer;
  const ScopedVariable tmpdir("TMPDIR", outer.path());
  {
    const TempFolder inner;
    inner.write("a/b", "x");
    EXPECT_EQ(inner.path().parent_path(), outer.path());
  }
  EXPECT_EQ(entries_in(outer.path()), 0);
  const ScopedVariable missing("TMPDIR", outer.path() / "missing");
  EXPECT_THAT(error_of([] { const TempFolder folder; }), HasSubstr("set TMPDIR"));
}

}  // namespace
}  // namespace kgauge
