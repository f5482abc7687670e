#include "gate/git.h"

#include <cmath>

#include "base/error.h"
#include "run/interrupt.h"

namespace kgauge {

Git Git::with(const Strings& variables, const Strings& options) const {
  Git git = *this;
  append(git.variables_, variables);
  append(git.options_, options);
  return git;
}

Watched Git::attempt(const Strings& arguments) const {
  Strings words{"env"};
  // A hook that calls kgauge has these set, and they would send every command to its own repository.
  if (!folder_.empty()) append(words, {"-u", "GIT_DIR", "-u", "GIT_WORK_TREE", "-u", "GIT_INDEX_FILE"});
  append(words, variables_);
  // These would write to the repository, or run the user's hooks, when an index is made.
  append(words, {"git", "--no-optional-locks", "-c", "core.splitIndex=false", "-c", "core.fsmonitor=", "-c",
                 "core.hooksPath=/dev/null"});
  append(words, options_);
  append(words, arguments);
  // It runs in the background, where asking for a password would stop it for ever.
  Watched watched = run_interruptible({words, folder_, {"GIT_TERMINAL_PROMPT=0"}}, INFINITY);
  if (watched.out.ends_with('\n')) watched.out.pop_back();
  return watched;
}

std::string Git::run(const Strings& arguments) const {
  const Watched watched = attempt(arguments);
  if (!watched.succeeded())
    fail({folder_}, "`git {}` failed; correct what it reports:\n{}", arguments.at(0), trim(watched.err));
  return watched.out;
}

Strings Git::list(const Strings& arguments) const { return words_in(run(arguments), std::string_view("\0", 1)); }

std::string Git::commit_named(const std::string& name) const {
  const Watched found = attempt({"rev-parse", "--verify", "--quiet", "--end-of-options", name + "^{commit}"});
  return found.succeeded() ? found.out : "";
}

bool is_checkout(const Path& folder) {
  std::error_code ignored;
  return !std::filesystem::is_symlink(folder, ignored) && std::filesystem::exists(folder / ".git", ignored);
}

}  // namespace kgauge
