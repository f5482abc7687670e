#include "base/embedded.h"

#include <filesystem>

#include "base/error.h"
#include "base/text.h"

namespace kgauge {
namespace {

void expand_includes(std::string_view text, Strings& seen, std::string& out) {
  for (const std::string& line : split(text, '\n')) {
    if (line.starts_with("#pragma once")) continue;
    if (!line.starts_with("#include \"")) {
      out.append(line).push_back('\n');
      continue;
    }
    const std::string path = split(line, '"').at(1);
    if (contains(seen, path)) continue;
    seen.push_back(path);
    expand_includes(embedded_file("src/" + path).content, seen, out);
  }
}

}  // namespace

const EmbeddedFile& embedded_file(const std::string& path) {
  const std::string wanted = std::filesystem::path(path).lexically_normal();
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.path == wanted) return file;
  }
  fail({}, "'{}' is not built into this binary; rebuild kgauge", path);
}

std::string embedded_source(std::string_view path) {
  return with_embedded_headers(embedded_file("src/" + std::string(path)).content);
}

std::string with_embedded_headers(std::string_view text) {
  Strings seen;
  std::string out;
  expand_includes(text, seen, out);
  return out;
}

}  // namespace kgauge
