#include "device/build/folder.h"

#include <algorithm>

#include "device/build/source.h"

namespace kgauge {
namespace {

// The first errors are the real ones, and a template's can run to thousands of lines.
constexpr size_t kLogLines = 40;

// NVIDIA's compilers write file(12): where editors expect file:12:.
std::string with_colon_line_number(std::string line) {
  const size_t close = line.find("): ");
  const size_t open = close == std::string::npos ? close : line.rfind('(', close);
  if (open == std::string::npos || open + 1 == close || line.find_first_not_of("0123456789", open + 1) != close)
    return line;
  line[open] = ':';
  return line.erase(close, 1);
}

Path plain_temporary_folder() {
  const std::string folder = std::filesystem::absolute(environment("TMPDIR", "/tmp"));
  const auto is_plain = [](char c) { return is_letter(c) || is_digit(c) || has_text("/._-+", {&c, 1}); };
  return std::all_of(folder.begin(), folder.end(), is_plain) ? folder : "/tmp";
}

}  // namespace

BuildFolder::BuildFolder(const Code& code) : TempFolder(plain_temporary_folder()), code_(code) {
  for (const Anchored& folder : include_anchors(code))
    std::filesystem::create_directory_symlink(folder.resolved(code), link_to(folder));
}

std::string BuildFolder::link_to(const Anchored& folder) const {
  return path() / fmt::format("include{}", folder.anchor);
}

Strings BuildFolder::include_flags() const {
  Strings flags;
  for (const Anchored& folder : include_anchors(code_)) flags.push_back("-I" + link_to(folder));
  return flags;
}

std::optional<Anchored> BuildFolder::anchored(const std::string& file) const {
  if (!file.starts_with('/')) return Anchored{0, file};
  if (!file.starts_with(path().string() + "/")) return Anchored{Anchored::kAbsolute, file};
  for (const Anchored& folder : include_anchors(code_)) {
    const std::string link = link_to(folder);
    if (file == link) return folder;
    if (file.starts_with(link + "/")) return folder / file.substr(link.size() + 1);
  }
  return std::nullopt;
}

std::string BuildFolder::users_file(const std::string& file) const {
  const std::optional<Anchored> found = anchored(file);
  const Path path = found ? found->resolved(code_).lexically_normal() : Path();
  return is_file(path) && !is_system_file(path) && path.extension() != ".toml" ? path : "";
}

std::string BuildFolder::tidied(std::string log) const {
  for (const Anchored& folder : include_anchors(code_))
    log = replace_all(log, link_to(folder) + "/", folder.resolved(code_).string());
  log = replace_all(log, path().string() + "/", "");
  if (const Path here = std::filesystem::current_path(); here != here.root_path())
    log = replace_all(log, here.string() + "/", "");
  Strings lines;
  for (const std::string& line : split(trim(log), '\n')) {
    if (!trim(line).empty()) lines.push_back(with_colon_line_number(line));
  }
  if (lines.size() > kLogLines) {
    const size_t dropped = lines.size() - kLogLines;
    lines.resize(kLogLines);
    lines.push_back(fmt::format("({} more lines)", dropped));
  }
  return join(lines, "\n");
}

void BuildFolder::fail_with(const std::string& log) const {
  fail_as(exceeds_device(log) ? Cause::DoesNotFit : Cause::Build, code_.where,
          "{} does not build; correct what the compiler reports:\n{}", display_path(code_.source), tidied(log));
}

// Compilers give no code for this, so these are the words of ptxas and of LLVM's GPU targets.
bool exceeds_device(const std::string& log) {
  const std::array phrases{"uses too much shared data", "uses too much local data", "Insufficient registers",
                           "Register allocation failed", ") exceeds limit ("};
  return std::any_of(phrases.begin(), phrases.end(), [&](const char* phrase) { return has_text(log, phrase); });
}

}  // namespace kgauge
