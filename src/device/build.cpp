#include "device/build.h"

#include <cstring>
#include <utility>

#include "base/cache.h"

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

}  // namespace

Source::Source(const Code& code)
    : code_(code),
      text_(blame(code.where, [&] { return read_file(code.source); })),
      includes_(scan_includes(code, text_)) {}

std::string Source::unit(const std::string& before) const {
  std::string unit = before + "\n";
  for (const auto& [name, value] : code_.defines)
    unit += fmt::format("{}#define {} {}\n", line_directive(code_.where), name, value);
  if (!code_.prelude.empty()) unit += line_directive(code_.prelude_where) + code_.prelude + "\n";
  return unit + line_directive({code_.source, 1}) + std::string(without_bom(text_)) + "\n\n";
}

std::string Source::key(const Strings& more) const {
  Strings parts{KGAUGE_VERSION, text_, includes_.digest, code_.prelude, digest(code_.flags), digest(more)};
  for (const auto& [name, value] : code_.defines) parts.push_back(digest({name, value}));
  return digest(parts);
}

std::string Source::cached_build(const Strings& more, const std::function<std::string()>& produce) const {
  return cached(key(more), [&] {
    std::string product = produce();
    // The compiler read the headers after we did. An edit in between must not be filed under the old key.
    if (scan_includes(code_, text_).digest != includes_.digest) {
      fail(code_.where, "a header changed while it was being compiled; run again");
    }
    return product;
  });
}

std::string line_directive(const Location& where) {
  const std::string path = std::filesystem::absolute(where.file.empty() ? "kgauge" : where.file).lexically_normal();
  const std::string escaped = replace_all(replace_all(replace_all(path, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n");
  return fmt::format("#line {} \"{}\"\n", std::max(where.line, 1), escaped);
}

std::string with_users_lines(const std::string& log, const std::string& name, const std::string& unit) {
  constexpr std::string_view kDirective = "#line ";
  Strings places{""};
  Location next{name, 1};
  for (const std::string& line : split(unit, '\n')) {
    places.push_back(fmt::format("{}:{}", next.file, next.line++));
    const size_t open = line.find('"');
    if (!line.starts_with(kDirective) || open == line.rfind('"')) continue;
    next = {line.substr(open + 1, line.rfind('"') - open - 1), std::atoi(line.c_str() + kDirective.size())};
  }
  std::string mapped;
  size_t done = 0;
  for (size_t at = 0; (at = log.find(name + ":", at)) != std::string::npos;) {
    char* end = nullptr;
    const size_t start = std::exchange(at, at + name.size() + 1);
    const size_t line = std::strtoul(log.c_str() + at, &end, 10);
    if (line == 0 || line >= places.size()) continue;
    mapped += log.substr(done, start - done) + places[line];
    done = end - log.c_str();
  }
  return mapped + log.substr(done);
}

BuildFolder::BuildFolder(const Code& code) : code_(code), folders_(code.include) {
  folders_.insert(folders_.begin(), Path(code.source).parent_path());
  for (size_t i = 0; i < folders_.size(); ++i) {
    std::filesystem::create_directory_symlink(folders_[i], path() / fmt::format("include{}", i));
  }
}

Strings BuildFolder::include_flags() const {
  Strings flags;
  for (size_t i = 0; i < folders_.size(); ++i) flags.push_back(fmt::format("-I{}/include{}", path().string(), i));
  return flags;
}

void BuildFolder::fail_with(std::string log) const {
  for (size_t i = 0; i < folders_.size(); ++i) {
    log = replace_all(log, fmt::format("{}/include{}/", path().string(), i), folders_[i] + "/");
  }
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
  fail(code_.where, "{} does not build; correct what the compiler reports:\n{}", display_path(code_.source),
       join(lines, "\n"));
}

std::string pack_strings(const Strings& parts) {
  std::string packed;
  for (const std::string& part : parts) {
    const uint64_t size = part.size();
    packed.append(reinterpret_cast<const char*>(&size), sizeof(size)).append(part);
  }
  return packed;
}

Strings unpack_strings(std::string_view packed) {
  Strings parts;
  for (uint64_t size = 0; packed.size() >= sizeof(size); packed = packed.substr(sizeof(size) + size)) {
    std::memcpy(&size, packed.data(), sizeof(size));
    parts.emplace_back(packed.substr(sizeof(size), size));
  }
  return parts;
}

}  // namespace kgauge
