#include "base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>

#include "base/error.h"
#include "base/handle.h"
#include "base/text.h"

namespace kgauge {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_write(const Path& path, int code) {
  fail({path.string()}, "cannot write it: {}; choose a path in a folder that you can write to", std::strerror(code));
}

// Pipes and devices, such as /dev/null, are written in place: a rename would replace them.
bool is_stream(const Path& path) {
  std::error_code ignored;
  return fs::is_other(fs::status(path, ignored));
}

// The file behind any links, which need not exist yet, so that a link survives a write through it.
Path real_target(const Path& path) {
  std::error_code error;
  if (fs::is_directory(path, error)) fail_to_write(path, EISDIR);
  // Also rules out a loop of links.
  if (error && error != std::errc::no_such_file_or_directory) fail_to_write(path, error.value());
  Path target = path;
  while (fs::is_symlink(target, error)) target = target.parent_path() / fs::read_symlink(target, error);
  if (!target.has_filename()) fail_to_write(path, target.empty() ? ENOENT : EISDIR);
  return target;
}

// Returns errno, or 0.
int write_all(const Path& path, std::string_view content) {
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (descriptor < 0) return errno;
  const Handle<int> file(descriptor, ::close);
  while (!content.empty()) {
    const ssize_t written = ::write(descriptor, content.data(), content.size());
    if (written < 0 && errno != EINTR) return errno;
    if (written > 0) content.remove_prefix(static_cast<size_t>(written));
  }
  return 0;
}

Path partial_path(const Path& target) {
  static std::atomic<int> counter;
  std::error_code ignored;
  fs::create_directories(target.parent_path(), ignored);
  return target.parent_path() / fmt::format(".kgauge-{}-{}.partial", ::getpid(), counter++);
}

}  // namespace

bool is_file(const Path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_folder(const Path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

std::optional<std::string> try_read_file(const Path& path) {
  if (!is_file(path)) return std::nullopt;
  const std::ifstream file(path, std::ios::binary);
  if (!file) return std::nullopt;
  std::ostringstream content;
  content << file.rdbuf();
  return std::move(content).str();
}

std::string read_file(const Path& path) {
  std::optional<std::string> content = try_read_file(path);
  if (!content) fail({}, "cannot read '{}'; check that the file exists and that you may read it", display_path(path));
  return std::move(*content);
}

std::chrono::nanoseconds change_time(const Path& path) {
  struct stat status {};
  ::stat(path.c_str(), &status);
#ifdef __APPLE__
  const timespec time = status.st_ctimespec;
#else
  const timespec time = status.st_ctim;
#endif
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

std::string file_stamp(const Path& path) {
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  return error ? "" : fmt::format("{} {}", size, change_time(path).count());
}

void write_file(const Path& path, std::string_view content) {
  if (is_stream(path)) {
    if (const int code = write_all(path, content)) fail_to_write(path, code);
    return;
  }
  const Path target = real_target(path);
  const Path partial = partial_path(target);
  int code = write_all(partial, content);
  if (struct stat old{}; ::stat(target.c_str(), &old) == 0) ::chmod(partial.c_str(), old.st_mode & 0777);
  if (code == 0 && ::rename(partial.c_str(), target.c_str()) != 0) code = errno;
  if (code == 0) return;
  ::unlink(partial.c_str());
  fail_to_write(path, code);
}

void require_writable(const Path& path) {
  if (is_stream(path)) return;
  const Path partial = partial_path(real_target(path));
  if (const int code = write_all(partial, "")) fail_to_write(path, code);
  ::unlink(partial.c_str());
}

std::string display_path(const Path& path) {
  std::error_code ignored;
  const Path relative = path.lexically_normal().lexically_relative(fs::current_path(ignored));
  return relative.empty() || *relative.begin() == ".." ? path.lexically_normal().string() : relative.string();
}

TempFolder::TempFolder() : TempFolder(environment(kTempVariable, environment("TMPDIR", "/tmp"))) {}

TempFolder::TempFolder(const Path& parent) {
  std::string name = (fs::absolute(parent) / "kgauge-XXXXXX").string();
  if (::mkdtemp(name.data()) == nullptr) {
    fail({}, "cannot make the folder '{}': {}; set TMPDIR to a folder that you can write to", name,
         std::strerror(errno));
  }
  path_ = name;
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

Path TempFolder::write(const Path& name, std::string_view content) const {
  write_file(path_ / name, content);
  return path_ / name;
}

}  // namespace kgauge
