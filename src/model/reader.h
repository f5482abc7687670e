// Reads kgauge's own JSON back. Any key but a case's id and its status or verdict may be absent.
#pragma once

#include "model/contents.h"

namespace kgauge {

// Holds a run or a comparison. A mistake is reported at its line of `file`.
Contents read_contents(std::string_view text, const std::string& file);
}  // namespace kgauge
