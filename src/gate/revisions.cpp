#include "gate/revisions.h"

#include <cmath>

#include "base/error.h"
#include "base/process.h"
#include "run/interrupt.h"

namespace kgauge {
namespace {

namespace fs = std::filesystem;

Watched try_git(const Path& folder, const Strings& arguments, const Strings& variables = {}) {
  Strings words{"env"};
  // A hook that calls kgauge has these set, and they would send every command to its own repository.
  if (!folder.empty()) append(words, {"-u", "GIT_DIR", "-u", "GIT_WORK_TREE", "-u", "GIT_INDEX_FILE"});
  append(words, variables);
  // These would write to the repository, or run the user's hooks, when an index is made.
  append(words, {"git", "-c", "core.splitIndex=false", "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"});
  append(words, arguments);
  // It runs in the background, where asking for a password would stop it for ever.
  Watched watched = run_interruptible({words, folder, {"GIT_TERMINAL_PROMPT=0"}}, INFINITY);
  if (watched.out.ends_with('\n')) watched.out.pop_back();
  return watched;
}

std::string git(const Path& folder, const Strings& arguments, const Strings& variables = {}) {
  const Watched watched = try_git(folder, arguments, variables);
  if (!watched.succeeded())
    fail({folder}, "`git {}` failed; correct what it reports:\n{}", arguments.at(0), trim(watched.err));
  return watched.out;
}

Strings nul_separated(const std::string& text) { return words_in(text, std::string_view("\0", 1)); }

Path repository_root() {
  if (!find_program("git")) fail({"kgauge gate"}, "git is not on PATH; install it, or use `kgauge compare BASE HEAD`");
  const Watched found = try_git({}, {"rev-parse", "--show-toplevel"});
  if (!found.succeeded())
    fail({"kgauge gate"}, "git says: {}\nrun this in a git repository, or use `kgauge compare BASE HEAD`",
         trim(found.err));
  return fs::canonical(found.out);
}

// Empty if there is none of that name.
std::string commit_named(const Path& root, const std::string& name) {
  const Watched found = try_git(root, {"rev-parse", "--verify", "--quiet", "--end-of-options", name + "^{commit}"});
  return found.succeeded() ? found.out : "";
}

Strings refs_to_try(const std::string& ref) {
  // A CI checkout has only the remote's branch.
  if (!ref.empty()) return {ref, "origin/" + ref};
  if (const std::string target = environment("GITHUB_BASE_REF"); !target.empty()) return {"origin/" + target, target};
  return {"origin/HEAD", "main", "origin/main", "master", "origin/master"};
}

// The commit, and the ref that led to it.
std::pair<std::string, std::string> merge_base(const Path& root, const std::string& ref) {
  if (commit_named(root, "HEAD").empty()) fail({"--base"}, "the repository has no commit yet; commit the base first");
  const Strings names = refs_to_try(ref);
  std::string found;
  for (const std::string& name : names) {
    const std::string commit = commit_named(root, name);
    if (commit.empty()) continue;
    if (const Watched base = try_git(root, {"merge-base", "HEAD", commit}); base.succeeded()) return {base.out, name};
    found = name;
    break;
  }
  if (git(root, {"rev-parse", "--is-shallow-repository"}) == "true") {
    fail({"--base"},
         "this clone is shallow, and does not reach the merge-base of HEAD and '{}'; deepen it with `git fetch "
         "--unshallow "
         "origin '+refs/heads/*:refs/remotes/origin/*'`, or give actions/checkout `fetch-depth: 0`",
         found.empty() ? names[0] : found);
  }
  if (!found.empty())
    fail({"--base"}, "HEAD and '{}' have no history in common; name a branch that HEAD came from", found);
  const Strings branches =
      split(git(root, {"for-each-ref", "--count=50", "--format=%(refname:short)", "refs/heads", "refs/remotes"}), '\n');
  fail({"--base"}, "there is no branch or commit '{}' here; fetch it, or name another: {}", ref.empty() ? "main" : ref,
       suggest(ref, branches));
}

bool is_checkout(const Path& folder) {
  std::error_code ignored;
  return !fs::is_symlink(folder, ignored) && fs::exists(folder / ".git", ignored);
}

// Through an index of its own, so that the repository learns of no second work tree and nothing is left if we are
// killed.
void export_commit(const Path& repository, const std::string& commit, const Path& to) {
  const TempFolder scratch;
  const Strings index{"GIT_INDEX_FILE=" + (scratch.path() / "index").string()};
  fs::create_directories(to);
  git(repository, {"read-tree", "--no-sparse-checkout", "--no-recurse-submodules", commit}, index);
  git(repository, {"checkout-index", "--all", "--prefix=" + to.string() + "/"}, index);
  for (const std::string& entry : nul_separated(git(repository, {"ls-files", "--stage", "-z"}, index))) {
    constexpr std::string_view kSubmoduleMode = "160000 ";
    const std::string path = entry.substr(entry.find('\t') + 1);
    if (!entry.starts_with(kSubmoduleMode) || !is_checkout(repository / path)) continue;
    const std::string pinned = split(entry, ' ').at(1);
    if (commit_named(repository / path, pinned).empty())
      fail({display_path(repository / path)},
           "this submodule lacks {}, which the base uses; run `git fetch origin {}` in it", pinned, pinned);
    export_commit(repository / path, pinned, to / path);
  }
}

void copy_working_tree(const Path& repository, const Path& to) {
  fs::create_directories(to);
  for (const std::string& name :
       nul_separated(git(repository, {"ls-files", "-z", "--cached", "--others", "--exclude-standard"}))) {
    throw_if_interrupted();
    const Path from = repository / name;
    const fs::file_status status = fs::symlink_status(from);
    if (!fs::exists(status) || fs::exists(fs::symlink_status(to / name)))
      continue;  // deleted, or listed twice in a conflict
    fs::create_directories((to / name).parent_path());
    if (fs::is_symlink(status)) fs::copy_symlink(from, to / name);
    if (is_checkout(from)) copy_working_tree(from, to / name);
    if (!fs::is_regular_file(status)) continue;
    fs::copy_file(from, to / name);
    fs::last_write_time(to / name, fs::last_write_time(from));
  }
}

}  // namespace

Revisions::Revisions(const std::string& ref) : root_(repository_root()) {
  constexpr size_t kShownDigits = 10;
  const auto [commit, name] = merge_base(root_, ref);
  base_title_ = fmt::format("{} ({})", name, commit.substr(0, kShownDigits));
  export_commit(root_, commit, base());
}

// Its name is as long as the base's: the length of a path alone can move a program's stack, and its time.
Path Revisions::head_copy() {
  Path copy = folder_.path() / "head";
  if (!fs::exists(copy)) copy_working_tree(root_, copy);
  return copy;
}

Path Revisions::relative(const Path& path) const {
  // The last part may be a link that the base has pointing elsewhere, so it is not followed unless it must be.
  const Path full = fs::absolute(path).lexically_normal();
  for (const Path& real : {fs::weakly_canonical(full.parent_path()) / full.filename(), fs::weakly_canonical(full)}) {
    Path inside = real.lexically_relative(root_);
    if (!inside.empty() && *inside.begin() != "..") return inside;
  }
  fail({path},
       "this is outside the repository at {}, so it has no base; run the gate from the repository that holds it",
       root_.string());
}

std::string Revisions::tidied(const std::string& message) const {
  const std::string folder = folder_.path().string();
  return replace_all(replace_all(message, folder + "/head/", ""), folder + "/base/", "base:");
}

}  // namespace kgauge
