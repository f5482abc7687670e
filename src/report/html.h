// One page that needs nothing else: the contents as JSON, and the script in data/ that draws them.
#pragma once

#include "model/contents.h"

namespace kgauge {

std::string contents_html(const Contents& contents);

}  // namespace kgauge
