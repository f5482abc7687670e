#include "spec/expand.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "case/result.h"
#include "spec/launches.h"
#include "spec/standard.h"
#include "spec/tensors.h"

namespace kgauge {
namespace {

void add_derived(const Item& owner, Point& point) {
  for (const Item& value : entries_of(owner, "let"))
    point.scope.emplace_back(value.key, evaluate(value.expression(), point.scope, value.where));
}

Point shared_point(const Spec& spec, const DeviceChoice& device, const Scope& axes) {
  Point point{spec, *device.name.backend, axes};
  append<Scope::value_type>(point.scope, {{"device.units", device.info.units},
                                          {"device.threads_per_unit", device.info.threads_per_unit},
                                          {"device.is_gpu", device.info.is_gpu},
                                          {"device.capability", device.info.capability}});
  add_derived(spec.root, point);
  return point;
}

// A param or define may be written in terms of axes and earlier params: "{T}", "{d}".
Scope resolved_variant(Point point, const Scope& variant, const Location& where) {
  const size_t first = point.scope.size();
  for (auto [name, value] : variant) {
    if (const auto* text = std::get_if<std::string>(&value)) {
      const bool is_one_name = text->size() > 2 && text->front() == '{' && text->back() == '}';
      const Value* whole = is_one_name ? find_value(point.scope, text->substr(1, text->size() - 2)) : nullptr;
      value = whole != nullptr ? *whole : Value(point.substitute(*text, where, Point::Into::Code));
    }
    point.scope.emplace_back(name, value);
  }
  return {point.scope.begin() + static_cast<ptrdiff_t>(first), point.scope.end()};
}

void complete_case(const Point& shared, const KernelSpec& kernel, const DeviceChoice& device, Case& c) {
  Point point = shared;
  append(point.scope, c.variant);
  add_derived(kernel.item, point);
  if (const Item* where = kernel.item.find("where"); where != nullptr && where->number(point.scope) == 0) {
    const Item* why = kernel.item.find("why");
    const std::string excluded = fmt::format("{}excluded by where = \"{}\"{}", c.timed ? "" : "[check] shape ",
                                             format_value(where->value), why != nullptr ? ": " + why->text() : "");
    c.skip_reason = device.absence.empty() ? excluded : device.absence;
    return;
  }
  c.tensors = read_tensors(point, kernel.item, device.info);
  read_standard(shared, point, kernel.item, c);
  read_steps(point, kernel, c);
  if (shared.spec.hosted) c.hosting = {kernel.item.where, point.scope};
  if (const Item* rotate = kernel.item.find("rotate")) c.rotate = rotate->flag();
  if (shared.spec.offload) c.offload = shared.backend.has_kernels ? Offload::Device : Offload::Host;
  c.skip_reason = device.absence;
}

// The two sides of an offload table need the same sizes.
const Sweep& axes_on(const Spec& spec, const DeviceChoice& device) {
  return device.info.is_gpu || (spec.offload && device.beside_gpu) ? spec.axes : spec.axes_without_gpu;
}

std::vector<std::pair<Scope, bool>> axis_points(const Spec& spec, const Sweep& swept) {
  Sweep checked = swept;
  for (const Item& axis : entries_of(spec.root, "check")) checked.set(axis, Sweep::Holds::Axes);
  double variants = 0;
  for (const KernelSpec& kernel : spec.kernels) variants += kernel.variants.size();
  const bool has_check = !entries_of(spec.root, "check").empty();
  if (const double cases = (swept.size() + (has_check ? checked.size() : 0)) * std::max(variants, 1.0);
      cases > kMostCases) {
    const Item* axes = spec.root.find("axes");
    fail(
        (axes != nullptr ? *axes : spec.root).where,
        "the spec sweeps {:.10g} cases, and the limit is {:.0f}; shorten the lists, or move axes together as \"M,N\" = "
        "[[..], ..]",
        cases, kMostCases);
  }
  std::vector<std::pair<Scope, bool>> points;
  std::set<std::string> seen;
  for (const bool timed : {true, false}) {
    for (Scope& axes : (timed ? swept : checked).points()) {
      if (seen.insert(format_scope(axes)).second) points.emplace_back(std::move(axes), timed);
    }
  }
  return points;
}

}  // namespace

std::string case_id(const CaseName& name) {
  Scope all = name.axes;
  append(all, name.variant);
  return name.benchmark + "/" + name.kernel + (all.empty() ? "" : "/" + format_scope(all));
}

DeviceChoice absent_device(const DeviceName& name, const std::string& why) {
  constexpr int64_t kAnyMemoryBytes = int64_t{1} << 50;
  return {name,
          {.id = name.id(),
           .is_gpu = true,
           .units = 128,
           .threads_per_unit = 2048,
           .memory_bytes = kAnyMemoryBytes,
           .largest_buffer_bytes = kAnyMemoryBytes,
           .capability = 90},
          fmt::format("no {} device: {}", name.backend->name, why)};
}

bool matches_filters(const CaseName& name, const Strings& globs) {
  const auto matches = [&](const std::string& glob) {
    const Strings texts{name.id, name.benchmark, name.kernel, name.benchmark + "/" + name.kernel};
    return std::any_of(texts.begin(), texts.end(), [&](const std::string& text) {
      return text == glob || ::fnmatch(glob.c_str(), text.c_str(), 0) == 0;
    });
  };
  return globs.empty() || std::any_of(globs.begin(), globs.end(), matches);
}

std::vector<Case> expand_spec(const Spec& spec, const DeviceChoice& device, const Strings& filters) {
  std::vector<Case> cases;
  const auto is_ours = [&](const KernelSpec& kernel) { return kernel.backend == device.name.backend; };
  if (std::none_of(spec.kernels.begin(), spec.kernels.end(), is_ours)) return cases;
  std::set<std::string> ids;  // "{T}" and "f16" may come to the same variant
  const Sweep& swept = axes_on(spec, device);
  for (const auto& [axes, timed] : axis_points(spec, swept)) {
    const Point shared = shared_point(spec, device, axes);
    for (const KernelSpec& kernel : spec.kernels) {
      for (const Scope& variant : is_ours(kernel) ? kernel.variants.points() : std::vector<Scope>{}) {
        Case c{{.benchmark = spec.name,
                .kernel = kernel.name,
                .device = device.info.id,
                .axes = axes,
                .variant = resolved_variant(shared, variant, kernel.item.where),
                .timed = timed}};
        c.id = case_id(c);
        if (!matches_filters(c, filters) || !ids.insert(c.id).second) continue;
        complete_case(shared, kernel, device, c);
        if (timed && c.skip_reason.empty() && swept != spec.axes) c.notes.emplace_back(kCutDownNote);
        cases.push_back(std::move(c));
      }
    }
  }
  return cases;
}

}  // namespace kgauge
