#include "measure/round_trip.h"

#include "base/clock.h"
#include "stats/summary.h"

namespace kgauge {

double round_trip_us(Device& device, Kernel& kernel, const Copies& staged, double budget_s) {
  constexpr size_t kLeastTrips = 3, kMostTrips = 31;
  const std::vector<Span> tensors = staged.slot(0);
  // A tensor with an `init` is put back on the device, as a caller would. One that is updated in place needs two
  // arrays.
  std::vector<std::string> sent(tensors.size());
  std::vector<std::string> received(tensors.size());
  std::vector<Block> starts(tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Tensor& tensor = kernel.tensors()[i];
    if (tensor.input) sent[i].resize(tensor.bytes()), device.read(tensors[i], sent[i].data());
    if (tensor.output) received[i].resize(tensor.bytes());
    if (!tensor.input && tensor.is_restored()) device.copy(tensors[i], starts[i] = Block(device, tensor.bytes()));
  }
  const Call call = kernel.bind(tensors);
  const auto trip_us = [&] {
    const double start_s = now_s();
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (!sent[i].empty()) device.write(tensors[i], sent[i].data());
      if (starts[i].buffer != nullptr) device.copy(starts[i], tensors[i]);
    }
    call();
    device.finish();  // it may use streams of its own
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (!received[i].empty()) device.read(tensors[i], received[i].data());
    }
    return (now_s() - start_s) * 1e6;
  };
  trip_us();
  std::vector<double> times_us;
  for (const double end_s = now_s() + budget_s;
       times_us.size() < kLeastTrips || (times_us.size() < kMostTrips && now_s() < end_s);)
    times_us.push_back(trip_us());
  return median_of(times_us);
}

}  // namespace kgauge
