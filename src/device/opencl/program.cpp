#include "device/opencl/program.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "base/cache.h"
#include "base/clock.h"
#include "device/arguments.h"
#include "device/build/folder.h"
#include "device/build/includes.h"
#include "device/build/source.h"

namespace kgauge {
namespace {

ClHandle create_kernel(cl::Object program, const Launch& launch) {
  cl::Status status = 0;
  cl::Object kernel = cl::api().clCreateKernel(program, launch.entry.c_str(), &status);
  if (status == 0) return {kernel, cl::api().clReleaseKernel};
  const Strings names = words_in(cl::query_text(cl::api().clGetProgramInfo, program, cl::kProgramKernelNames), ";");
  fail(launch.entry_where, "the source has no kernel named '{}'; {}", launch.entry, suggest(launch.entry, names));
}

// "SPACE TYPE" for each parameter, a line each. Drivers give this only for a program that was built from source.
std::string describe_parameters(cl::Object kernel) {
  std::string text;
  const auto count = cl::query<uint32_t>(cl::api().clGetKernelInfo, kernel, cl::kKernelArgumentCount);
  for (uint32_t i = 0; i < count; ++i) {
    uint32_t space = 0;
    cl::api().clGetKernelArgInfo(kernel, i, cl::kArgumentAddressSpace, sizeof(space), &space, nullptr);
    text +=
        fmt::format("{} {}\n", space, cl::query_text(cl::api().clGetKernelArgInfo, kernel, i, cl::kArgumentTypeName));
  }
  return text;
}

Parameter parse_parameter(const std::string& line) {
  const auto space = static_cast<uint32_t>(std::stoul(line));
  const std::string name = replace_all(replace_all(line.substr(line.find(' ') + 1), "*", ""), "unsigned ", "u");
  const std::optional<DType> type = trim(name) == "char"    ? DType::I8
                                    : trim(name) == "ulong" ? DType::I64
                                                            : parse_dtype(name);
  if (space == 0) return {};
  if (space == cl::kLocalSpace) return {Parameter::Kind::Local};
  if (space != cl::kPrivateSpace) return {Parameter::Kind::Pointer, 0, type};
  if (!type) return {Parameter::Kind::Struct};
  return {kg::is_float(*type) ? Parameter::Kind::Float : Parameter::Kind::Integer, block_bytes(*type)};
}

class ClModule : public Module {
 public:
  // The first of `parts` is the binary, and the rest describe each launch's parameters.
  ClModule(ClContext& context, Code code, const Strings& parts) : context_(context), code_(std::move(code)) {
    const size_t size = parts.at(0).size();
    const char* binary = parts[0].data();
    cl::Status status = 0;
    cl::Object program = cl::api().clCreateProgramWithBinary(context.context.get(), 1, &context.device, &size, &binary,
                                                             nullptr, &status);
    cl::check(status, "load a program");
    program_ = {program, cl::api().clReleaseProgram};
    cl::check(cl::api().clBuildProgram(program, 1, &context.device, "", nullptr, nullptr), "load a program");
    for (size_t i = 0; i < code_.launches.size(); ++i) {
      std::vector<Parameter> parameters;
      for (const std::string& line : split(parts.at(i + 1), '\n')) {
        if (!line.empty()) parameters.push_back(parse_parameter(line));
      }
      check_arguments(code_.launches[i], parameters);
      check_pointers(code_.launches[i], parameters);
    }
  }

  Call bind(size_t index, const std::vector<Span>& tensors) override {
    const Launch& launch = code_.launches.at(index);
    // The kernel, then the sub-buffers that it refers to.
    const auto objects = std::make_shared<std::vector<ClHandle>>();
    objects->push_back(create_kernel(program_.get(), launch));
    for (uint32_t i = 0; i < launch.arguments.size(); ++i) {
      const cl::Status status = set_argument(launch.arguments[i], i, tensors, *objects);
      if (status == 0) continue;
      if (launch.arguments[i].offset_bytes != 0)
        fail(launch.arguments_where,
             "OpenCL can start a buffer only at a multiple of {} bytes, and '{}' is at {}; pass the offset as a scalar",
             cl::query<uint32_t>(cl::api().clGetDeviceInfo, context_.device, cl::kBaseAlignmentBits) / 8,
             launch.arguments[i].label, launch.arguments[i].offset_bytes);
      fail(launch.arguments_where, "{} refuses argument {}, '{}' ({}); give it the parameter's type and size",
           launch.entry, i + 1, launch.arguments[i].label, cl::status_name(status));
    }
    check_local_memory(launch, objects->front().get());
    const size_t rank = std::max(launch.grid.size(), launch.block.size());
    std::array<size_t, 3> global{1, 1, 1};
    std::array<size_t, 3> local{1, 1, 1};
    const Shape block = block_of(launch);
    std::copy(block.begin(), block.end(), local.begin());
    std::copy(launch.grid.begin(), launch.grid.end(), global.begin());
    for (size_t d = 0; d < rank; ++d)
      global.at(d) = launch.threads.empty() ? global.at(d) * local.at(d) : launch.threads[d];
    return [this, &launch, objects, rank, global, local] {
      cl::Object event = nullptr;
      const cl::Status status =
          cl::api().clEnqueueNDRangeKernel(context_.queue.get(), objects->front().get(), rank, nullptr, global.data(),
                                           local.data(), 0, nullptr, context_.events != nullptr ? &event : nullptr);
      if (status != 0) fail_to_launch(launch, status);
      if (event != nullptr) context_.events->push_back({{event, cl::api().clReleaseEvent}, launch.entry});
    };
  }

