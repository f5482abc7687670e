// Whole-file reads, atomic writes and temporary folders.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace kgauge {

using Path = std::filesystem::path;

bool is_file(const Path& path);
bool is_folder(const Path& path);
std::optional<std::string> try_read_file(const Path& path);
std::string read_file(const Path& path);

// Of its content or its attributes, since 1970. No program can set it back.
std::chrono::nanoseconds change_time(const Path& path);
// Its size and that time, which stand for the content of a file that is too large to read. Empty if it is absent.
std::string file_stamp(const Path& path);

// A reader sees the old content or the new, never part of either, even if this process is killed.
void write_file(const Path& path, std::string_view content);
// Fails now if `write_file` would fail later, so that no work is lost to a bad path.
void require_writable(const Path& path);

// Relative to the working folder when it lies below it: how messages name a file.
std::string display_path(const Path& path);

// Names the folder for kgauge's own temporary files in a process that will not remove them. TMPDIR would not do, as
// libraries keep their caches there.
constexpr const char* kTempVariable = "KGAUGE_TEMP_FOLDER";

class TempFolder {
 public:
  // Under that folder or TMPDIR, unless a `parent` is given.
  explicit TempFolder(const Path& parent);
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  [[nodiscard]] const Path& path() const { return path_; }
  // Writes a file in the folder and returns its path.
  Path write(const Path& name, std::string_view content) const;  // NOLINT(modernize-use-nodiscard)

 private:
  Path path_;
};

}  // namespace kgauge
