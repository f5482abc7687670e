// Runs git, so that it neither writes to the user's repository nor waits for the user.
#pragma once

#include "base/process.h"

namespace kgauge {

class Git {
 public:
  // With no `folder`, it is the repository that the environment and the working folder name.
  explicit Git(Path folder = {}) : folder_(std::move(folder)) {}

  [[nodiscard]] const Path& folder() const { return folder_; }
  // The same repository, with further variables and options before every command.
  [[nodiscard]] Git with(const Strings& variables, const Strings& options = {}) const;

  [[nodiscard]] Watched attempt(const Strings& arguments) const;
  // Its output without the last newline. Fails with git's own words.
  std::string run(const Strings& arguments) const;  // NOLINT(modernize-use-nodiscard)
  // For a command with -z.
  [[nodiscard]] Strings list(const Strings& arguments) const;
  // Empty if there is none of that name.
  [[nodiscard]] std::string commit_named(const std::string& name) const;

 private:
  Path folder_;
  Strings variables_, options_;
};

// Whether it is the top of a repository of its own, such as a submodule.
bool is_checkout(const Path& folder);

}  // namespace kgauge
