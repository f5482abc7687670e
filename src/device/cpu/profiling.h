// Samples where a processor's kernel spends its time, and on how many cores.
#pragma once

#include "device/profile.h"

namespace kgauge {

// It uses SIGPROF and its timer, and puts both back.
Profile profile_on_cpu(const ProfileRequest& request, int64_t cores);

}  // namespace kgauge
