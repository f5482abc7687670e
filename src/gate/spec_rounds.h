// Rounds for specs: in each, a fresh worker times both sides in turn on the same buffers.
#pragma once

#include "gate/rounds.h"
#include "gate/spec_matches.h"

namespace kgauge {

// `setting` and the matches' pairs must outlive the player.
Player spec_player(std::vector<Match> matches, const Setting& setting, const std::vector<DeviceInfo>& devices,
                   bool beside_programs);

}  // namespace kgauge
