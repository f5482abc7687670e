// A spec's first case, with its inputs made and its reference evaluated on the CPU.
#pragma once

#include "device/backend.h"
#include "spec/expand.h"
#include "support/project.h"
#include "verify/inputs.h"
#include "verify/reference.h"

namespace kgauge {

class Evaluated {
 public:
  // `tensors` is the spec's [inputs] and [outputs].
  Evaluated(const std::string& tensors, const std::string& formula, double tile_elements = 0)
      : case_(case_of(tensors, formula)),
        context_(host_device()),
        inputs_(make_inputs(case_.problem->tensors, nullptr, context_, {})) {
    fill_saved_inputs(*case_.problem, context_, inputs_);
    expected_ = evaluate_reference({*case_.problem, context_, inputs_, case_.implementation.precision,
                                    is_correlated(*case_.problem, {}), tile_elements});
  }

  [[nodiscard]] std::vector<double> input(size_t tensor) const {
    const HostTensor host = context_.read_tensor(case_.problem->tensors.at(tensor), inputs_.at(tensor));
    std::vector<double> values(element_count(host.shape));
    for (size_t i = 0; i < values.size(); ++i) values[i] = element_at(host, static_cast<int64_t>(i));
    return values;
  }

  // Of the last tensor: each element's expected value and bound, as a kernel is judged by them.
  [[nodiscard]] std::vector<kg::Judgement> output() const { return output(expected_.size() - 1); }
  [[nodiscard]] std::vector<kg::Judgement> output(size_t tensor) const {
    const kg::Accuracy accuracy{case_.problem->tensors.at(tensor).dtype, expected_[tensor].exact_integers};
    std::vector<kg::Judgement> all;
    for (const kg::Bounded& each : context_.read<kg::Bounded>(expected_[tensor].values))
      all.push_back(kg::expectation(accuracy, each));
    return all;
  }

  [[nodiscard]] std::vector<double> values(size_t tensor) const {
    std::vector<double> all;
    for (const kg::Judgement& each : output(tensor)) all.push_back(each.expected);
    return all;
  }

  // Of the last tensor, with one element of an input of f64 moved by `step`.
  [[nodiscard]] std::vector<double> values_after(size_t input, size_t element, double step) {
    double& moved = inputs_.at(input).pointer<double>()[element];
    const double before = std::exchange(moved, moved + step);
    std::vector<Expected> other =
        evaluate_reference({*case_.problem, context_, inputs_, case_.implementation.precision});
    moved = before;
    std::swap(other, expected_);
    std::vector<double> all = values(expected_.size() - 1);
    std::swap(other, expected_);
    return all;
  }

 private:
  static Case case_of(const std::string& tensors, const std::string& formula) {
    const Spec spec =
        parse_spec(fmt::format("{}\n[reference]\nformula = '''{}'''\n[[kernel]]\nsource = 'relu.cpp'\nentry = 'relu'",
                               tensors, formula),
                   repository("suites/relu/test.toml"));
    return expand_spec(spec, {parse_device_name("cpu"), host_device().info()}).cases.at(0);
  }

  Case case_;
  VerificationContext context_;
  std::vector<Block> inputs_;
  std::vector<Expected> expected_;
};

}  // namespace kgauge
