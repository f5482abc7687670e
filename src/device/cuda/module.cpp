#include "device/cuda/module.h"

#include <cxxabi.h>

#include <array>

#include "device/arguments.h"
#include "device/host_code.h"

namespace kgauge {
namespace {

void copy_to_symbol(const CudaContext& context, const Code& code, const std::string& name, const Span& value,
                    CUdeviceptr address, size_t size_bytes) {
  if (static_cast<size_t>(value.size_bytes) > size_bytes) {
    fail(code.where,
         "the constant '{}' holds {} bytes and its value has {}; make the symbol larger, or the value smaller", name,
         size_bytes, value.size_bytes);
  }
  check_cuda(cuda().cuMemcpyDtoDAsync(address, value.address(), value.size_bytes, context.stream()), "set a constant");
}

int function_attribute(CUfunction function, CUfunction_attribute attribute) {
  int value = 0;
  check_cuda(cuda().cuFuncGetAttribute(&value, attribute, function), "describe a kernel");
  return value;
}

// The driver and the runtime number their errors alike. The runtime alone has "invalid configuration".
Cause cause_of_launch_error(int error) {
  constexpr int kInvalidConfiguration = 9;
  constexpr std::array<int, 5> kTooLarge{CUDA_ERROR_INVALID_VALUE, kInvalidConfiguration,
                                         CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
                                         CUDA_ERROR_INVALID_CLUSTER_SIZE};
  return contains(kTooLarge, error) ? Cause::DoesNotFit : Cause::Launch;
}

class KernelModule : public Module {
 public:
  KernelModule(CudaContext& context, Code code, const CudaBinary& binary)
      : context_(context), code_(std::move(code)), image_(blame(code_.where, [&] { return CudaImage(binary.image); })) {
    for (size_t i = 0; i < code_.launches.size(); ++i) {
      functions_.push_back(find_kernel(binary.symbols.at(i), code_.launches[i]));
      check_arguments(code_.launches[i], parameters_of(i));
      prepare_geometry(functions_[i], code_.launches[i]);
    }
  }

  Call bind(size_t index, const std::vector<Span>& tensors) override {
    const Launch& launch = code_.launches.at(index);
    const auto arguments =
        std::make_shared<PackedArguments>(launch, tensors, reinterpret_cast<uintptr_t>(context_.stream()));
    return [&launch, arguments, function = functions_[index], stream = context_.stream(), grid = padded(launch.grid),
            block = padded(launch.block)] {
      const CUresult result = cuda().cuLaunchKernel(function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                                                    launch.shared_bytes, stream, arguments->pointers(), nullptr);
      if (result == CUDA_SUCCESS) return;
      CudaContext::synchronize();  // an earlier launch may be the cause
      fail_as(cause_of_launch_error(result), launch.grid_where,
              "{} cannot be launched with grid {} and block {}: {}; change them to what the kernel needs", launch.entry,
              format_shape(launch.grid), format_shape(launch.block), describe_cuda_result(result));
    };
  }

  bool set_constant(const std::string& name, const Span& value, DType /*type*/) override {
    CUdeviceptr address = 0;
    size_t size_bytes = 0;
    if (cuda().cuModuleGetGlobal(&address, &size_bytes, image_.get(), name.c_str()) != CUDA_SUCCESS) return false;
    copy_to_symbol(context_, code_, name, value, address, size_bytes);
    return true;
  }

 private:
  static std::array<int64_t, 3> padded(const Shape& extents) {
    std::array<int64_t, 3> all{1, 1, 1};
    std::copy(extents.begin(), extents.end(), all.begin());
    return all;
  }

  // By its symbol, or, in PTX and cubins, by the name that it had in C++.
  CUfunction find_kernel(const std::string& symbol, const Launch& launch) {
    CUfunction found = nullptr;
    if (cuda().cuModuleGetFunction(&found, image_.get(), symbol.c_str()) == CUDA_SUCCESS) return found;
    unsigned count = 0;
    check_cuda(cuda().cuModuleGetFunctionCount(&count, image_.get()), "list kernels");
    std::vector<CUfunction> functions(count);
    if (count > 0) check_cuda(cuda().cuModuleEnumerateFunctions(functions.data(), count, image_.get()), "list kernels");
    Strings names;
    for (CUfunction function : functions) {
      const char* mangled = "";
      cuda().cuFuncGetName(&mangled, function);
      names.push_back(kernel_name_of(mangled));
      if (replace_all(names.back(), " ", "") != replace_all(symbol, " ", "")) continue;
      if (found != nullptr)
        fail(launch.entry_where, "several kernels are named '{}'; give one's symbol, such as {}", symbol, mangled);
      found = image_.function(mangled);
    }
    if (found == nullptr)
      fail(launch.entry_where, "there is no __global__ kernel named '{}'; {}", launch.entry,
           suggest(launch.entry, names));
    return found;
  }

