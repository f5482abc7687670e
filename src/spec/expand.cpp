#include "spec/expand.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "spec/space.h"

namespace kgauge {
namespace {

// That `where` is tried on, in one spec. This many take some seconds.
constexpr int64_t kMostTried = 30'000'000;

class Expander {
 public:
  Expander(const Spec& spec, const DeviceChoice& device, const Strings& filters, const Winners& winners)
      : spec_(spec), device_(device), filters_(filters), winners_(winners) {}

  Expansion run() {
    const double points = count_axes_points(spec_, device_);
    double all = 0;
    double unconstrained = 0;
    for (const KernelSpec& kernel : spec_.kernels) {
      if (!winners_.of(spec_, kernel).empty()) continue;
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
         "the spec sweeps {} cases, and the limit is {:.0f}; shorten the lists, rule more out with `where`, move "
         "axes together as \"M,N\" = [[..], ..], or search the params with `kgauge tune`",
         cases, kMostCases);
  }

  void each_point() {
    for (const AxesPoint& point : axes_points(spec_, device_)) {
      CaseMaker maker(spec_, device_, point);
      for (const KernelSpec& kernel : spec_.kernels) {
        if (kernel.backend == device_.name.backend) add_variants(maker, kernel);
      }
    }
  }

  void add_variants(CaseMaker& maker, const KernelSpec& kernel) {
    const size_t first = expansion_.cases.size();
    const int64_t left_before = left_;
    const auto add = [&](const Scope& variant) {
      if (static_cast<double>(++left_) > kMostCases) refuse(fmt::format("more than {:.0f}", kMostCases));
      if (!counting_) add_case(maker, kernel, variant);
    };
    if (!winners_.of(spec_, kernel).empty()) {
      for (const Scope& variant : winners_.variants(spec_, kernel, device_, maker.axes())) add(variant);
    } else if (lists_excluded_) {
      for (const Scope& variant : kernel.variants.points()) add(variant);
    } else {
      tried_ += spaces_.try_emplace(&kernel, kernel).first->second.visit(maker.shared(), kMostTried - tried_, add);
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

  void add_case(CaseMaker& maker, const KernelSpec& kernel, const Scope& variant) {
    Case c{maker.name_of(kernel, variant)};
    if (!matches_filters(c, filters_) || !ids_.insert(c.id).second) return;
    maker.complete(kernel, c);
    expansion_.cases.push_back(std::move(c));
  }

  const Spec& spec_;
  const DeviceChoice& device_;
  const Strings& filters_;
  const Winners& winners_;
  bool lists_excluded_ = true, counting_ = false;
  int64_t left_ = 0, tried_ = 0;
  std::map<const KernelSpec*, Space> spaces_;
  std::set<std::string> ids_;  // "{T}" and "f16" may come to the same variant
  Expansion expansion_;
};

}  // namespace

Expansion expand_spec(const Spec& spec, const DeviceChoice& device, const Strings& filters, const Winners& winners) {
  const auto is_ours = [&](const KernelSpec& kernel) { return kernel.backend == device.name.backend; };
  return std::any_of(spec.kernels.begin(), spec.kernels.end(), is_ours) ? Expander(spec, device, filters, winners).run()
                                                                        : Expansion{};
}

}  // namespace kgauge
