// A device and its memory, as Python sees them.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>
#include <map>

#include "device/backend.h"
#include "measure/options.h"

namespace kgauge {

namespace nb = nanobind;

struct Place {
  std::shared_ptr<Device> device;
  const Backend* backend = nullptr;  // null for a bridge
  std::string memory;                // where its buffers are, as PyTorch names a device
};

// A span that keeps its buffer alive, for as long as any array is a view of it.
struct Region {
  std::shared_ptr<Buffer> owner;
  Span span;
  std::string memory;
};

// None for a span of no buffer.
nb::object region_of(const Span& span, const std::string& memory);

// Runs Python code for a case. An exception becomes the case's failure, and Ctrl-C becomes Interrupted.
nb::object call_guarded(const std::function<nb::object()>& call);
// Runs kgauge's code for Python, and turns Interrupted back into KeyboardInterrupt.
void passing_interrupts(const std::function<void()>& work);

// The numbers among kgauge's options of a timing, by their names.
using TimeValues = std::map<std::string, double>;
MeasureOptions time_options_of(bool cold, const TimeValues& values);

void bind_places(nb::module_& module);
void bind_subjects(nb::module_& module);
void bind_lower_layer(nb::module_& module);

}  // namespace kgauge
