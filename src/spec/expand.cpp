#include "spec/expand.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "model/result.h"
#include "spec/launches.h"
#include "spec/problem.h"
#include "spec/space.h"
#include "spec/tensors.h"

namespace kgauge {
namespace {

// That `where` is tried on, in one spec. This many take some seconds.
constexpr int64_t kMostTried = 30'000'000;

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

class Expander {
 public:
  Expander(const Spec& spec, const DeviceChoice& device, const Strings& filters)
      : spec_(spec), device_(device), filters_(filters), swept_(axes_on(spec, device)), checked_(swept_) {
    for (const Item& axis : entries_of(spec.root, "check")) checked_.set(axis, Sweep::Holds::Axes);
  }

  Expansion run() {
    const double points = swept_.size() + (entries_of(spec_.root, "check").empty() ? 0 : checked_.size());
    double all = 0;
    double unconstrained = 0;
    for (const KernelSpec& kernel : spec_.kernels) {
      all += points * kernel.variants.size();
      unconstrained += kernel.item.find("where") == nullptr ? points * kernel.variants.size() : 0;
    }
    if (std::max(points, unconstrained) > kMostCases) refuse(fmt::format("{:.10g}", std::max(points, all)));
    lists_excluded_ = all <= kMostCases;
    // A space that is too large is refused before any case is made.
    for (const bool counting : {true, false}) {
      if (counting && lists_excluded_) continue;
      counting_ = counting;
      left_ = tried_ = 0;
      each_point();
    }
    return std::move(expansion_);
  }

 private:
  [[noreturn]] void refuse(const std::string& cases) const {
    const Item* axes = spec_.root.find("axes");
    fail((axes != nullptr ? *axes : spec_.root).where,
         "the spec sweeps {} cases, and the limit is {:.0f}; shorten the lists, rule more out with `where`, or move "
         "axes together as \"M,N\" = [[..], ..]",
         cases, kMostCases);
  }

  void each_point() {
    std::set<std::string> seen;
    for (const bool timed : {true, false}) {
      for (const Scope& axes : (timed ? swept_ : checked_).points()) {
        if (!seen.insert(format_scope(axes)).second) continue;
        const Point shared = shared_point(spec_, device_, axes);
        problems_.clear();
        for (const KernelSpec& kernel : spec_.kernels) {
          if (kernel.backend == device_.name.backend)
            add_variants(shared, kernel,
                         {.benchmark = spec_.name,
                          .kernel = kernel.name,
                          .device = device_.info.id,
                          .axes = axes,
                          .timed = timed});
        }
      }
    }
  }

  void add_variants(const Point& shared, const KernelSpec& kernel, const CaseName& name) {
    const size_t first = expansion_.cases.size();
    const int64_t left_before = left_;
    const auto add = [&](const Scope& variant) {
      if (static_cast<double>(++left_) > kMostCases) refuse(fmt::format("more than {:.0f}", kMostCases));
      if (!counting_) add_case(shared, kernel, name, variant);
    };
    if (lists_excluded_) {
      for (const Scope& variant : kernel.variants.points()) add(variant);
    } else {
      tried_ += spaces_.try_emplace(&kernel, kernel).first->second.visit(shared, kMostTried - tried_, add);
      if (tried_ > kMostTried)
        fail(kernel.item.where,
             "`where` would have to be tried on more than {} variants; split it with `and` into parts that each name "
             "few params, and list those params first",
             kMostTried);
      if (!counting_) count_excluded(kernel, kernel.variants.size() - static_cast<double>(left_ - left_before));
    }
    const std::span made = std::span(expansion_.cases).subspan(first);
    const auto unfit = std::find_if(made.begin(), made.end(),
                                    [](const Case& c) { return c.refusal && c.refusal->cause == Cause::DoesNotFit; });
    if (unfit != made.end() &&
        std::none_of(made.begin(), made.end(), [](const Case& c) { return c.problem != nullptr; }))
      throw Error({}, unfit->refusal->reason, Cause::DoesNotFit).as_located();
  }

  void count_excluded(const KernelSpec& kernel, double cases) {
    if (cases == 0) return;
    std::vector<Exclusion>& all = expansion_.exclusions;
    add_unique_by(all, {spec_.name, kernel.name, device_.info.id, format_value(kernel.item.find("where")->value)},
                  &Exclusion::kernel);
    for (Exclusion& each : all) each.cases += each.kernel == kernel.name ? cases : 0;
  }

