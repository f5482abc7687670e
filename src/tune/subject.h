// What one search is about: a kernel at one point of the axes, on a device or on the devices of a pool.
#pragma once

#include "run/job.h"
#include "spec/space.h"

namespace kgauge {

class Subject {
 public:
  Subject(const Job& job, Placement placement, const KernelSpec& kernel, const AxesPoint& point);
  Subject(const Subject&) = delete;
  Subject& operator=(const Subject&) = delete;

  [[nodiscard]] const Job& job() const { return job_; }
  [[nodiscard]] const Spec& spec() const { return *placement_.spec; }
  [[nodiscard]] const KernelSpec& kernel() const { return kernel_; }
  [[nodiscard]] const std::vector<Supervisor*>& supervisors() const { return placement_.supervisors; }
  // With no variant, on the first device.
  [[nodiscard]] CaseName name() const { return makers_[0].name_of(kernel_, {}); }
  [[nodiscard]] SearchSpace space() const { return space_.searched_at(makers_[0].shared()); }

  // `device` is a place among the supervisors. A variant that the spec's expressions do not suit is refused.
  Case case_of(const Choice& choice, size_t device = 0);
  // At the [check] shapes that agree with this point in all other axes.
  std::vector<Case> check_cases_of(const Choice& choice);
  // Adds what a worker does not know.
  void label(Result& result, const Case& c, size_t device = 0) const;

 private:
  Case made_by(CaseMaker& maker, const Choice& choice) const;

  const Job& job_;
  Placement placement_;
  const KernelSpec& kernel_;
  Space space_;
  std::vector<CaseMaker> makers_;  // for each device
  std::optional<std::vector<CaseMaker>> check_makers_;
};

}  // namespace kgauge
