#include "tune/subject.h"

#include <algorithm>

#include "run/run_job.h"

namespace kgauge {

Subject::Subject(const Job& job, Placement placement, const KernelSpec& kernel, const AxesPoint& point)
    : job_(job), placement_(std::move(placement)), kernel_(kernel), space_(kernel) {
  for (Supervisor* supervisor : placement_.supervisors) makers_.emplace_back(spec(), supervisor->device(), point);
}

Case Subject::made_by(CaseMaker& maker, const Choice& choice) const {
  Case c{maker.name_of(kernel_, kernel_.variants.point_at(choice))};
  try {
    maker.complete(kernel_, c);
  } catch (const Error& error) {
    c.refusal = {error.cause(), error.what()};
  }
  return c;
}

Case Subject::case_of(const Choice& choice, size_t device) { return made_by(makers_.at(device), choice); }

std::vector<Case> Subject::check_cases_of(const Choice& choice) {
  if (!check_makers_) {
    check_makers_.emplace();
    Strings checked;
    for (const Item& axis : entries_of(spec().root, "check")) append(checked, swept_names(axis));
    const auto agrees = [&](const Scope::value_type& axis) {
      return contains(checked, axis.first) || contains(makers_[0].axes(), axis);
    };
    const DeviceChoice& device = supervisors()[0]->device();
    for (const AxesPoint& point : axes_points(spec(), device)) {
      if (!point.timed && std::all_of(point.axes.begin(), point.axes.end(), agrees))
        check_makers_->emplace_back(spec(), device, point);
    }
  }
  std::vector<Case> cases;
  for (CaseMaker& maker : *check_makers_) cases.push_back(made_by(maker, choice));
  return cases;
}

void Subject::label(Result& result, const Case& c, size_t device) const {
  result.device_name = supervisors().at(device)->device().info.name;
  if (supervisors().size() > 1) result.pool = pool_name(*kernel_.backend);
  if (result.status != Status::Wrong && result.status != Status::Crashed && result.cause != Cause::CutOff) return;
  result.repeat = repeat_command(job_, c, spec().target);
  // `run` lists the whole space before it filters.
  constexpr double kQuickToList = 1000;
  for (const auto& [name, value] : kernel_.variants.size() > kQuickToList ? c.variant : Scope{}) {
    const std::string text = format_value(value);
    if (!text.empty() && !has_text(text, ",")) result.repeat += " --axis " + shell_quote(name + "=" + text);
  }
}

}  // namespace kgauge
