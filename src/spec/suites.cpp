#include "spec/suites.h"

#include "base/cache.h"
#include "base/error.h"

namespace kgauge {
namespace {

bool is_suite_file(const EmbeddedFile& file) { return file.path.starts_with("suites/"); }
bool is_op_file(const EmbeddedFile& file) { return is_suite_file(file) && file.path.ends_with(".toml"); }

void write_suites(const Path& root) {
  for (const EmbeddedFile& file : embedded_files()) {
    if (is_suite_file(file) && try_read_file(root / file.path) != file.content)
      write_file(root / file.path, file.content);
  }
}

Path unpacked_root() {
  Strings contents;
  for (const EmbeddedFile& file : embedded_files()) {
    if (is_suite_file(file)) append(contents, {std::string(file.path), std::string(file.content)});
  }
  // Named by content, so that two releases of kgauge can share a cache.
  Path root = cache_folder() / "built-in" / digest(contents).substr(0, 12);
  try {
    write_suites(root);
  } catch (const Error&) {
    static const TempFolder instead;
    write_suites(root = instead.path());
  }
  return root;
}

std::string suite_of(const EmbeddedFile& file) { return Path(file.path).parent_path().filename(); }

}  // namespace

Strings suite_names() {
  Strings names;
  for (const EmbeddedFile& file : embedded_files()) {
    if (is_op_file(file)) add_unique(names, suite_of(file));
  }
  return names;
}

Strings op_names() {
  Strings names;
  for (const EmbeddedFile& file : embedded_files()) {
    if (is_op_file(file)) names.push_back(Path(file.path).stem());
  }
  return names;
}

const EmbeddedFile* find_op(const std::string& name) {
  for (const EmbeddedFile& file : embedded_files()) {
    if (is_op_file(file) && Path(file.path).stem() == name) return &file;
  }
  return nullptr;
}

bool is_built_in(const std::string& name) { return contains(suite_names(), name) || find_op(name) != nullptr; }

std::vector<Path> built_in_specs(const std::string& name) {
  const Path root = unpacked_root();
  std::vector<Path> paths;
  for (const EmbeddedFile& file : embedded_files()) {
    if (is_op_file(file) && (suite_of(file) == name || &file == find_op(name))) paths.push_back(root / file.path);
  }
  return paths;
}

}  // namespace kgauge
