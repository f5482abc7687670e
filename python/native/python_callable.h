// A kgauge._subject.Subject as the core's Callable and ProblemHost.
#pragma once

#include "base/value.h"
#include "model/callable.h"
#include "native/place.h"

namespace kgauge {

template <typename T>
T field(const nb::handle& owner, const char* name) {
  return nb::cast<T>(owner.attr(name));
}

// From a dict.
Scope scope_of(const nb::handle& values);

class PythonCallable : public Callable, public ProblemHost {
 public:
  PythonCallable(const nb::handle& subject, const Place& place);

  Call bind(const std::vector<Span>& tensors) override;
  void before_check(std::optional<uint8_t> poison) override { ask("before_check", poison); }
  void after_side_stream() override { ask("after_side_stream"); }
  void before_sample() override { ask("before_sample"); }
  [[nodiscard]] bool is_stateful() const override { return stateful_; }
  void gather() override { ask("gather"); }
  Strings machine_code(const std::function<void()>& replay) override;

  // Its ties stay in Python, so its values are of no use to another process.
  [[nodiscard]] bool follows_variant() const override { return true; }
  void load_input(size_t tensor, const Span& row_major) override;
  std::vector<Evaluated> evaluate(const Evaluation& request) override;

 private:
  template <typename... Args>
  nb::object ask(const char* method, const Args&... args) {
    return call_guarded([&] { return subject_.attr(method)(args...); });
  }

  nb::object subject_;
  std::string memory_, reference_memory_;
  bool stateful_;
};

}  // namespace kgauge
