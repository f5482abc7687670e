#include "device/metal/module.h"

#include <algorithm>
#include <map>

#include "device/arguments.h"
#include "device/metal/bindings.h"
#include "device/metal/library.h"

namespace kgauge {
namespace {

struct FunctionConstant {
  std::string name;
  NS::UInteger index;
  MTL::DataType type;
  bool required;
};

MTL::Size size_of(Shape extents) {
  extents.resize(3, 1);
  return {static_cast<NS::UInteger>(extents[0]), static_cast<NS::UInteger>(extents[1]),
          static_cast<NS::UInteger>(extents[2])};
}

std::vector<FunctionConstant> constants_of(const MTL::Function& function) {
  std::vector<FunctionConstant> constants;
  const NS::Dictionary* all = function.functionConstantsDictionary();
  NS::Enumerator<NS::String>* names = all != nullptr ? all->keyEnumerator<NS::String>() : nullptr;
  while (const NS::String* name = names != nullptr ? names->nextObject() : nullptr) {
    const auto* constant = all->object<MTL::FunctionConstant>(name);
    constants.push_back({text_of(name), constant->index(), constant->type(), constant->required()});
  }
  return constants;
}

class MetalModule : public Module {
 public:
  MetalModule(MTL::Device& device, MetalQueue& queue, const Code& code)
      : device_(device), queue_(queue), code_(code), library_(load_metal_library(device, code)) {
    const Pool pool;
    for (size_t i = 0; i < code.launches.size(); ++i) {
      Entry& entry = entries_.emplace_back();
      entry.function = NS::TransferPtr(library_.library->newFunction(ns_string(library_.functions[i])));
      if (!entry.function || entry.function->functionType() != MTL::FunctionTypeKernel)
        fail(code.launches[i].entry_where, "{} is not a kernel; name a function that is marked `kernel`",
             code.launches[i].entry);
      entry.constants = constants_of(*entry.function.get());
    }
  }

  Call bind(size_t index, const std::vector<Span>& tensors) override {
    // Constants are set after the binding, and until then there is no pipeline to check against.
    if (code_.constants.empty()) pipeline(index);
    const Launch& launch = code_.launches.at(index);
    Strings bytes;
    for (const Argument& argument : launch.arguments) {
      std::string& own = bytes.emplace_back(argument_bytes(argument, tensors, 0));
      own.resize(round_up(static_cast<int64_t>(own.size()), kInlinePaddingBytes));
    }
    return [this, index, &launch, tensors, bytes, lengths = threadgroup_lengths(launch),
            grid = size_of(launch.threads.empty() ? launch.grid : launch.threads), block = size_of(launch.block)] {
      const Pool pool;
      const MTL::ComputePipelineState* state = pipeline(index);
      MTL::ComputeCommandEncoder* encoder = queue_.dispatch_encoder();
      encoder->setComputePipelineState(state);
      for (size_t i = 0; i < bytes.size(); ++i) {
        const Argument& argument = launch.arguments[i];
        if (argument.kind == Argument::Kind::Tensor) {
          const Span span = span_of(argument, tensors);
          encoder->setBuffer(MetalBuffer::of(span), span.offset_bytes, argument.slot);
        } else if (argument.kind == Argument::Kind::Null) {
          encoder->setBuffer(nullptr, 0, argument.slot);
        } else if (argument.kind != Argument::Kind::Local) {
          encoder->setBytes(bytes[i].data(), bytes[i].size(), argument.slot);
        }
      }
      for (const auto& [slot, length] : lengths) encoder->setThreadgroupMemoryLength(length, slot);
      launch.threads.empty() ? encoder->dispatchThreadgroups(grid, block) : encoder->dispatchThreads(grid, block);
    };
  }

