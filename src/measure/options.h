// The options of a timing, for the wire and for those who set them by name.
#pragma once

#include "base/archive.h"
#include "kgauge/timing.hpp"

namespace kgauge {

using MeasureOptions = api::TimeOptions;

inline void set_option(MeasureOptions& options, const api::TimeOption& option, double value) {
  if (option.real != nullptr) options.*option.real = value;
  if (option.count != nullptr) options.*option.count = static_cast<int64_t>(value);
}

namespace api {

template <typename AnyArchive>
void fields(AnyArchive& archive, TimeOptions& options) {
  archive("cold", options.cold);
  for (const TimeOption& option : kTimeOptions)
    option.real != nullptr ? archive(option.name, options.*option.real) : archive(option.name, options.*option.count);
}

}  // namespace api
}  // namespace kgauge
