// Rounds for specs: in each, a fresh worker gives both sides a paired trial, in turn on the same buffers.
#pragma once

#include "gate/rounds.h"
#include "gate/setting.h"

namespace kgauge {

// For the pairs that the comparison has now. It and `setting` must outlive the result.
RoundSource spec_rounds(Comparison& comparison, const Setting& setting, bool beside_programs);

}  // namespace kgauge