  std::optional<Resources> resources(size_t index) override {
    const Launch& launch = code_.launches.at(index);
    const ClHandle kernel = create_kernel(program_.get(), launch);
    const auto ask = [&](uint32_t what) {
      return cl::query<int64_t>(cl::api().clGetKernelWorkGroupInfo, kernel.get(), context_.device, what);
    };
    const int64_t threads = element_count(block_of(launch));
    Resources found{
        .name = launch.entry,
        .local_bytes = ask(cl::kKernelPrivateMemorySize),
        .shared_bytes = ask(cl::kKernelLocalMemorySize),
        .block_threads = threads,
        .blocks = launch.threads.empty() ? element_count(launch.grid) : element_count(launch.threads) / threads,
        .most_block_threads = ask(cl::kKernelWorkGroupSize)};
    for (const Argument& argument : launch.arguments)
      *found.shared_bytes += argument.kind == Argument::Kind::Local ? static_cast<int64_t>(argument.bits) : 0;
    return found;
  }

  [[nodiscard]] Strings notes() const override {
    Strings notes;
    for (const Launch& launch : code_.launches) {
      if (block_of(launch) == launch.block) continue;
      notes.push_back(fmt::format("{} ran in work-groups of {}, since OpenCL needs them to divide `threads`",
                                  launch.entry, format_shape(block_of(launch))));
    }
    return notes;
  }

 private:
  // Few drivers allow a last work-group that is smaller than the others.
  static Shape block_of(const Launch& launch) {
    constexpr int64_t kBeyondAnyDevice = 1 << 16;
    Shape block = launch.block;
    for (size_t d = 0; d < block.size() && !launch.threads.empty(); ++d) {
      while (block[d] < kBeyondAnyDevice && launch.threads[d] % block[d] != 0) --block[d];
    }
    return block;
  }

  static void check_pointers(const Launch& launch, const std::vector<Parameter>& parameters) {
    if (launch.shared_bytes > 0) fail(launch.grid_where, "OpenCL has no `shared`; pass local(BYTES) as an argument");
    for (size_t i = 0; i < parameters.size(); ++i) {
      const Argument& argument = launch.arguments[i];
      const bool by_value = argument.kind == Argument::Kind::Tensor && parameters[i].kind == Parameter::Kind::Struct;
      if (by_value || argument.kind == Argument::Kind::Stream || holds_tensor(argument)) {
        fail(launch.arguments_where,
             "OpenCL cannot pass '{}' as argument {}; pass tensors only to __global pointers, and no stream",
             argument.label, i + 1);
      }
    }
  }

  // Some drivers abort, and give no error, when this is exceeded.
  void check_local_memory(const Launch& launch, cl::Object kernel) const {
    const auto used =
        cl::query<uint64_t>(cl::api().clGetKernelWorkGroupInfo, kernel, context_.device, cl::kKernelLocalMemorySize);
    const auto limit = cl::query<uint64_t>(cl::api().clGetDeviceInfo, context_.device, cl::kLocalMemorySize);
    if (used <= limit) return;
    fail_as(Cause::DoesNotFit, launch.arguments_where,
            "{} needs {} bytes of local memory, and the device has {}; use less", launch.entry, used, limit);
  }

  static cl::Status set_argument(const Argument& argument, uint32_t index, const std::vector<Span>& tensors,
                                 std::vector<ClHandle>& objects) {
    cl::Object kernel = objects.front().get();
    cl::Object memory = nullptr;
    if (argument.kind == Argument::Kind::Local) return cl::api().clSetKernelArg(kernel, index, argument.bits, nullptr);
    if (argument.kind == Argument::Kind::Tensor && ClBuffer::is_whole(span_of(argument, tensors))) {
      memory = ClBuffer::of(tensors[argument.tensor]);
    } else if (argument.kind == Argument::Kind::Tensor) {
      const Span span = span_of(argument, tensors);
      const std::array<size_t, 2> region{static_cast<size_t>(span.offset_bytes), static_cast<size_t>(span.size_bytes)};
      cl::Status status = 0;
      memory = cl::api().clCreateSubBuffer(ClBuffer::of(span), cl::kReadWrite, cl::kRegion, region.data(), &status);
      if (status != 0 && argument.offset_bytes != 0) return status;
      cl::check(status, "make a sub-buffer");
      objects.emplace_back(memory, cl::api().clReleaseMemObject);
    } else if (argument.kind != Argument::Kind::Null) {
      const std::string bytes = argument_bytes(argument, tensors, 0);
      return cl::api().clSetKernelArg(kernel, index, bytes.size(), bytes.data());
    }
    return cl::api().clSetKernelArg(kernel, index, sizeof(memory), &memory);
  }

