#include "cli/output.h"

#include <cerrno>
#include <cstring>

#include "base/error.h"
#include "base/files.h"

namespace kgauge {

void print_to(std::FILE* stream, const std::string& text) {
  const bool written = std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
  if (!written && errno != EPIPE && stream == stdout)
    fail({}, "cannot write to standard output: {}; send it somewhere else", std::strerror(errno));
}

bool is_standard_output(const std::string& json_path) { return json_path == "-" || json_path == "/dev/stdout"; }

void require_json_path(const std::string& json_path) {
  if (!json_path.empty() && !is_standard_output(json_path)) require_writable(json_path);
}

void deliver(const std::string& json_path, const std::string& text, const std::function<std::string()>& json) {
  print_to(is_standard_output(json_path) ? stderr : stdout, text);
  if (is_standard_output(json_path)) return print_to(stdout, json());
  if (!json_path.empty()) write_file(json_path, json());
}

}  // namespace kgauge
