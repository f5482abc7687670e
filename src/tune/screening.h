// The search on a device: it proposes variants, has them compiled ahead, and takes a short look at each.
#pragma once

#include "run/run_job.h"
#include "search/search.h"
#include "tune/options.h"
#include "tune/subject.h"

namespace kgauge {

// The result of each variant that was evaluated.
using Evaluated = std::map<Choice, Result>;

// The results at [check] shapes, by id and device. Searches at several shapes share them.
using CheckedShapes = std::map<std::pair<std::string, std::string>, Result>;

// Counts each variant in `tuning`. Returns early after Ctrl-C.
Evaluated screen_variants(Subject& subject, Search& search, const SearchLimits& limits, Tuning& tuning,
                          CheckedShapes& checked, const OnProgress& on_progress);

}  // namespace kgauge
