// Writes a commit's files to a folder, with its submodules. It takes no more of them than the working tree has, so that
// a sparse, blobless or LFS checkout fetches only what is needed, and that in one go.
#pragma once

#include <functional>
#include <list>

#include "gate/git.h"

namespace kgauge {

class Export {
 public:
  // Files in LFS are left as their pointers.
  Export(const Path& repository, const std::string& commit, const Path& to);

  // Gives those of them their content for which `wanted` holds. It gets each one's path from the top.
  void smudge(const std::function<bool(const Path&)>& wanted);

 private:
  struct Tree {
    Git git;      // on an index of its own, so that the repository learns of no second work tree
    Path prefix;  // from the top
    Strings pointers;
  };

  void add(const Git& repository, const std::string& commit, const Path& prefix);
  void add_submodule(const Git& repository, const std::string& commit, const Path& prefix, const std::string& path,
                     const std::string& pinned);

  Path to_;
  TempFolder indexes_;
  std::list<Tree> trees_;
};

bool is_lfs_pointer(const Path& file);

}  // namespace kgauge