  void add_case(const Point& shared, const KernelSpec& kernel, const CaseName& name, const Scope& variant) {
    Case c{name};
    c.variant = resolved_variant(shared, variant, kernel.item.where);
    c.id = case_id(c);
    if (!matches_filters(c, filters_) || !ids_.insert(c.id).second) return;
    try {
      complete(shared, kernel, c);
    } catch (const Error& error) {
      if (error.cause() != Cause::DoesNotFit) throw;
      c.refusal = {error.cause(), error.what()};
    }
    // Of a device that is absent, `where` knows only what a typical one is like.
    const bool rests_on_device = c.refusal && c.refusal->cause == Cause::Excluded && asks_device(kernel);
    if (!device_.absence.empty() && (!c.refusal || rests_on_device)) c.refusal = {Cause::NoDevice, device_.absence};
    expansion_.cases.push_back(std::move(c));
  }

  [[nodiscard]] bool asks_device(const KernelSpec& kernel) const {
    std::string text = format_value(kernel.item.find("where")->value);
    for (const Item* owner : {&spec_.root, &kernel.item}) {
      for (const Item& value : entries_of(*owner, "let")) text += format_value(value.value);
    }
    return has_text(text, "device.");
  }

  void complete(const Point& shared, const KernelSpec& kernel, Case& c) {
    Point point = shared;
    append(point.scope, c.variant);
    add_derived(kernel.item, point);
    if (const Item* where = kernel.item.find("where"); where != nullptr && where->number(point.scope) == 0) {
      const Item* why = kernel.item.find("why");
      c.refusal = {Cause::Excluded, fmt::format("{}excluded by where = \"{}\"{}", c.timed ? "" : "[check] shape ",
                                                format_value(where->value), why != nullptr ? ": " + why->text() : "")};
      return;
    }
    Implementation& implementation = c.implementation;
    const std::vector<Tensor> tensors = read_tensors(point, kernel.item, device_.info);
    std::vector<Tensor> own;
    for (Tensor tensor : tensors) {
      const bool is_scratch = !tensor.input && !tensor.output;
      if (!is_scratch) implementation.layouts.push_back(std::exchange(tensor.layout, {}));
      (is_scratch ? implementation.scratch : own).push_back(std::move(tensor));
    }
    c.problem = problem_of(shared, c, std::move(own));
    read_steps(point, kernel, tensors, implementation);
    read_accuracy(point, kernel.item, c);
    if (spec_.hosted) implementation.hosting = {kernel.item.where, point.scope};
    if (const Item* rotate = kernel.item.find("rotate")) implementation.rotate = rotate->flag();
    if (spec_.offload) c.offload = shared.backend.has_kernels ? Offload::Device : Offload::Host;
  }

  // The variants at a point have one problem, unless their params shape the tensors.
  std::shared_ptr<const Problem> problem_of(const Point& shared, const CaseName& name, std::vector<Tensor> tensors) {
    for (const std::shared_ptr<const Problem>& problem : problems_) {
      if (problem->tensors == tensors) return problem;
    }
    Problem problem = read_problem(shared, name.axes, std::move(tensors));
    if (name.timed && device_.absence.empty() && swept_ != spec_.axes) problem.notes.emplace_back(kCutDownNote);
    constexpr size_t kMostRemembered = 64;
    if (problems_.size() == kMostRemembered) problems_.clear();
    return problems_.emplace_back(std::make_shared<const Problem>(std::move(problem)));
  }

  const Spec& spec_;
  const DeviceChoice& device_;
  const Strings& filters_;
  const Sweep& swept_;
  Sweep checked_;
  bool lists_excluded_ = true, counting_ = false;
  int64_t left_ = 0, tried_ = 0;
  std::map<const KernelSpec*, Space> spaces_;
  std::vector<std::shared_ptr<const Problem>> problems_;  // at the present point
  std::set<std::string> ids_;                             // "{T}" and "f16" may come to the same variant
  Expansion expansion_;
};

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

Expansion expand_spec(const Spec& spec, const DeviceChoice& device, const Strings& filters) {
  const auto is_ours = [&](const KernelSpec& kernel) { return kernel.backend == device.name.backend; };
  return std::any_of(spec.kernels.begin(), spec.kernels.end(), is_ours) ? Expander(spec, device, filters).run()
                                                                        : Expansion{};
}

}  // namespace kgauge
