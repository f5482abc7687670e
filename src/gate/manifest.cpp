#include "gate/manifest.h"

#include <algorithm>
#include <set>

namespace kgauge {
namespace {

int device_count(const std::string& word, const char* column, const Location& where) {
  constexpr size_t kMostDigits = 6;
  if (word.size() > kMostDigits || !std::all_of(word.begin(), word.end(), is_digit))
    fail(where, "{} is '{}'; give a whole number of devices", column, word);
  return std::stoi(word);
}

ManifestRow parse_row(Strings words, const Location& where) {
  constexpr size_t kColumns = 5;
  ManifestRow row{.path = words[0], .where = where};
  if (row.is_spec() && words.size() == kColumns - 1) words.emplace_back("-");
  if (words.size() != kColumns)
    fail(where, "this row has {}; give five: path min_dev max_dev tier make_target",
         count_of(static_cast<int64_t>(words.size()), "column"));
  row.min_devices = device_count(words[1], "min_dev", where);
  row.max_devices = device_count(words[2], "max_dev", where);
  row.tier = words[3];
  row.target = words[4];
  if (row.min_devices < 1) fail(where, "min_dev is 0; give 1 or more");
  if (row.max_devices != 0 && row.max_devices < row.min_devices)
    fail(where, "max_dev is below min_dev; raise it, or give 0 for no limit");
  if (!contains(tier_names(), row.tier))
    fail(where, "unknown tier '{}'; {}", row.tier, suggest(row.tier, tier_names()));
  if (row.is_spec()) return row;
  if (row.folder().empty() || row.binary().empty() || row.path.starts_with('/') || contains(split(row.path, '/'), ".."))
    fail(where, "'{}' will not do as a path; give DIR/BINARY for kernels/DIR/build/BINARY, or a .toml spec", row.path);
  // make would take these for an option or a variable.
  if (row.target.starts_with('-') || has_text(row.target, "="))
    fail(where, "'{}' is not a make target; give one, such as all", row.target);
  return row;
}

Path root_for(const Path& file) {
  std::error_code ignored;
  for (Path folder = file.parent_path(); folder != folder.root_path(); folder = folder.parent_path()) {
    if (is_folder(folder / "kernels") || std::filesystem::exists(folder / ".git", ignored)) return folder;
  }
  return is_folder("kernels") ? std::filesystem::current_path() : file.parent_path();
}

}  // namespace

const Strings& tier_names() {
  static const Strings names{"fast", "full", "multi"};
  return names;
}

Path Manifest::spec_of(const ManifestRow& row) const {
  for (const Path& folder : {root / "kernels", file.parent_path(), root}) {
    if (is_file(folder / row.path)) return (folder / row.path).lexically_normal();
  }
  return (file.parent_path() / row.path).lexically_normal();
}

Path find_manifest(const std::string& given) {
  if (!given.empty()) return given;
  for (const char* usual : {"kernels.tsv", "benchmarks/suites/kernels.tsv"}) {
    if (is_file(usual)) return usual;
  }
  fail({"--manifest"}, "there is no kernels.tsv here or in benchmarks/suites; name the file");
}

std::vector<ManifestRow> parse_manifest(std::string_view text, const std::string& file) {
  if (text.find('\0') != std::string_view::npos) fail({file, 1}, "this is UTF-16, or not text; save it as UTF-8");
  std::vector<ManifestRow> rows;
  Location where{file};
  for (const std::string& line :
       split(replace_all(replace_all(std::string(without_bom(text)), "\r\n", "\n"), "\r", "\n"), '\n')) {
    ++where.line;
    const Strings words = words_in(line.substr(0, line.find('#')));
    if (!words.empty()) rows.push_back(parse_row(words, where));
  }
  return rows;
}

Manifest read_manifest(const Path& file) {
  const Path full = std::filesystem::absolute(file).lexically_normal();
  const std::string shown = display_path(full);
  return {full, root_for(full), parse_manifest(blame({shown}, [&] { return read_file(full); }), shown)};
}

std::string why_skipped(const ManifestRow& row, const Host& host) {
  if (!contains(host.tiers, row.tier)) return fmt::format("its tier is {}, not {}", row.tier, join(host.tiers, " or "));
  const bool exact = row.max_devices == row.min_devices;
  if (exact ? host.devices == row.min_devices : host.devices >= row.min_devices) return "";
  return fmt::format("it needs {} {}, and this host has {}", exact ? "exactly" : "at least",
                     count_of(row.min_devices, "device"), host.devices);
}

Strings describe_rows(const std::vector<ManifestRow>& rows, const std::string& what) {
  std::set<std::string> whole_folders;
  for (const ManifestRow& row : rows) {
    if (!row.is_spec() && row.target == "all") whole_folders.insert(row.folder());
  }
  Strings lines;
  std::set<std::string> seen;
  for (const ManifestRow& row : rows) {
    if (row.is_spec() && (what == "dirs" || what == "targets")) continue;  // there is nothing to make
    const std::string line =
        what == "paths"  ? row.path
        : what == "dirs" ? row.folder()
        : what == "targets"
            ? row.folder() + " " + (whole_folders.contains(row.folder()) ? "all" : row.target)
            : fmt::format("{}\t{}\t{}\t{}\t{}", row.path, row.min_devices, row.max_devices, row.tier, row.target);
    if (seen.insert(line).second) lines.push_back(line);
  }
  return lines;
}

}  // namespace kgauge
