// Tunes each kernel of a job at each point of its axes.
#pragma once

#include "model/contents.h"
#include "run/split.h"
#include "tune/screening.h"

namespace kgauge {

// The budget is shared by the searches, and the number of evaluations is for each. A shard takes whole searches, or if
// there are too few, a part of each space. After Ctrl-C, the report holds what was finished.
Report tune_job(Job& job, const SearchLimits& limits, const std::optional<Shard>& shard, const OnProgress& on_progress);

// Fills in the size of the space, and how much each param matters. `params` names those of the search.
void describe_space(const Search& search, const Strings& params, Tuning& tuning);

}  // namespace kgauge
