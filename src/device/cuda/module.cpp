#include "device/cuda/module.h"

#include <cxxabi.h>

#include <algorithm>

#include "base/files.h"
#include "device/arguments.h"
#include "device/cuda/launch.h"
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

class KernelModule : public Module {
 public:
  KernelModule(CudaContext& context, Code code, const CudaBinary& binary)
      : context_(context), code_(std::move(code)), image_(blame(code_.where, [&] { return CudaImage(binary.image); })) {
    for (size_t i = 0; i < code_.launches.size(); ++i) {
      functions_.push_back(find_kernel(binary.symbols.at(i), code_.launches[i]));
      check_arguments(code_.launches[i], parameters_of(i));
      prepare_launch(context, functions_[i], code_.launches[i]);
    }
  }

  Call bind(size_t index, const std::vector<Span>& tensors) override {
    return bind_launch(context_, functions_.at(index), code_.launches[index], tensors);
  }

  std::optional<Resources> resources(size_t index) override {
    return resources_of(context_, functions_.at(index), code_.launches[index]);
  }

  [[nodiscard]] std::string fault_hint() const override {
    const bool cooperates =
        std::any_of(code_.launches.begin(), code_.launches.end(), std::mem_fn(&Launch::cooperative));
    if (cooperates || !has_text(try_read_file(code_.source).value_or(""), "this_grid")) return "";
    return "a barrier over the whole grid traps unless the launch is cooperative; if it has one, add `cooperative = "
           "true`";
  }

  bool set_constant(const std::string& name, const Span& value, DType /*type*/) override {
    CUdeviceptr address = 0;
    size_t size_bytes = 0;
    if (cuda().cuModuleGetGlobal(&address, &size_bytes, image_.get(), name.c_str()) != CUDA_SUCCESS) return false;
    copy_to_symbol(context_, code_, name, value, address, size_bytes);
    return true;
  }

 private:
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
      parameters[i].pointee = dtype_of_letters(described[described.size() / 2 + i]);
    }
    return parameters;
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

std::optional<DType> dtype_of_letters(int letters) {
  std::string name;
  for (; letters > 0; letters >>= 8) name += static_cast<char>(letters);
  return name.empty() ? std::nullopt : parse_dtype(name);
}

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
