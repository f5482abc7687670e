#include "spec/case_maker.h"

#include <set>

#include "model/condition.h"
#include "model/result.h"
#include "spec/launches.h"
#include "spec/problem.h"
#include "spec/space.h"
#include "spec/tensors.h"

namespace kgauge {
namespace {

Point shared_point(const Spec& spec, const DeviceChoice& device, const Scope& axes) {
  Point point{spec, *device.name.backend, axes};
  append<Scope::value_type>(point.scope, {{"device.units", device.info.units},
                                          {"device.threads_per_unit", device.info.threads_per_unit},
                                          {"device.is_gpu", device.info.is_gpu},
                                          {"device.capability", device.info.capability}});
  add_derived(spec.root, point);
  return point;
}

// The two sides of an offload table need the same sizes.
const Sweep& axes_on(const Spec& spec, const DeviceChoice& device) {
  return device.info.is_gpu || (spec.offload && device.beside_gpu) ? spec.axes : spec.axes_without_gpu;
}

Sweep checked_axes(const Spec& spec, const DeviceChoice& device) {
  Sweep checked = axes_on(spec, device);
  for (const Item& axis : entries_of(spec.root, "check")) checked.set(axis, Sweep::Holds::Axes);
  return checked;
}

}  // namespace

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

double count_axes_points(const Spec& spec, const DeviceChoice& device) {
  return axes_on(spec, device).size() +
         (entries_of(spec.root, "check").empty() ? 0 : checked_axes(spec, device).size());
}

std::vector<AxesPoint> axes_points(const Spec& spec, const DeviceChoice& device) {
  std::vector<AxesPoint> points;
  std::set<std::string> seen;
  for (const bool timed : {true, false}) {
    for (Scope& axes : timed ? axes_on(spec, device).points() : checked_axes(spec, device).points()) {
      if (seen.insert(format_scope(axes)).second) points.push_back({std::move(axes), timed});
    }
  }
  return points;
}

CaseMaker::CaseMaker(const Spec& spec, const DeviceChoice& device, AxesPoint point)
    : spec_(spec), device_(device), point_(std::move(point)), shared_(shared_point(spec, device, point_.axes)) {}

CaseName CaseMaker::name_of(const KernelSpec& kernel, const Scope& variant) const {
  CaseName name{.benchmark = spec_.name,
                .kernel = kernel.name,
                .device = device_.info.id,
                .axes = point_.axes,
                .variant = resolved_variant(shared_, variant, kernel.item.where),
                .timed = point_.timed};
  name.id = case_id(name);
  return name;
}

void CaseMaker::complete(const KernelSpec& kernel, Case& c) {
  try {
    read_case(kernel, c);
  } catch (const Error& error) {
    if (error.cause() != Cause::DoesNotFit) throw;
    c.refusal = {error.cause(), error.what()};
  }
  // Of a device that is absent, `where` knows only what a typical one is like.
  const bool rests_on_device = c.refusal && c.refusal->cause == Cause::Excluded && asks_device(kernel);
  if (!device_.absence.empty() && (!c.refusal || rests_on_device)) c.refusal = {Cause::NoDevice, device_.absence};
}

bool CaseMaker::asks_device(const KernelSpec& kernel) const {
  std::string text = format_value(kernel.item.find("where")->value);
  for (const Item* owner : {&spec_.root, &kernel.item}) {
    for (const Item& value : entries_of(*owner, "let")) text += format_value(value.value);
  }
  return has_text(text, "device.");
}

void CaseMaker::read_case(const KernelSpec& kernel, Case& c) {
  Point point = shared_;
  append(point.scope, c.variant);
  add_derived(kernel.item, point);
  const Item* where = kernel.item.find("where");
  const Item* why = kernel.item.find("why");
  const Expr condition = where != nullptr ? where->expression() : Expr{};
  if (where != nullptr && !holds_before_build(condition, point.scope, where->where)) {
    c.refusal = {Cause::Excluded, fmt::format("{}excluded by where = \"{}\"{}", c.timed ? "" : "[check] shape ",
                                              format_value(where->value), why != nullptr ? ": " + why->text() : "")};
    return;
  }
  Implementation& implementation = c.implementation;
  if (where != nullptr && names_resources(condition, where->where))
    implementation.condition = {where->expression_text(), why != nullptr ? why->text() : "", where->text_where(),
                                point.scope};
  const std::vector<Tensor> tensors = read_tensors(point, kernel.item, device_.info);
  std::vector<Tensor> own;
  for (Tensor tensor : tensors) {
    const bool is_scratch = !tensor.input && !tensor.output;
    if (!is_scratch) implementation.layouts.push_back(std::exchange(tensor.layout, {}));
    (is_scratch ? implementation.scratch : own).push_back(std::move(tensor));
  }
  c.problem = problem_of(std::move(own));
  read_steps(point, kernel, tensors, implementation);
  read_accuracy(point, kernel.item, c);
  if (spec_.hosted) implementation.hosting = {kernel.item.where, point.scope};
  if (const Item* rotate = kernel.item.find("rotate")) implementation.rotate = rotate->flag();
  if (spec_.offload) c.offload = shared_.backend.has_kernels ? Offload::Device : Offload::Host;
}

// The variants at a point have one problem, unless their params shape the tensors.
std::shared_ptr<const Problem> CaseMaker::problem_of(std::vector<Tensor> tensors) {
  for (const std::shared_ptr<const Problem>& problem : problems_) {
    if (problem->tensors == tensors) return problem;
  }
  Problem problem = read_problem(shared_, point_.axes, std::move(tensors));
  if (point_.timed && device_.absence.empty() && axes_on(spec_, device_) != spec_.axes)
    problem.notes.emplace_back(kCutDownNote);
  constexpr size_t kMostRemembered = 64;
  if (problems_.size() == kMostRemembered) problems_.clear();
  return problems_.emplace_back(std::make_shared<const Problem>(std::move(problem)));
}

}  // namespace kgauge
