// kernels.tsv: which benchmark programs and specs there are, and which hosts they fit.
#pragma once

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace kgauge {

struct ManifestRow {
  std::string path;  // "dir/binary", or a spec
  int min_devices = 1, max_devices = 0;
  std::string tier, target;
  Location where;

  [[nodiscard]] bool is_spec() const { return lower_case(path).ends_with(".toml"); }
  [[nodiscard]] std::string folder() const { return Path(path).parent_path(); }
  [[nodiscard]] std::string binary() const { return Path(path).filename(); }
};

struct Manifest {
  Path file;
  Path root;  // the folder that holds kernels/
  std::vector<ManifestRow> rows;

  // Where make runs for the row.
  [[nodiscard]] Path folder_of(const ManifestRow& row) const { return root / "kernels" / row.folder(); }
  [[nodiscard]] Path binary_of(const ManifestRow& row) const { return folder_of(row) / "build" / row.binary(); }
  // Under kernels/, beside the manifest or under the root: the first that exists.
  [[nodiscard]] Path spec_of(const ManifestRow& row) const;
};

struct Host {
  int devices = 1;
  Strings tiers{"fast"};
};

const Strings& tier_names();
// `given`, or else the manifest in one of the usual places.
Path find_manifest(const std::string& given);
std::vector<ManifestRow> parse_manifest(std::string_view text, const std::string& file);
Manifest read_manifest(const Path& file);

// Empty if the row is to be run.
std::string why_skipped(const ManifestRow& row, const Host& host);
// The lines that `kgauge select --what` prints.
Strings describe_rows(const std::vector<ManifestRow>& rows, const std::string& what);

}  // namespace kgauge