  // The driver knows the sizes. The kinds come from kernels/signature.h, if we compiled the source.
  [[nodiscard]] std::vector<Parameter> parameters_of(size_t launch) const {
    std::vector<Parameter> parameters;
    for (size_t offset = 0, size = 0;
         cuda().cuFuncGetParamInfo(functions_[launch], parameters.size(), &offset, &size) == CUDA_SUCCESS;) {
      parameters.push_back({.size_bytes = static_cast<int64_t>(size)});
    }
    std::vector<int> described(2 * (parameters.size() + 1));
    CUdeviceptr address = 0;
    size_t size_bytes = 0;
    const CUresult found = cuda().cuModuleGetGlobal(&address, &size_bytes, image_.get(),
                                                    fmt::format("kgauge_signature{}", launch).c_str());
    if (found != CUDA_SUCCESS || size_bytes != described.size() * sizeof(int)) return parameters;
    context_.read(address, described.data(), size_bytes);
    for (size_t i = 0; i < parameters.size(); ++i) {
      parameters[i].kind = static_cast<Parameter::Kind>(described[i]);
      if (const int pointee = described[described.size() / 2 + i]; pointee >= 0)
        parameters[i].pointee = static_cast<DType>(pointee);
    }
    return parameters;
  }

  void prepare_geometry(CUfunction function, const Launch& launch) const {
    const int most_threads = function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    if (element_count(launch.block) > most_threads) {
      fail_as(Cause::DoesNotFit, launch.grid_where,
              "a block of {} threads is more than the {} that {} allows; use a smaller block",
              element_count(launch.block), most_threads, launch.entry);
    }
    const auto grid = padded(launch.grid);
    for (int d = 0; d < 3; ++d) {
      const int most =
          device_attribute(context_.device(), static_cast<CUdevice_attribute>(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + d));
      if (grid.at(d) > most)
        fail_as(Cause::DoesNotFit, launch.grid_where,
                "the grid {} exceeds {} in dimension {}; move the excess to dimension 0", format_shape(launch.grid),
                most, d);
    }
    const int most_shared = device_attribute(context_.device(), CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) -
                            function_attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    if (launch.shared_bytes > most_shared) {
      fail_as(Cause::DoesNotFit, launch.grid_where,
              "{} bytes of dynamic shared memory are more than the {} that this GPU has left for {}; use less",
              launch.shared_bytes, most_shared, launch.entry);
    }
    if (launch.shared_bytes > function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)) {
      check_cuda(cuda().cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                           static_cast<int>(launch.shared_bytes)),
                 "raise the shared memory limit");
    }
  }

  CudaContext& context_;
  Code code_;
  CudaImage image_;
  std::vector<CUfunction> functions_;
};

class LauncherModule : public HostModule {
 public:
  LauncherModule(CudaContext& context, const Code& code, const CudaBinary& binary)
      : HostModule(code, binary.image, reinterpret_cast<uintptr_t>(context.stream())), context_(context) {}

  bool set_constant(const std::string& name, const Span& value, DType /*type*/) override {
    const auto find = library().optional<void (*)(CUdeviceptr*, size_t*)>(("kgauge_constant_" + name).c_str());
    if (find == nullptr) return false;
    CUdeviceptr address = 0;
    size_t size_bytes = 0;
    find(&address, &size_bytes);
    copy_to_symbol(context_, code(), name, value, address, size_bytes);
    return true;
  }

 private:
  Cause cause_of_failure() override {
    CudaContext::synchronize();  // a fault is a crash, and not a bad launch
    return cause_of_launch_error(*library().required<int*>("kgauge_cuda_error"));
  }

  CudaContext& context_;
};

}  // namespace

std::string kernel_name_of(const std::string& symbol) {
  const Handle<char*> demangled(
      symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr) : nullptr, ::free);
  if (demangled.get() == nullptr) return symbol;
  std::string name = demangled.get();
  if (name.starts_with("void ")) name.erase(0, name.find(' ') + 1);
  int depth = 0;
  for (size_t at = name.size(); at-- > 0;) {
    depth += static_cast<int>(name[at] == ')') - static_cast<int>(name[at] == '(');
    if (depth == 0) return name.substr(0, at);
  }
  return name;
}

std::unique_ptr<Module> load_cuda_module(CudaContext& context, const Code& code, const CudaBinary& binary) {
  if (code.on_host()) return std::make_unique<LauncherModule>(context, code, binary);
  return std::make_unique<KernelModule>(context, code, binary);
}

}  // namespace kgauge