  [[noreturn]] void fail_to_launch(const Launch& launch, cl::Status status) const {
    if (status == cl::kAllocationFailure) cl::check(status, "launch");
    cl::check_completion(cl::api().clFinish(context_.queue.get()));  // an earlier launch may be the cause
    // Out of resources, and too large a work-group, work-item count or range.
    constexpr std::array<cl::Status, 4> kTooLarge{-5, -54, -55, -63};
    fail_as(contains(kTooLarge, status) ? Cause::DoesNotFit : Cause::Launch, launch.grid_where,
            "{} cannot be launched with grid {} and block {} ({}); use a block that the kernel allows, of at most {} "
            "threads",
            launch.entry, format_shape(launch.grid), format_shape(launch.block), cl::status_name(status),
            cl::query<size_t>(cl::api().clGetDeviceInfo, context_.device, cl::kMaxWorkGroupSize));
  }

  ClContext& context_;
  Code code_;
  ClHandle program_;
};

// Drivers print a count of errors and warnings, which would come before our message. The build log has them all.
class QuietStandardError {
 public:
  QuietStandardError() {
    const std::scoped_lock lock(mutex_);
    if (builds_++ > 0) return;
    saved_ = {::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0), ::close};
    const Handle<int> nowhere(::open("/dev/null", O_WRONLY | O_CLOEXEC), ::close);
    ::dup2(nowhere.get(), STDERR_FILENO);
  }
  QuietStandardError(const QuietStandardError&) = delete;
  QuietStandardError& operator=(const QuietStandardError&) = delete;
  ~QuietStandardError() {
    const std::scoped_lock lock(mutex_);
    if (--builds_ == 0) ::dup2(saved_.get(), STDERR_FILENO);
  }

 private:
  static inline std::mutex mutex_;
  static inline int builds_ = 0;
  static inline Handle<int> saved_;
};

std::string program_binary(cl::Object program) {
  std::string binary(cl::query<size_t>(cl::api().clGetProgramInfo, program, cl::kProgramBinarySizes), '\0');
  char* destination = binary.data();
  cl::check(cl::api().clGetProgramInfo(program, cl::kProgramBinaries, sizeof(destination), &destination, nullptr),
            "save a program");
  return binary;
}

}  // namespace

std::string opencl_type_name(DType type) { return kernel_type(&Spellings::opencl, type); }

Artifact compile_for_opencl(const ClContext& context, const Code& code) {
  const Source source(code);
  Strings key{context.identity, environment("POCL_EXTRA_BUILD_FLAGS"), environment("AMD_OCL_BUILD_OPTIONS_APPEND")};
  for (const Launch& launch : code.launches) key.push_back(launch.entry);
  return source.cached_build(key, [&]() -> Built {
    const BuildFolder folder(code);
    std::vector<Anchored> folders = include_anchors(code);
    folders.push_back({Anchored::kWorkingFolder});  // some drivers look there unasked
    const Dependencies read = scan_includes(code, source.text(), folders, {"-D", "-U", "-cl-", "-w", "-W", "-g", "-O"});
    // A driver's own cache may overlook a changed header, so the headers' digest is made part of the text.
    Strings headers{read.complete ? "" : std::to_string(now_s())};
    for (const Anchored& header : read.read) headers.push_back(file_digest(header.resolved(code)));
    const std::string unit = source.unit("#define KGAUGE_INCLUDES_" + digest(headers));
    const char* text = unit.c_str();
    const QuietStandardError quiet;
    cl::Status status = 0;
    cl::Object created = cl::api().clCreateProgramWithSource(context.context.get(), 1, &text, nullptr, &status);
    cl::check(status, "create a program");
    const ClHandle program(created, cl::api().clReleaseProgram);
    const std::string options =
        "-cl-kernel-arg-info " + join(folder.include_flags(), " ") + " " + join(code.flags, " ");
    status = cl::api().clBuildProgram(created, 1, &context.device, options.c_str(), nullptr, nullptr);
    const std::string log = with_users_lines(
        cl::query_text(cl::api().clGetProgramBuildInfo, created, context.device, cl::kBuildLog), "<kernel>", unit);
    if (status != 0) folder.fail_with(trim(log).empty() ? cl::status_name(status) : log);
    Strings parts{program_binary(created)};
    for (const Launch& launch : code.launches)
      parts.push_back(describe_parameters(create_kernel(created, launch).get()));
    return {packed(parts), folder.tidied(log), read};
  });
}

std::unique_ptr<Module> load_opencl_module(ClContext& context, const Code& code, const std::string& compiled) {
  return std::make_unique<ClModule>(context, code, unpacked<Strings>(compiled));
}

}  // namespace kgauge
