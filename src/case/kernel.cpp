#include "case/kernel.h"

#include <fmt/ranges.h>

#include "base/cache.h"
#include "case/result.h"
#include "device/arguments.h"
#include "device/host_code.h"

namespace kgauge {
namespace {

std::string argument_key(const Case& c, const Argument& argument) {
  Strings parts{fmt::format("{} {} {} {}", static_cast<int>(argument.kind), dtype_name(argument.dtype), argument.bits,
                            argument.slot),
                argument.tensor >= 0 ? c.tensors.at(argument.tensor).name : ""};
  for (const Argument& field : argument.fields) parts.push_back(argument_key(c, field));
  return digest(parts);
}

}  // namespace

Kernel::Kernel(const Case& c, Device& device) : case_(c), device_(device) {
  for (const Code& code : c.codes) modules_.push_back(device.load(code));
}

Call Kernel::bind(const std::vector<Span>& tensors) {
  if (case_.callable) return case_.callable->bind(tensors);
  std::vector<Call> calls;
  for (const Step& step : case_.steps) calls.push_back(modules_.at(step.code)->bind(step.launch, tensors));
  if (calls.size() == 1) return calls[0];
  return [calls] {
    for (const Call& call : calls) call();
  };
}

void Kernel::gather() {
  if (!case_.callable) return;
  case_.callable->gather();
  device_.finish();
}

void Kernel::set_constants(const std::vector<Span>& tensors) {
  for (const Constant& constant : case_.constants) {
    Block staging;
    if (constant.value.kind != Argument::Kind::Tensor) {
      const std::string bytes = argument_bytes(constant.value, tensors, 0);
      staging = Block(device_, static_cast<int64_t>(bytes.size()));
      device_.write(staging, bytes.data());
    }
    const Span value = staging.buffer != nullptr ? staging : tensors.at(constant.value.tensor);
    bool found = false;
    for (const auto& module : modules_)
      found |= blame(constant.where, [&] { return module->set_constant(constant.name, value, constant.value.dtype); });
    if (!found)
      fail(constant.where,
           "the source has no __constant__ or function constant '{}'; declare it outside any namespace and use it, or "
           "remove it here",
           constant.name);
    device_.finish();
  }
}

std::string code_digest(const Case& c, const Device& device) {
  Strings parts{c.rotate ? "rotate" : ""};
  for (const Code& code : c.codes) append(parts, {digest({device.compile(code)}), own_libraries_digest(code)});
  for (const Step& step : c.steps) {
    const Launch& launch = c.codes.at(step.code).launches.at(step.launch);
    parts.push_back(
        fmt::format("{} {} {} {} {}", step.code, launch.entry, launch.grid, launch.block, launch.shared_bytes));
    for (const Argument& argument : launch.arguments) parts.push_back(argument_key(c, argument));
  }
  for (const Constant& constant : c.constants) append(parts, {constant.name, argument_key(c, constant.value)});
  for (const Tensor& tensor : c.tensors) {
    parts.push_back(fmt::format("{} {} {} {} {}", tensor.name, dtype_name(tensor.dtype), tensor.shape, tensor.layout,
                                tensor.is_restored() ? tensor.fill(0).text : ""));
  }
  return digest(parts);
}

void require_device_work(const Sample& sample, const TimerInfo& timer, std::string_view when) {
  // A plain copy on the device is work. Copies to the host and back with no kernel between them are not.
  if (!timer.counts_launches || sample.kernels > 0 || (sample.device_copies > 0 && sample.host_copies == 0)) return;
  throw WrongAnswer(
      fmt::format("no GPU activity {}: the driver saw no kernel launch{}, so it fell back to the CPU or did nothing; "
                  "do the work in a kernel, on every call",
                  when, sample.host_copies > 0 ? ", only copies to or from the host" : ""));
}

}  // namespace kgauge
