#include "gate/revisions.h"

#include <cmath>

#include "base/error.h"
#include "base/process.h"
#include "run/interrupt.h"
#include "spec/spec.h"

namespace kgauge {
namespace {

namespace fs = std::filesystem;

Path repository_root() {
  if (!find_program("git")) fail({"kgauge gate"}, "git is not on PATH; install it, or use `kgauge compare BASE HEAD`");
  const Watched found = Git().attempt({"rev-parse", "--show-toplevel"});
  if (!found.succeeded())
    fail({"kgauge gate"}, "git says: {}\nrun this in a git repository, or use `kgauge compare BASE HEAD`",
         trim(found.err));
  return fs::canonical(found.out);
}

Strings refs_to_try(const std::string& ref) {
  // A CI checkout has only the remote's branch.
  if (!ref.empty()) return {ref, "origin/" + ref};
  if (const std::string target = environment("GITHUB_BASE_REF"); !target.empty()) return {"origin/" + target, target};
  return {"origin/HEAD", "main", "origin/main", "master", "origin/master"};
}

// The commit, and the ref that led to it.
std::pair<std::string, std::string> merge_base(const Git& git, const std::string& ref) {
  if (git.commit_named("HEAD").empty()) fail({"--base"}, "the repository has no commit yet; commit the base first");
  const Strings names = refs_to_try(ref);
  std::string found;
  for (const std::string& name : names) {
    const std::string commit = git.commit_named(name);
    if (commit.empty()) continue;
    if (const Watched base = git.attempt({"merge-base", "HEAD", commit}); base.succeeded()) return {base.out, name};
    found = name;
    break;
  }
  if (git.run({"rev-parse", "--is-shallow-repository"}) == "true") {
    fail({"--base"},
         "this clone is shallow, and does not reach the merge-base of HEAD and '{}'; deepen it with `git fetch "
         "--unshallow "
         "origin '+refs/heads/*:refs/remotes/origin/*'`, or give actions/checkout `fetch-depth: 0`",
         found.empty() ? names[0] : found);
  }
  if (!found.empty())
    fail({"--base"}, "HEAD and '{}' have no history in common; name a branch that HEAD came from", found);
  const Strings branches =
      split(git.run({"for-each-ref", "--count=50", "--format=%(refname:short)", "refs/heads", "refs/remotes"}), '\n');
  fail({"--base"}, "there is no branch or commit '{}' here; fetch it, or name another: {}", ref.empty() ? "main" : ref,
       suggest(ref, branches));
}

void copy_working_tree(const Path& repository, const Path& to) {
  fs::create_directories(to);
  for (const std::string& name :
       Git(repository).list({"ls-files", "-z", "--cached", "--others", "--exclude-standard"})) {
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
  const Git git(root_);
  const auto [commit, name] = merge_base(git, ref);
  base_title_ = fmt::format("{} ({})", name, commit.substr(0, kShownDigits));
  commits_ = {commit, git.commit_named("HEAD"), !git.run({"status", "--porcelain", "--no-renames"}).empty()};
  export_.emplace(root_, commit, base());
}

// Its name is as long as the base's: the length of a path alone can move a program's stack, and its time.
Path Revisions::head_copy() {
  Path copy = folder_.path() / "head";
  if (fs::exists(copy)) return copy;
  copy_working_tree(root_, copy);
  // Nobody can tell what a program will read, so the base gets all that the working tree has fetched.
  export_->smudge([&](const Path& path) { return is_file(root_ / path) && !is_lfs_pointer(root_ / path); });
  return copy;
}

void Revisions::prepare_specs(const std::set<std::string>& head_inputs, const Strings& head_targets, Strings& targets) {
  if (targets.empty() && head_targets.empty()) return;
  std::string specs;
  for (const std::string& target : targets) specs += try_read_file(target).value_or("");
  std::set<Path> read;
  for (const std::string& input : head_inputs) read.insert(fs::weakly_canonical(input));
  export_->smudge(
      [&](const Path& path) { return read.contains(root_ / path) || has_text(specs, path.filename().string()); });

  // Programs may write in their tree.
  const Path tree = fs::exists(folder_.path() / "head") ? folder_.path() / "spec" : base();
  if (tree != base()) fs::copy(base(), tree, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
  for (std::string& target : targets) target = replace_all(target, base().string(), tree.string());
  ignored_.emplace(root_, tree);
  // A generated spec is an ignored file too.
  for (const std::string& target : head_targets) {
    for (const Path& spec : is_folder(target) ? specs_under(target)
                            : is_file(target) ? std::vector<Path>{target}
                                              : std::vector<Path>{}) {
      const Path own =
          tree / (fs::canonical(fs::absolute(spec).parent_path()) / spec.filename()).lexically_relative(root_);
      if (is_file(own) && fs::equivalent(own, spec) && own.lexically_normal().string().starts_with(tree.string()))
        add_unique(targets, own.string());
    }
  }
}

Strings Revisions::warnings(const std::set<std::string>& base_inputs) const {
  return ignored_ ? ignored_->warnings(base_inputs) : Strings{};
}

Strings Revisions::deleted_files() const {
  return Git(root_).list({"diff-index", "-z", "--name-only", "--no-renames", "--diff-filter=D", commits_.base});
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
  const std::string in_base = replace_all(message, folder + "/spec/", folder + "/base/");
  return replace_all(replace_all(in_base, folder + "/head/", ""), folder + "/base/", "base:");
}

}  // namespace kgauge
