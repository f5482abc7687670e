#include "device/build/dependencies.h"

#include "base/archive.h"
#include "base/cache.h"

namespace kgauge {
namespace {

// An entry is its anchor, its path, its state and a stamp that may stand for that state.
constexpr size_t kEntryParts = 4;
constexpr const char* kAbsent = "absent";
constexpr const char* kPresent = "present";

// Vendors' libraries are far larger, and would take seconds to read.
constexpr uintmax_t kLargestHashedBytes = uintmax_t{64} << 20;
// A file that changed this lately could change again within the same tick of its file system's clock.
constexpr std::chrono::seconds kCoarsestTick{2};

bool path_exists(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

std::string content_state(const Path& path) {
  std::error_code ignored;
  return is_file(path) && std::filesystem::file_size(path, ignored) > kLargestHashedBytes ? file_stamp(path)
                                                                                          : file_digest(path);
}

// One missing folder stands for all that was looked for in it.
Anchored outermost_missing(Anchored file, const Code& code) {
  while (!file.path.empty() && !path_exists(file.parent().resolved(code))) file = file.parent();
  return file;
}

}  // namespace

Path Anchored::resolved(const Code& code) const {
  if (anchor == kAbsolute) return path;
  if (anchor == kWorkingFolder) return std::filesystem::current_path() / path;
  return Path(anchor == 0   ? code.folder
              : anchor == 1 ? Path(code.source).parent_path().string()
                            : code.include.at(anchor - 2)) /
         path;
}

std::vector<Anchored> include_anchors(const Code& code) {
  std::vector<Anchored> folders;
  for (size_t i = 0; i <= code.include.size(); ++i) folders.push_back({static_cast<int>(i) + 1});
  return folders;
}

std::optional<std::string> record_dependencies(const Dependencies& dependencies, const Code& code,
                                               std::chrono::nanoseconds started) {
  Strings parts;
  for (const Anchored& file : dependencies.read) {
    const Path path = file.resolved(code);
    const std::string state = content_state(path);
    if (state.empty() || change_time(path) >= started) return std::nullopt;
    // A relative path names another file from another folder, and that one may have the same stamp.
    const bool settled = file.anchor == Anchored::kAbsolute && change_time(path) < started - kCoarsestTick;
    append(parts, {std::to_string(file.anchor), file.path, state, settled ? file_stamp(path) : ""});
  }
  std::set<Anchored> missing;
  for (const Anchored& file : dependencies.tried) {
    const Path path = file.resolved(code);
    if (dependencies.read.contains(file)) continue;
    if (is_file(path) && change_time(path) >= started) return std::nullopt;
    if (path_exists(path)) append(parts, {std::to_string(file.anchor), file.path, kPresent, ""});
    if (!path_exists(path)) missing.insert(outermost_missing(file, code));
  }
  for (const Anchored& file : missing) append(parts, {std::to_string(file.anchor), file.path, kAbsent, ""});
  return packed(parts);
}

std::optional<Recorded> check_dependencies(const std::string& record, const Code& code) {
  Strings parts = unpacked<Strings>(record);
  Recorded found;
  for (size_t at = 0; at < parts.size(); at += kEntryParts) {
    const Path path = Anchored{std::stoi(parts[at]), parts[at + 1]}.resolved(code);
    const std::string& state = parts[at + 2];
    const std::string stamp = std::exchange(parts[at + 3], "");
    if (state == kAbsent || state == kPresent) {
      if (path_exists(path) != (state == kPresent)) return std::nullopt;
      continue;
    }
    if ((stamp.empty() || stamp != file_stamp(path)) && content_state(path) != state) return std::nullopt;
    found.read.push_back(path);
  }
  found.digest = digest(parts);
  return found;
}

}  // namespace kgauge
