// Files that travel inside the binary: code compiled at run time, and the built-in suites.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kgauge {

struct EmbeddedFile {
  std::string_view path;  // relative to the repository
  std::string_view content;
};

const std::vector<EmbeddedFile>& embedded_files();
const EmbeddedFile& embedded_file(const std::string& path);

// A file under src/, with the project headers that it includes written out in place,
// each once.
std::string embedded_source(std::string_view path);

// The same for generated text.
std::string with_embedded_headers(std::string_view text);

}  // namespace kgauge
