// The two sides of a gate as folders. Neither the user's tree nor its repository is written to.
#pragma once

#include "base/files.h"
#include "base/text.h"

namespace kgauge {

class Revisions {
 public:
  // Checks out the merge-base of HEAD and `ref`, in the repository that holds the working folder. With no `ref`, it is
  // the branch that a pull request would go to.
  explicit Revisions(const std::string& ref);

  [[nodiscard]] const Path& root() const { return root_; }
  [[nodiscard]] Path base() const { return folder_.path() / "base"; }
  // A copy of the working tree, without its ignored files, for builds to write in. The first call makes it.
  Path head_copy();
  // "main (1a2b3c4d5e)"
  [[nodiscard]] const std::string& base_title() const { return base_title_; }

  // From the root. Fails for a path outside the repository.
  [[nodiscard]] Path relative(const Path& path) const;
  // With the paths of the temporary folders made short.
  [[nodiscard]] std::string tidied(const std::string& message) const;

 private:
  Path root_;
  TempFolder folder_;
  std::string base_title_;
};

}  // namespace kgauge
