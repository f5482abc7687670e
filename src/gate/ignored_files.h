// Gives the base the files that git ignores, such as generated headers and data, as links into the working tree.
#pragma once

#include <set>

#include "gate/git.h"

namespace kgauge {

class IgnoredFiles {
 public:
  // Nothing may write in `base` after this, because it would write through the links.
  IgnoredFiles(const Path& root, const Path& base);

  // Of the files that the base's cases read: which were ignored ones, and which others lie in the working tree.
  [[nodiscard]] Strings warnings(const std::set<std::string>& inputs) const;

 private:
  void link_all(const Path& prefix);
  void link(const Path& relative);

  Path root_, base_;
  std::set<Path> ignored_;  // files and folders, from the top
};

}  // namespace kgauge
