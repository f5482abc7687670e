#include "run/protocol.h"

#include "base/cache.h"

namespace kgauge {
std::string encode_message(const Message& message) {
  const std::string bytes = packed(message);
  // Enums are read as they stand, so damage must be noticed before any is believed.
  std::string line = digest({bytes}) + " ";
  for (const char byte : bytes) {
    if (byte == '\n' || byte == '\\') line.push_back('\\');
    line.push_back(byte == '\n' ? 'n' : byte);
  }
  return line;
}

std::optional<Message> decode_message(const std::string& line) {
  const size_t space = line.find(' ');
  if (space == std::string::npos) return std::nullopt;
  std::string bytes;
  for (size_t at = space + 1; at < line.size(); ++at) {
    const bool escaped = line[at] == '\\' && at + 1 < line.size();
    at += escaped ? 1 : 0;
    bytes.push_back(escaped && line[at] == 'n' ? '\n' : line[at]);
  }
  if (line.substr(0, space) != digest({bytes})) return std::nullopt;
  try {
    return unpacked<Message>(bytes);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace kgauge
