#include "gate/export.h"

#include <fstream>

#include "base/error.h"

namespace kgauge {
namespace {

constexpr std::string_view kSubmoduleMode = "160000 ";
const Strings kWithoutLfs{"-c", "filter.lfs.smudge=", "-c", "filter.lfs.process=", "-c", "filter.lfs.required=false"};

// Paths and their commits.
std::vector<std::pair<std::string, std::string>> submodules_in(const Git& git) {
  std::vector<std::pair<std::string, std::string>> found;
  for (const std::string& entry : git.list({"ls-files", "--stage", "-z"})) {
    if (entry.starts_with(kSubmoduleMode))
      found.emplace_back(entry.substr(entry.find('\t') + 1), split(entry, ' ').at(1));
  }
  return found;
}

// A command line has a limit.
void run_on_paths(const Git& git, const Strings& command, const Strings& paths) {
  constexpr size_t kPathsAtOnce = 500;
  for (size_t first = 0; first < paths.size(); first += kPathsAtOnce) {
    Strings words = command;
    words.emplace_back("--");
    for (size_t i = first; i < std::min(first + kPathsAtOnce, paths.size()); ++i) words.push_back(paths[i]);
    git.run(words);
  }
}

// Where git keeps the repository of the submodule that the commit has at this path. Empty if it names none.
Path kept_repository(const Git& repository, const std::string& commit, const std::string& path) {
  const Watched entries = repository.attempt(
      {"config", "-z", "--blob", commit + ":.gitmodules", "--get-regexp", R"(^submodule\..*\.path$)"});
  for (const std::string& entry : words_in(entries.out, std::string_view("\0", 1))) {
    if (!entry.ends_with(".path\n" + path)) continue;
    const size_t start = std::string_view("submodule.").size();
    const std::string name = entry.substr(start, entry.rfind(".path\n") - start);
    return repository.folder() / repository.run({"rev-parse", "--git-path", "modules/" + name});
  }
  return {};
}

}  // namespace

Export::Export(const Path& repository, const std::string& commit, const Path& to) : to_(to) {
  add(Git(repository), commit, "");
}

void Export::add(const Git& repository, const std::string& commit, const Path& prefix) {
  const Path folder = to_ / prefix;
  std::filesystem::create_directories(folder);
  const Git git = Git(folder).with(
      {"GIT_DIR=" + repository.run({"rev-parse", "--absolute-git-dir"}), "GIT_WORK_TREE=" + folder.string(),
       "GIT_INDEX_FILE=" + (indexes_.path() / std::to_string(trees_.size())).string()},
      {"-c", "index.sparse=false"});
  const Git plain = git.with({}, kWithoutLfs);
  // This follows the patterns of a sparse checkout, and fetches missing blobs together.
  plain.run({"read-tree", "--reset", "-u", "--no-recurse-submodules", commit});
  Strings outside;  // of those patterns, and in the working tree all the same
  for (const std::string& entry : git.list({"ls-files", "-t", "-z"})) {
    if (entry.starts_with("S ") && is_file(repository.folder() / entry.substr(2))) outside.push_back(entry.substr(2));
  }
  run_on_paths(plain, {"update-index", "--no-skip-worktree"}, outside);
  run_on_paths(plain, {"checkout-index", "--force"}, outside);

  Strings pointers = git.list({"ls-files", "-z", ":(attr:filter=lfs)"});
  std::erase_if(pointers, [&](const std::string& path) { return !is_file(folder / path); });
  trees_.push_back({git, prefix, pointers});
  for (const auto& [path, pinned] : submodules_in(git)) {
    if (is_folder(folder / path)) add_submodule(repository, commit, prefix, path, pinned);
  }
}

void Export::add_submodule(const Git& repository, const std::string& commit, const Path& prefix,
                           const std::string& path, const std::string& pinned) {
  if (const Git same(repository.folder() / path); is_checkout(same.folder())) {
    if (same.commit_named(pinned).empty())
      fail({display_path(same.folder())},
           "this submodule lacks {0}, which the base uses; run `git fetch origin {0}` in it", pinned);
    return add(same, pinned, prefix / path);
  }
  // If the working tree has it and has not checked it out, neither side gets it. Otherwise it was moved or removed.
  std::vector<Git> candidates;
  for (const auto& [other, its_commit] : submodules_in(repository)) {
    if (other == path) return;
    if (is_checkout(repository.folder() / other)) candidates.emplace_back(repository.folder() / other);
  }
  if (const Path kept = kept_repository(repository, commit, path); is_folder(kept))
    candidates.push_back(Git(to_ / prefix / path).with({"GIT_DIR=" + kept.string(), "GIT_WORK_TREE=."}));
  for (const Git& candidate : candidates) {
    if (!candidate.commit_named(pinned).empty()) return add(candidate, pinned, prefix / path);
  }
}

void Export::smudge(const std::function<bool(const Path&)>& wanted) {
  for (Tree& tree : trees_) {
    Strings chosen;
    std::erase_if(tree.pointers, [&](const std::string& path) {
      if (wanted(tree.prefix / path)) chosen.push_back(path);
      return !chosen.empty() && chosen.back() == path;
    });
    // Git would find the pointers up to date.
    for (const std::string& path : chosen) std::filesystem::remove(to_ / tree.prefix / path);
    run_on_paths(tree.git.with({"GIT_LFS_SKIP_SMUDGE=0"}), {"checkout-index", "--force"}, chosen);
  }
}

bool is_lfs_pointer(const Path& file) {
  constexpr std::string_view kStart = "version https://git-lfs.github.com/spec/";
  std::string start(kStart.size(), '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return start == kStart;
}

}  // namespace kgauge
