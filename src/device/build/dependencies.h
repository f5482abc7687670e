// What a build rests on, and whether that is still as it was.
#pragma once

#include <set>

#include "base/files.h"
#include "device/code.h"

namespace kgauge {

// Where a build's relative paths start. Other sides of a gate have other folders, and so can share its product.
struct Anchored {
  static constexpr int kAbsolute = -1, kWorkingFolder = -2;
  int anchor = kAbsolute;  // 0 is the spec's folder, 1 the source's, and then come the code's include folders
  std::string path;

  [[nodiscard]] Path resolved(const Code& code) const;
  [[nodiscard]] Anchored operator/(const std::string& name) const { return {anchor, Path(path) / name}; }
  [[nodiscard]] Anchored parent() const { return {anchor, Path(path).parent_path()}; }
  auto operator<=>(const Anchored&) const = default;  // NOLINT(modernize-use-nullptr)
};

// The source's folder, and then the code's include folders.
std::vector<Anchored> include_anchors(const Code& code);

struct Dependencies {
  std::set<Anchored> read;
  std::set<Anchored> tried;  // looked for and not read, so only whether they exist counts
  bool complete = true;      // false if the build may have read something else
};

// Nothing if a file has changed since `started`, and so perhaps after the compiler read it.
std::optional<std::string> record_dependencies(const Dependencies& dependencies, const Code& code,
                                               std::chrono::nanoseconds started);

struct Recorded {
  std::string digest;  // of their names and content
  Strings read;        // resolved
};
// Nothing unless all of the files are as they were.
std::optional<Recorded> check_dependencies(const std::string& record, const Code& code);

}  // namespace kgauge
