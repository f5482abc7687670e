// Says where an output is wrong, and how.
#pragma once

#include <vector>

#include "model/result.h"
#include "verify/portable/compare.h"

namespace kgauge {

// "last 3 rows never written", "every second column is NaN or infinite". Empty if there is nothing to say.
std::string describe_marks(const Shape& shape, const std::vector<kg::Mark>& marks);

// The same as a picture, which is small whatever the shape.
WrongMap map_marks(const Tensor& tensor, const std::vector<kg::Mark>& marks);

// "the values are 0.5 times the reference". Empty unless nearly all of the wrong values share a factor or an offset.
std::string describe_values(const std::vector<kg::Judgement>& wrong);

}  // namespace kgauge
