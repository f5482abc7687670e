#include "launch/kernel.h"

#include <fmt/ranges.h>

#include "base/cache.h"
#include "device/arguments.h"
#include "model/result.h"

namespace kgauge {
namespace {

// Tensors are numbered as the launches first use them, so that neither their names nor their order in the spec count.
std::string argument_key(const Argument& argument, std::vector<int>& used) {
  if (argument.tensor >= 0) add_unique(used, argument.tensor);
  Strings parts{fmt::format(
      "{} {} {} {} {}", static_cast<int>(argument.kind), dtype_name(argument.dtype), argument.bits, argument.slot,
      argument.tensor < 0 ? -1 : std::find(used.begin(), used.end(), argument.tensor) - used.begin())};
  parts.push_back(fmt::format("{} {}", argument.offset_bytes, packed(argument.map)));
  for (const Argument& member : argument.members) parts.push_back(argument_key(member, used));
  return digest(parts);
}

}  // namespace

Kernel::Kernel(const Case& c, Device& device, const std::vector<Artifact>& artifacts)
    : implementation_(c.implementation), tensors_(tensors_of(c)), device_(device) {
  for (size_t i = 0; i < artifacts.size(); ++i) {
    modules_.push_back(device.load(implementation_.codes.at(i), artifacts[i]));
    facts_.push_back(artifacts[i].facts);
  }
}

Call Kernel::bind(const std::vector<Span>& tensors) {
  if (implementation_.callable) return implementation_.callable->bind(tensors);
  std::vector<Call> calls;
  for (const Step& step : implementation_.steps) calls.push_back(modules_.at(step.code)->bind(step.launch, tensors));
  if (calls.size() == 1) return calls[0];
  return [calls] {
    for (const Call& call : calls) call();
  };
}

void Kernel::gather() {
  if (!implementation_.callable) return;
  implementation_.callable->gather();
  device_.finish();
}

void Kernel::set_constants(const std::vector<Span>& tensors) {
  for (const Constant& constant : implementation_.constants) {
    Block staging;
    if (constant.value.kind != Argument::Kind::Tensor) {
      const std::string bytes = argument_bytes(constant.value, tensors, 0);
      staging = Block(device_, static_cast<int64_t>(bytes.size()));
      device_.write(staging, bytes.data());
    }
    const Span value = staging.buffer != nullptr ? staging : span_of(constant.value, tensors);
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

Strings Kernel::notes() const {
  Strings all;
  for (const auto& module : modules_) append(all, module->notes());
  return all;
}

std::vector<Resources> Kernel::resources(const std::vector<Resources>& launches) const {
  std::vector<Resources> all;
  for (const Resources& launch : launches) add_launch(all, launch);
  for (const Step& step : launches.empty() ? implementation_.steps : std::vector<Step>{}) {
    if (const std::optional<Resources> own = modules_.at(step.code)->resources(step.launch)) add_launch(all, *own);
  }
  for (const CodeFacts& facts : facts_) add_compilers_figures(all, facts.kernels);
  return all;
}

std::vector<LoadedCode> Kernel::loaded_code() const {
  std::vector<LoadedCode> all;
  for (size_t i = 0; i < modules_.size(); ++i) all.push_back({facts_[i].listing, modules_[i]->address()});
  return all;
}

std::string Kernel::fault_hint() const {
  for (const auto& module : modules_) {
    if (const std::string hint = module->fault_hint(); !hint.empty()) return "\n" + hint;
  }
  return "";
}

std::vector<Artifact> compile_all(const Implementation& implementation, const Device& device) {
  std::vector<Artifact> artifacts;
  artifacts.reserve(implementation.codes.size());
  for (const Code& code : implementation.codes) artifacts.push_back(device.compile(code));
  return artifacts;
}

std::string code_digest(const Case& c, const std::vector<Artifact>& artifacts) {
  const Implementation& implementation = c.implementation;
  Strings parts{implementation.rotate ? "rotate" : ""};
  for (const Artifact& artifact : artifacts) append(parts, {digest({artifact.binary}), artifact.libraries_digest});
  std::vector<int> used;
  for (const Step& step : implementation.steps) {
    const Launch& launch = implementation.codes.at(step.code).launches.at(step.launch);
    parts.push_back(fmt::format("{} {} {} {} {} {} {} {} {}", step.code, launch.entry, launch.grid, launch.block,
                                launch.shared_bytes, launch.threads, launch.cluster, launch.cooperative,
                                launch.dependent));
    for (const Argument& argument : launch.arguments) parts.push_back(argument_key(argument, used));
  }
  for (const Constant& constant : implementation.constants)
    append(parts, {constant.name, argument_key(constant.value, used)});
  const std::vector<Tensor> tensors = tensors_of(c);
  for (const int place : used) {
    const Tensor& tensor = tensors.at(place);
    parts.push_back(fmt::format("{} {} {} {}", dtype_name(tensor.dtype), tensor.shape, tensor.layout,
                                tensor.is_restored() ? tensor.fill(0).text : ""));
  }
  return digest(parts);
}

void require_device_work(const Sample& sample, const TimerInfo& timer, std::string_view when) {
  // A plain copy on the device is work. Copies to the host and back with no kernel between them are not.
  if (!timer.counts_launches || sample.kernels > 0 || (sample.device_copies > 0 && sample.host_copies == 0)) return;
  throw WrongAnswer(
      Cause::NoDeviceWork,
      fmt::format("no GPU activity {}: the driver saw no kernel launch{}, so it fell back to the CPU or did nothing; "
                  "do the work in a kernel, on every call",
                  when, sample.host_copies > 0 ? ", only copies to or from the host" : ""));
}

}  // namespace kgauge
