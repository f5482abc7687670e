// Kernels and references that live in this process, as C++ lambdas and Python callables do.
#pragma once

#include <optional>

#include "device/device.h"
#include "formula/precision.h"

namespace kgauge {

// Spans are indexed as the case's tensors are. Only `bind`'s calls are timed.
class Callable {
 public:
  virtual ~Callable() = default;
  virtual Call bind(const std::vector<Span>& tensors) = 0;

  // Before a checked launch. `poison` is the byte for memory that the call will get without having written it.
  virtual void before_check(std::optional<uint8_t> /*poison*/) {}
  // After a checked launch that has used a side stream, or may have for all that the timer can tell.
  virtual void after_side_stream() {}
  // Before each timed sample, and before the cache is flushed for it.
  virtual void before_sample() {}
  // Whether every call needs `before_sample`, so that a sample can hold only one.
  [[nodiscard]] virtual bool is_stateful() const { return false; }
  // Copies what the calls since the last time have returned into their output tensors.
  virtual void gather() {}
  // Runs `replay`, and gives the machine code of the kernels that it launched, as far as their framework has it.
  virtual Strings machine_code(const std::function<void()>& /*replay*/) { return {}; }
};

// What holds a problem's data or its reference. Spans are indexed as the problem's tensors are.
class ProblemHost {
 public:
  virtual ~ProblemHost() = default;

  // Whether the reference has looked at a kernel's params, so that its values are not those of another variant.
  [[nodiscard]] virtual bool follows_variant() const { return false; }

  // For a Given fill.
  virtual void load_input(size_t /*tensor*/, const Span& /*row_major*/) {}
  // For a Function reference with no source. Every tensor is doubles in host memory.
  virtual Call bind_reference(const std::vector<Span>& /*tensors*/) { return {}; }

  struct Evaluation {
    std::vector<Span> inputs;
    std::vector<Span> expected;  // for each output, laid out as kg::expected_at reads it
    Precision precision;
    bool added = false;  // the inputs are of kgauge's choosing
  };
  struct Evaluated {
    bool exact_integers = false;
    double slope = 0;         // the common factor, less 1, that rounding can give the whole output
    double middle_slope = 0;  // from which `slope` counts, either way
    bool vanishes = false;    // it is zero on any inputs, so zeros are no fault
  };
  // For a Traced reference: one for each tensor, or none if it is not sound on added inputs.
  virtual std::vector<Evaluated> evaluate(const Evaluation& /*request*/) { return {}; }
};

}  // namespace kgauge
