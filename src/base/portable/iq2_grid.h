// The codebook of iq2_xxs.
#pragma once

#include "base/portable/dialect.h"

namespace kg {

KG_TABLE u8 kIq2Levels[3] = {8, 25, 43};
KG_TABLE u16 kIq2Grid[256] = {
#include "base/portable/iq2_grid.inc"
};

}  // namespace kg