  std::optional<Resources> resources(size_t index) override {
    const Launch& launch = code_.launches.at(index);
    const MTL::ComputePipelineState* state = pipeline(index);
    Resources found{.name = launch.entry,
                    .shared_bytes = static_cast<int64_t>(state->staticThreadgroupMemoryLength()),
                    .block_threads = element_count(launch.block),
                    .blocks = element_count(launch.grid),
                    .most_block_threads = static_cast<int64_t>(state->maxTotalThreadsPerThreadgroup())};
    for (const auto& [slot, length] : threadgroup_lengths(launch)) *found.shared_bytes += static_cast<int64_t>(length);
    return found;
  }

  // `name` may be the constant's index.
  bool set_constant(const std::string& name, const Span& value, DType type) override {
    bool found = false;
    queue_.finish();
    for (Entry& entry : entries_) {
      for (const FunctionConstant& constant : entry.constants) {
        if (constant.name != name && std::to_string(constant.index) != name) continue;
        const std::optional<DType> wanted = plain_type(constant.type);
        if (!wanted) fail({}, "the function constant '{}' is a vector; declare a scalar for each part", constant.name);
        if (!same_but_for_sign(type, *wanted) || value.size_bytes != block_bytes(type))
          fail({}, "the function constant '{0}' is of {1}; give it as {1}(..)", constant.name, dtype_name(*wanted));
        entry.values[constant.index].assign(value.pointer<char>(), value.size_bytes);
        entry.current = nullptr;
        found = true;
      }
    }
    return found;
  }

 private:
  using Values = std::map<NS::UInteger, std::string>;
  struct Entry {
    Ref<MTL::Function> function;  // with no constant set
    std::vector<FunctionConstant> constants;
    Values values;
    std::map<Values, Ref<MTL::ComputePipelineState>> pipelines;
    MTL::ComputePipelineState* current = nullptr;
  };

  // A function that has constants cannot make a pipeline until it is specialised, even if none of them is needed.
  Ref<MTL::Function> specialised(size_t index) {
    const Entry& entry = entries_[index];
    const Launch& launch = code_.launches[index];
    if (entry.constants.empty()) return entry.function;
    const auto values = NS::TransferPtr(MTL::FunctionConstantValues::alloc()->init());
    for (const FunctionConstant& constant : entry.constants) {
      const auto given = entry.values.find(constant.index);
      if (given != entry.values.end()) values->setConstantValue(given->second.data(), constant.type, constant.index);
      if (given == entry.values.end() && constant.required)
        fail(launch.entry_where, "{} needs the function constant '{}'; set it under `constants`", launch.entry,
             constant.name);
    }
    NS::Error* error = nullptr;
    auto function =
        NS::TransferPtr(library_.library->newFunction(ns_string(library_.functions[index]), values.get(), &error));
    if (!function)
      fail(launch.entry_where, "{} refuses these constants: {}; correct them", launch.entry, text_of(error));
    return function;
  }

  MTL::ComputePipelineState* pipeline(size_t index) {
    Entry& entry = entries_.at(index);
    if (entry.current != nullptr) return entry.current;
    if (!entry.pipelines.contains(entry.values)) {
      const Pool pool;
      const Launch& launch = code_.launches[index];
      NS::Error* error = nullptr;
      MTL::ComputePipelineReflection* reflection = nullptr;
      auto made = NS::TransferPtr(device_.newComputePipelineState(
          specialised(index).get(), MTL::PipelineOptionBindingInfo | MTL::PipelineOptionBufferTypeInfo, &reflection,
          &error));
      if (!made || reflection == nullptr)
        fail_as(Cause::DoesNotFit, launch.entry_where, "this GPU cannot run {}: {}; use only what its family has",
                launch.entry, text_of(error));
      check_bindings(launch, device_, *made.get(), *reflection);
      entry.pipelines[entry.values] = std::move(made);
    }
    return entry.current = entry.pipelines[entry.values].get();
  }

  MTL::Device& device_;
  MetalQueue& queue_;
  Code code_;
  MetalLibrary library_;
  std::vector<Entry> entries_;
};

}  // namespace

std::unique_ptr<Module> load_metal_module(MTL::Device& device, MetalQueue& queue, const Code& code) {
  return std::make_unique<MetalModule>(device, queue, code);
}

}  // namespace kgauge
