// Keeps ceilings as JSON: those that were measured, in the disk cache, and the nominal ones that are built in.
#pragma once

#include <optional>

#include "model/roofline.h"

namespace kgauge {

// Nothing if none were saved under this key, or if the file is damaged.
std::optional<Ceilings> saved_ceilings(const std::string& key);
// A cache that cannot be written is done without.
void save_ceilings(const std::string& key, const Ceilings& ceilings);

// `fresh`, with each figure that `old` has a better one for. Other work on a device can only make a probe read low.
Ceilings best_of(Ceilings fresh, const Ceilings& old);

const std::vector<Ceilings>& nominal_ceilings();
// Null if the data file has no such part.
const Ceilings* find_nominal(const std::string& part);
// "m4-pro", "M4 Pro" and "m4pro" all name one part.
const Ceilings& nominal_ceilings(const std::string& part);

}  // namespace kgauge
