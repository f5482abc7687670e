// The least time that a device's ceilings allow for some work.
#pragma once

#include "model/result.h"

namespace kgauge {

struct Work {
  double bytes = 0, flops = 0;
  Strings units;  // all that a sound kernel may use. The fastest that the device has is the roof
  bool warm = false;
  bool mostly_writes = false;
};

// The units for arithmetic in this precision. `operands` are the formats of a matrix product's two sides, if it is one.
Strings units_for(const Precision& precision, const Strings& operands);
// The work is taken for a matrix product, which gives the lowest bound.
Strings units_for_dtype(const std::string& dtype);
Work work_of(const Case& c, const Result& result, bool warm);

// Null if the device has none of them.
const UnitRoof* fastest_unit(const Ceilings& ceilings, const Strings& units);
// The roof for warm data of this size, or null if it does not fit in the cache.
const CacheRoof* cache_roof(const Ceilings& ceilings, double bytes);

// The fraction is left at zero.
Roofline bound_of(const Work& work, const Ceilings& ceilings);
// Where a timed result stands.
Roofline roofline_of(const Case& c, const Result& result, const Ceilings& ceilings, bool on_gpu);

}  // namespace kgauge
