#include "device/includes.h"

#include <unistd.h>

#include <map>
#include <mutex>
#include <set>

#include "base/cache.h"
#include "base/clock.h"
#include "base/files.h"

namespace kgauge {
namespace {

struct ScannedFile {
  std::string digest;
  Strings includes;  // each with its opening quote or bracket
  bool uses_openmp = false;
  bool computed = false;
};

// The header name that `text` starts with, with its opening character, or nothing.
std::string header_name(std::string_view text) {
  if (!text.starts_with('"') && !text.starts_with('<')) return "";
  return std::string(text.substr(0, text.find(text[0] == '<' ? '>' : '"', 1)));
}

ScannedFile scan_text(const std::string& text) {
  ScannedFile file{digest({text})};
  file.uses_openmp = has_text(text, "omp.h") || has_text(text, "\"omp ") || has_text(text, "_OPENMP");
  for (const std::string& raw : split(without_bom(text), '\n')) {
    if (!trim(raw).starts_with('#')) continue;
    const std::string_view line = trim(trim(raw).substr(1));
    if (line.starts_with("pragma") && trim(line.substr(6)).starts_with("omp")) file.uses_openmp = true;
    for (size_t at = line.find("include"); at != std::string_view::npos; at = line.find("include", at + 1)) {
      if (at != 0 && !line.substr(0, at).ends_with("__has_")) continue;
      const size_t start = std::min(line.find_first_not_of(" \t(", at + 7), line.size());
      if (std::string name = header_name(line.substr(start)); !name.empty()) {
        file.includes.push_back(std::move(name));
      } else if (at == 0 && !line.starts_with("include_next")) {
        file.computed = true;
      }
    }
  }
  return file;
}

const Strings& system_folders() {
  static const Strings folders{"/usr/local/include", "/usr/include"};
  return folders;
}

bool is_system_header(const Path& path) {
  const auto holds = [&](const std::string& folder) { return path.string().starts_with(folder + "/"); };
  return std::any_of(system_folders().begin(), system_folders().end(), holds);
}

// The user's headers are read each time, as they may be edited during a run. The system's are read once.
ScannedFile scan_file(const Path& path) {
  if (!is_system_header(path)) return scan_text(read_file(path));
  static std::mutex mutex;
  static std::map<Path, ScannedFile> scanned;
  const std::scoped_lock lock(mutex);
  const auto [entry, added] = scanned.try_emplace(path);
  if (added) entry->second = scan_text(read_file(path));
  entry->second.computed = false;
  return entry->second;
}

class IncludeScanner {
 public:
  explicit IncludeScanner(const Code& code) : folders_(code.include) {
    folders_.insert(folders_.begin(), Path(code.source).parent_path());
    for (const char* variable : {"CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH"}) {
      if (!environment(variable).empty()) append(folders_, split(environment(variable), ':'));
    }
    append(folders_, system_folders());
  }

  void follow(const ScannedFile& file, const Path& folder) {
    parts_.push_back(file.digest);
    found_.uses_openmp |= file.uses_openmp;
    found_.computed |= file.computed;
    for (const std::string& name : file.includes) {
      Strings folders = folders_;
      if (name[0] == '"') folders.insert(folders.begin(), folder);
      // Every candidate counts, so that the digest does not rest on any one compiler's order of search.
      for (const std::string& candidate : folders) {
        const Path path = Path(candidate) / name.substr(1);
        if (!is_file(path) || !seen_.insert(std::filesystem::canonical(path)).second) continue;
        parts_.push_back(name);
        follow(scan_file(path), path.parent_path());
      }
    }
  }

  Includes result() {
    static const std::string this_process = fmt::format("{} {}", ::getpid(), now_s());
    if (found_.computed) parts_.push_back(this_process);
    found_.digest = digest(parts_);
    return found_;
  }

 private:
  Strings folders_;
  Strings parts_;
  std::set<Path> seen_;
  Includes found_;
};

}  // namespace

Includes scan_includes(const Code& code, const std::string& text) {
  IncludeScanner scanner(code);
  scanner.follow(scan_text(code.prelude + "\n" + text), Path(code.source).parent_path());
  for (size_t i = 0; i + 1 < code.flags.size(); ++i) {
    if (code.flags[i] != "-include" && code.flags[i] != "--pre-include") continue;
    scanner.follow({.includes = {"\"" + code.flags[i + 1]}}, code.folder);
  }
  // Further sources, objects and libraries may be named among the flags.
  for (const Strings& words : {code.flags, code.link}) {
    for (const std::string& word : words) {
      const Path path = Path(code.folder) / word;
      if (is_file(path)) scanner.follow(scan_file(path), path.parent_path());
    }
  }
  return scanner.result();
}

}  // namespace kgauge
