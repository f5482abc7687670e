#include "support/on_backend.h"

namespace kgauge {

std::string in_metal(std::string source) {
  for (size_t at = source.find("KERNEL "); at != std::string::npos; at = source.find("KERNEL ", at + 1)) {
    const size_t first = source.find('(', at) + 1;
    const size_t length = source.find(')', first) - first;
    Strings parameters = split(source.substr(first, length), ',');
    for (std::string& parameter : parameters) {
      if (!has_text(parameter, "*")) parameter = " constant " + parameter.insert(parameter.rfind(' '), "&");
    }
    source.replace(first, length, join(parameters, ",") + ", unsigned position [[thread_position_in_grid]]");
  }
  return source;
}

std::string in_glsl(std::string source) {
  const size_t at = source.find("KERNEL ");
  if (at == std::string::npos) return source;
  const size_t first = source.find('(', at) + 1;
  const size_t length = source.find(')', first) - first;
  std::string buffers = "layout(local_size_x_id = 0) in; ";
  std::string values;
  int binding = 0;
  for (const std::string& parameter : split(source.substr(first, length), ',')) {
    const Strings parts = split(parameter, '*');
    if (parts.size() == 1) values += parameter + ";";
    if (parts.size() > 1)
      buffers += fmt::format("layout(binding = {0}) buffer B{0} {{ {1} {2}[]; }}; ", binding++, parts[0], parts[1]);
  }
  if (!values.empty()) buffers += "layout(push_constant) uniform Values { " + values + " }; ";
  return source.erase(first, length).insert(at, buffers);
}

}  // namespace kgauge
