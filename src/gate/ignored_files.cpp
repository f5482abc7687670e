#include "gate/ignored_files.h"

#include <fmt/format.h>

namespace kgauge {
namespace {

// A file that is reached through a linked folder has the working tree for its "..", and with that head's sources. So
// each file gets a link of its own, unless its folder is as large as only other people's code is.
bool is_large_folder(const Path& folder) {
  constexpr int kMostLinks = 2000;
  int count = 0;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
    if (++count > kMostLinks) return true;
  }
  return false;
}

std::string listed(const std::set<std::string>& names) {
  constexpr size_t kMostNamed = 10;
  Strings shown(names.begin(), names.end());
  shown.resize(std::min(shown.size(), kMostNamed));
  return join(shown, ", ") + (names.size() > kMostNamed ? fmt::format(" and {} more", names.size() - kMostNamed) : "");
}

}  // namespace

IgnoredFiles::IgnoredFiles(const Path& root, const Path& base) : root_(root), base_(std::filesystem::canonical(base)) {
  link_all("");
}

void IgnoredFiles::link_all(const Path& prefix) {
  const Git git(root_ / prefix);
  for (std::string name : git.list({"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"})) {
    if (name.ends_with('/')) name.pop_back();
    if (ignored_.insert(prefix / name).second) link(prefix / name);
  }
  for (const std::string& entry : git.list({"ls-files", "-z", "--stage"})) {
    const Path path = prefix / entry.substr(entry.find('\t') + 1);
    if (entry.starts_with("160000 ") && is_checkout(root_ / path)) link_all(path);
  }
}

void IgnoredFiles::link(const Path& relative) {
  namespace fs = std::filesystem;
  const Path from = root_ / relative;
  const Path to = base_ / relative;
  std::error_code error;
  // The temporary folder may itself lie in an ignored one. A link above `to` would lead into the working tree.
  if (from == base_.parent_path() || fs::weakly_canonical(to.parent_path(), error) != to.parent_path()) return;
  fs::create_directories(to.parent_path(), error);
  if (fs::is_symlink(from, error)) return fs::copy_symlink(from, to, error);
  if (!is_folder(from) || (!is_folder(to) && is_large_folder(from))) return fs::create_symlink(from, to, error);
  for (fs::directory_iterator it(from, error), end; !error && it != end; it.increment(error))
    link(relative / it->path().filename());
}

Strings IgnoredFiles::warnings(const std::set<std::string>& inputs) const {
  std::set<std::string> given;
  std::set<std::string> shared;
  for (const std::string& input : inputs) {
    std::error_code error;
    const Path real = std::filesystem::canonical(input, error);
    const Path inside = real.lexically_relative(root_);
    if (error || *inside.begin() == ".." || real.string().starts_with(base_.string())) continue;
    Path above = inside;
    while (!above.empty() && !ignored_.contains(above)) above = above.parent_path();
    (above.empty() ? shared : given).insert(inside);
  }
  Strings warnings;
  if (!given.empty())
    warnings.push_back(fmt::format(
        "git ignores {}, so the base was given the working tree's; a change there is not seen", listed(given)));
  if (!shared.empty())
    warnings.push_back(fmt::format(
        "the base reads {} from the working tree, so a change there is not seen; name it by a relative path",
        listed(shared)));
  return warnings;
}

}  // namespace kgauge
