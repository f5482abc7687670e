// Whether two results are of one problem, and whether one was held to less. Names and spelling do not count.
#pragma once

#include "model/result.h"

namespace kgauge {

// "the shape changed from A to B". Empty if the problems are the same, as far as the results tell.
std::string problem_difference(const Result& base, const Result& head);

// The same, and the expected values of both say so.
bool is_same_problem(const Result& base, const Result& head);

// "head no longer checks the fill ..". Empty if head's check is as strong as base's.
std::string weakening(const Result& base, const Result& head);

}  // namespace kgauge
