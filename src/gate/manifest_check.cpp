#include "gate/manifest_check.h"

#include <algorithm>
#include <map>

#include "base/process.h"
#include "run/interrupt.h"
#include "spec/expand.h"

namespace kgauge {
namespace {

// Whether a word of the commands is the name, or a path that ends in it.
bool mentions_file(const std::string& commands, const std::string& name) {
  for (size_t at = commands.find(name); at != std::string::npos; at = commands.find(name, at + 1)) {
    const size_t end = at + name.size();
    if ((at == 0 || has_text(" \t\n/\"'=>", commands.substr(at - 1, 1))) &&
        (end == commands.size() || has_text(" \t\n\"';&)", commands.substr(end, 1))))
      return true;
  }
  return false;
}

class RowChecker {
 public:
  explicit RowChecker(const Manifest& manifest) : manifest_(manifest) {}

  void check_spec(const ManifestRow& row) const {
    const Path path = manifest_.spec_of(row);
    if (!is_file(path))
      fail(row.where, "there is no spec '{}' beside the manifest or under kernels/; correct the row, or remove it",
           row.path);
    // Making the cases finds a missing source too.
    const Spec spec = load_target(path).at(0);
    for (const Backend& backend : backends()) expand_spec(spec, absent_device({&backend}, ""));
  }

  // Returns what could not be checked.
  std::string check_program(const ManifestRow& row) {
    if (!is_folder(manifest_.folder_of(row)))
      fail(row.where, "'{}' needs the folder kernels/{}, which does not exist; correct the row, or remove it", row.path,
           row.folder());
    const Watched& dry = dry_run(row);
    const std::string make = fmt::format("`make -C kernels/{} {}`", row.folder(), row.target);
    if (const size_t at = dry.err.find("No rule to make target"); at != std::string::npos && !dry.succeeded()) {
      fail(row.where, "'{}' cannot be built, because {} says \"{}\"; correct the row, or remove it", row.path, make,
           dry.err.substr(at, dry.err.find('\n', at) - at));
    }
    if (dry.succeeded() && mentions_file(dry.out, row.binary())) return "";
    if (dry.succeeded() && (has_text(dry.out, "build/") || has_text(dry.out, "Nothing to be done")))
      fail(row.where, "'{}' names the program build/{}, which {} does not make; correct the row, or remove it",
           row.path, row.binary(), make);
    return fmt::format("{}a dry run of {} does not show whether it makes build/{}", row.where.prefix(), make,
                       row.binary());
  }

 private:
  const Watched& dry_run(const ManifestRow& row) {
    constexpr double kPatienceS = 60;
    const auto [place, added] = dry_runs_.try_emplace({row.folder(), row.target});
    if (added) {
      place->second = run_interruptible({{"make", "-n", "-B", "--no-print-directory", row.target},
                                         manifest_.folder_of(row),
                                         {"LC_ALL=C", "MAKEFLAGS="}},
                                        kPatienceS);
    }
    return place->second;
  }

  const Manifest& manifest_;
  std::map<Strings, Watched> dry_runs_;
};

}  // namespace

Strings check_manifest(const Manifest& manifest) {
  RowChecker checker(manifest);
  Strings mistakes;
  Strings doubts;
  for (const ManifestRow& row : manifest.rows) {
    try {
      if (row.is_spec()) checker.check_spec(row);
      if (!row.is_spec()) doubts.push_back(checker.check_program(row));
    } catch (const Error& error) {
      add_unique<std::string>(mistakes, error.what());
    }
  }
  if (!mistakes.empty()) fail({}, "{}", join(mistakes, "\n"));
  std::erase(doubts, "");
  return doubts;
}

}  // namespace kgauge
