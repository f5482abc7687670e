#include "run/heat.h"

#include <algorithm>
#include <list>
#include <numeric>
#include <random>

#include "base/clock.h"
#include "measure/interleave.h"
#include "measure/measure.h"
#include "measure/ring.h"
#include "verify/verifier.h"

namespace kgauge {
namespace {

// All entrants get the same batch, which must not make a slow one's samples endless.
constexpr double kLongestBatchUs = 20'000;

bool can_share(const Tensor& a, const Tensor& b) {
  const bool same_start = a.fills.empty() == b.fills.empty() && (a.fills.empty() || a.fills[0].text == b.fills[0].text);
  return a.name == b.name && a.dtype == b.dtype && a.shape == b.shape && a.input == b.input && a.output == b.output &&
         same_start && (a.layout == b.layout || a.fills.empty());
}

// Adds the tensors that `all` lacks, and gives the place there of each of the case's.
std::vector<size_t> merge_tensors(const Case& c, Case& all) {
  std::vector<size_t> places;
  for (const Tensor& tensor : c.tensors) {
    const auto shared = std::find_if(all.tensors.begin(), all.tensors.end(),
                                     [&](const Tensor& other) { return can_share(tensor, other); });
    places.push_back(shared - all.tensors.begin());
    if (shared == all.tensors.end()) all.tensors.push_back(tensor);
  }
  all.rotate &= c.rotate;
  all.bytes = std::max(all.bytes, c.bytes);
  return places;
}

class HeatRunner {
 public:
  HeatRunner(const Heat& heat, Device& device, const RunOptions& options, const OnPhase& on_phase)
      : heat_(heat), device_(device), options_(options), on_phase_(on_phase), order_(heat.entrants.size()) {
    // Where code and buffers land depends on the order of loading, so that is left to chance too.
    std::iota(order_.begin(), order_.end(), 0);
    std::shuffle(order_.begin(), order_.end(), std::mt19937_64(~heat.order_seed));
  }

  void run(HeatResult& result) {
    std::vector<std::vector<size_t>> places(order_.size());
    for (const size_t i : order_) places[i] = merge_tensors(heat_.entrants[i].c, all_);
    Copies staged(device_, all_.tensors, 1);
    std::vector<Ring::Binder> binders(order_.size());
    std::list<Kernel> kernels;
    std::list<Verifier> verifiers;
    Result unused;
    for (const size_t i : order_) {
      const Case& c = heat_.entrants[i].c;
      on_phase_(Phase::Build);
      result.culprit = i;
      if (code_digest(c, device_) != heat_.entrants[i].code_digest)
        fail(c.codes.at(0).where, "the source changed while it was being compared; run again");
      Kernel& kernel = kernels.emplace_back(c, device_);
      verifiers.emplace_back(c, device_, kernel, options_.verify, unused, reference_phases(on_phase_),
                             staged.select(places[i]));
      on_phase_(Phase::Verify);
      // On the staged buffers first, for launchers that keep the pointers of their first call.
      verifiers.back().check_again(heat_.entrants[i].checksum);
      binders[i] = [&kernel, &own = places[i]](const Copies& copies, int64_t copy) {
        return kernel.bind(copies.select(own).slot(copy));
      };
    }
    result.culprit.reset();
    for (Verifier& verifier : verifiers) verifier.stage_for_timing();
    staged.poison_guards(std::vector<uint8_t>(all_.tensors.size()));
    on_phase_(Phase::Time);
    const std::vector<double> times_us = time(binders, staged);
    on_phase_(Phase::Verify);
    auto verifier = verifiers.begin();
    for (const size_t i : order_) {
      result.culprit = i;
      (verifier++)->check_again(heat_.entrants[i].checksum);
    }
    result = {times_us};
  }

 private:
  std::vector<double> time(const std::vector<Ring::Binder>& binders, Copies& staged) {
    const std::unique_ptr<Timer> timer = device_.timer();
    const TimerInfo info = timer->info();
    std::vector<double> estimates_us;
    for (const Entrant& entrant : heat_.entrants) estimates_us.push_back(std::max(entrant.estimate_us, 0.001));
    const auto [fastest_us, slowest_us] = std::minmax_element(estimates_us.begin(), estimates_us.end());
    const int64_t affordable = std::max(static_cast<int64_t>(kLongestBatchUs / *slowest_us), int64_t{1});
    const bool cold = options_.measure.cold;
    const Rotation rotation =
        plan_rotation(all_, device_.info(), cold, std::min(batch_for(info, *fastest_us), affordable));
    const auto batch = static_cast<double>(rotation.batch);
    Ring ring(all_, device_, binders, staged, rotation);
    const auto take_us = [&](const std::vector<size_t>& order) {
      std::vector<double> times_us;
      for (const Sample& sample :
           take_samples(*timer, order.size(), [&](size_t i) { ring.sample(*timer, order[i]); })) {
        require_device_work(sample, info, "in a timed call");
        times_us.push_back(sample.span_us);
      }
      return times_us;
    };
    for (double& estimate_us : estimates_us) estimate_us *= batch;
    std::vector<double> times_us = interleave({take_us, now_s, estimates_us, ceil_div(rotation.copies, rotation.batch)},
                                              heat_.precision, heat_.order_seed);
    for (double& time_us : times_us) time_us /= batch;
    return times_us;
  }

  const Heat& heat_;
  Device& device_;
  const RunOptions& options_;
  const OnPhase& on_phase_;
  std::vector<size_t> order_;
  Case all_;  // only its tensors and how they rotate
};

}  // namespace

HeatResult run_heat(const Heat& heat, Device& device, const RunOptions& options, const OnPhase& on_phase) {
  HeatResult result;
  if (const std::optional<Failure> failure =
          failure_of(heat.entrants.at(0).c, [&] { HeatRunner(heat, device, options, on_phase).run(result); })) {
    result.status = failure->status;
    result.reason = failure->reason;
  }
  return result;
}

}  // namespace kgauge
