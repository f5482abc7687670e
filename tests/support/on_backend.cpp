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

}  // namespace kgauge
