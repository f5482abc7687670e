// The two sides of a gate as folders. Neither the user's tree nor its repository is written to.
#pragma once

#include "gate/export.h"
#include "gate/ignored_files.h"
#include "model/comparison.h"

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
  // The base for specs, which write nothing: with the working tree's ignored files, and with those of its own in LFS
  // that `targets` name or that head's cases read. `targets` are in base(), and are moved there.
  void prepare_specs(const std::set<std::string>& head_inputs, const Strings& head_targets, Strings& targets);
  // About the files that the base's cases read.
  [[nodiscard]] Strings warnings(const std::set<std::string>& base_inputs) const;
  // The base's files that the working tree no longer has, from the root.
  [[nodiscard]] Strings deleted_files() const;

  [[nodiscard]] const Commits& commits() const { return commits_; }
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
  Commits commits_;
  std::optional<Export> export_;
  std::optional<IgnoredFiles> ignored_;
};

}  // namespace kgauge
