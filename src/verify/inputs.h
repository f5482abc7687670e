// Makes the values that a kernel is given.
#pragma once

#include <map>

#include "verify/context.h"

namespace kgauge {

// How an added fill departs from an input's first one.
struct Departure {
  double scale = 1;
  double sign = 0;  // as in kg::FillJob
  kg::Comb comb{};
};

// One set of inputs.
struct Trial {
  std::string when;  // in a message: "with the fill ..."
  size_t fill_set = 0;
  uint64_t seed = 0;
  double scale = 1;                        // how inputs that are not random are made new
  std::map<size_t, Departure> departures;  // by the tensor's place in the case
  bool nudged = false;  // random floats move by a few ulps of bf16, so that every rounding falls anew
  // Values follow a tensor's place among those of its type, and not its name. This tells a problem under other names.
  bool by_order = false;
  std::string key;    // for a trial that every implementation gets
  std::string check;  // the name of an added fill, among a result's checks

  // Its values are of kgauge's own choosing.
  [[nodiscard]] bool is_added() const { return !departures.empty(); }
};

// Row-major, for each tensor that has a fill; empty for the others. A tensor's values depend only on the seed, its
// name and its fill.
std::vector<Block> make_inputs(const std::vector<Tensor>& tensors, ProblemHost* host,
                               const VerificationContext& context, const Trial& trial);

// Gives the inputs that the formula defines their values, from the others.
void fill_saved_inputs(const Problem& problem, const VerificationContext& context, const std::vector<Block>& inputs);

// Fills a span on the device, which may be longer than the tensor, with values of its first fill. Returns false if that
// is not random.
bool redraw(const Tensor& tensor, uint64_t seed, const VerificationContext& context, const Span& on_device);

bool can_nudge(const Problem& problem, size_t fill_set);
bool has_random_input(const Problem& problem, size_t fill_set);
bool has_given_floats(const Problem& problem);
// Whether a sum's terms may repeat, so that its roundings lean one way.
bool is_correlated(const Problem& problem, const Trial& trial);

HostTensor read_fill_file(const Fill& fill, const Tensor& tensor);
// Any dtype, block formats too.
double element_at(const HostTensor& tensor, int64_t index);

}  // namespace kgauge
