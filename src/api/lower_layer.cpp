#include "api/lower_layer.h"

#include <bit>

#include "api/registry.h"
#include "base/cache.h"
#include "launch/kernel.h"
#include "roofline/bound.h"
#include "run/ceilings.h"
#include "run/executor.h"
#include "spec/tensors.h"

namespace kgauge {

struct api::Device::State {
  const Backend& backend;
  kgauge::Device& device;
};

struct api::Buffer::State {
  kgauge::Device& device;
  DType dtype;
  Block block;
};

struct api::Library::State {
  Device::State on;
  Code code;
  std::map<std::string, Kernel> kernels;  // by entry and constants
};

struct api::Kernel::State {
  Device::State on;
  Code code;
  std::string entry;
  std::map<std::string, Arg> constants;
};

namespace {

DType dtype_named(const std::string& name, const Location& where) {
  const std::optional<DType> type = parse_dtype(name);
  if (!type) fail(where, "'{}' is not a dtype; {}", name, suggest(name, dtype_names()));
  return *type;
}

// A launch, and all that it needs.
struct BoundLaunch {
  Case c{{}, {}, std::make_shared<Problem>()};
  std::vector<api::Buffer> buffers;
  std::vector<Span> spans;
  std::optional<Kernel> kernel;
  Call call;
};

Argument scalar_of(const api::Arg& arg, const Location& where) {
  const bool whole = arg.kind == api::Arg::Kind::Integer;
  const bool is_u16 = whole && arg.dtype == "u16";
  const DType type = is_u16 ? DType::I16 : dtype_named(arg.dtype, where);
  const bool fits = is_u16 ? arg.integer >= 0 && arg.integer <= 0xFFFF
                           : is_scalar_type(type) && ((whole && type == DType::I64) || can_hold(type, arg.real));
  if (!fits) fail(where, "{} does not fit {}; give it a wider type", arg.real, arg.dtype);
  std::array<unsigned char, sizeof(uint64_t)> bytes{};
  if (whole && kg::is_integer(type)) {
    kg::store_integer(type, bytes.data(), 0, arg.integer);
  } else {
    kg::store(type, bytes.data(), 0, arg.real);
  }
  return {.kind = Argument::Kind::Scalar,
          .label = fmt::format("{}({})", dtype_name(type), arg.real),
          .dtype = type,
          .bits = std::bit_cast<uint64_t>(bytes)};
}

Argument argument_of(const api::Arg& arg, const Device& device, BoundLaunch& bound, const Location& where) {
  using Kind = api::Arg::Kind;
  if (arg.kind == Kind::Stream) return {Argument::Kind::Stream, "stream"};
  if (arg.kind == Kind::Null) return {Argument::Kind::Null, "null"};
  if (arg.kind == Kind::Local) {
    if (arg.integer < 1) fail(where, "local memory of {} bytes will not do; ask for at least 1", arg.integer);
    return {.kind = Argument::Kind::Local, .label = "local", .bits = static_cast<uint64_t>(arg.integer)};
  }
  if (!arg.buffer) return scalar_of(arg, where);
  const api::Buffer::State& buffer = arg.buffer->state();
  if (&buffer.device != &device)
    fail(where, "a buffer of {} cannot be used on {}; make it there", buffer.device.info().id, device.info().id);
  bound.buffers.push_back(*arg.buffer);
  bound.spans.push_back(buffer.block);
  return {Argument::Kind::Tensor, "a buffer", buffer.dtype, static_cast<int>(bound.spans.size()) - 1};
}

std::string typed_macro(const api::Arg& arg, const Backend& backend, const Location& where) {
  if (arg.kind != api::Arg::Kind::Integer && arg.kind != api::Arg::Kind::Real)
    fail(where, "on {} a constant is a number; pass a buffer as an argument", backend.name);
  const DType type = scalar_of(arg, where).dtype;
  // An integer stays bare, for #if. Hexadecimal is exact.
  if (kg::is_integer(type))
    return fmt::format(
        "{}{}",
        static_cast<int64_t>(arg.kind == api::Arg::Kind::Integer ? arg.integer : static_cast<int64_t>(arg.real)),
        type == DType::I64   ? "L"
        : type == DType::U32 ? "U"
                             : "");
  return fmt::format("(({}){:a})", backend.type_name(type), arg.real);
}

void check_extents(const Shape& extents, const char* name, const Location& where) {
  constexpr int64_t kLargest = (int64_t{1} << 31) - 1;
  const auto fits = [](int64_t extent) { return extent >= 1 && extent <= kLargest; };
  if (extents.empty() || extents.size() > 3 || !std::all_of(extents.begin(), extents.end(), fits))
    fail(where, "the {} {} will not do; give it 1, 2 or 3 extents from 1 to {}", name, format_shape(extents), kLargest);
}

api::Launch bind_kernel(const api::Kernel::State& state, Launch launch, const std::vector<api::Arg>& args,
                        const Location& where) {
  Device& device = state.on.device;
  const auto bound = std::make_shared<BoundLaunch>();
  launch.entry = state.entry;
  launch.entry_where = launch.arguments_where = launch.grid_where = where;
  std::array<int, 2> next_slots{};
  for (const api::Arg& arg : args) {
    launch.arguments.push_back(argument_of(arg, device, *bound, where));
    launch.arguments.back().slot =
        next_slots.at(state.on.backend.has_slots && arg.kind == api::Arg::Kind::Local ? 1 : 0)++;
  }
  for (const auto& [name, value] : state.constants)
    bound->c.implementation.constants.push_back({name, argument_of(value, device, *bound, where), where});
  bound->c.implementation.codes = {state.code};
  bound->c.implementation.codes[0].launches = {std::move(launch)};
  bound->c.implementation.steps = {{}};
  const std::shared_ptr<void> use = device.borrow();
  blame(where, [&] {
    bound->call =
        bound->kernel.emplace(bound->c, device, compile_all(bound->c.implementation, device)).bind(bound->spans);
  });
  bound->kernel->set_constants(bound->spans);
  return [bound, &device] {
    const std::shared_ptr<void> now = device.borrow();
    bound->call();
  };
}

void check_size(const api::Buffer& buffer, int64_t size_bytes) {
  if (size_bytes != buffer.size_bytes())
    fail({}, "the buffer has {} bytes, and the host's memory {}; make them equal", buffer.size_bytes(), size_bytes);
}

class Closure : public Callable {
 public:
  Closure(const Call& launch, const Call& before_sample) : launch_(launch), before_sample_(before_sample) {}

  Call bind(const std::vector<Span>& /*tensors*/) override { return launch_; }
  void before_sample() override {
    if (before_sample_) before_sample_();
  }
  [[nodiscard]] bool is_stateful() const override { return static_cast<bool>(before_sample_); }

 private:
  const Call& launch_;
  const Call& before_sample_;
};

}  // namespace

api::Timing time_launch(Device& device, const Call& launch, const Call& before_sample,
                        const api::TimeOptions& options) {
  for (const api::TimeOption& option : api::kTimeOptions) {
    const double value =
        option.real != nullptr ? options.*option.real : static_cast<double>((options.*option.count).value_or(1));
    // A budget may be as short as it likes here.
    if (!(value >= option.least) && !(option.real != nullptr && value > 0))
      fail({}, "a {} of {} will not do; give {} or more", option.name, value, option.least);
  }
  Strings notes;
  const Timing timing = time_unchecked(device, std::make_shared<Closure>(launch, before_sample), options, notes);
  return {timing.median_us,  timing.mean_us, timing.min_us, timing.p10_us, timing.ci_us,
          timing.samples_us, timing.stable,  timing.timer,  timing.method, notes};
}

namespace api {

void* Buffer::handle() const { return state_->block.buffer->handle(); }
std::string Buffer::dtype() const { return dtype_name(state_->dtype); }
int64_t Buffer::size_bytes() const { return state_->block.size_bytes; }
void* Buffer::data() const { return state_->block.pointer(); }

void Buffer::write(const void* from, int64_t size_bytes) const {
  check_size(*this, size_bytes);
  const std::shared_ptr<void> use = state_->device.borrow();
  state_->device.write(state_->block, from);
}

void Buffer::read(void* to, int64_t size_bytes) const {
  check_size(*this, size_bytes);
  const std::shared_ptr<void> use = state_->device.borrow();
  state_->device.finish();
  state_->device.read(state_->block, to);
}

Launch Kernel::bind(const Extents& grid, const Extents& block, const std::vector<Arg>& args, int64_t shared_bytes,
                    Where where) const {
  const Location at = location_of(where);
  if (!state_->on.backend.has_kernels)
    fail(at, "a {} kernel is a plain function; bind it with no grid and no block", state_->on.backend.name);
  check_extents(grid, "grid", at);
  check_extents(block, "block", at);
  if (shared_bytes < 0) fail(at, "{} bytes of shared memory will not do; give 0 or more", shared_bytes);
  return bind_kernel(*state_, {.grid = grid, .block = block, .shared_bytes = shared_bytes}, args, at);
}

Launch Kernel::bind(const std::vector<Arg>& args, Where where) const {
  if (!state_->on.backend.has_host_functions)
    fail(location_of(where), "{} has no host functions; give a grid and a block", state_->on.backend.name);
  return bind_kernel(*state_, {}, args, location_of(where));
}

Kernel Library::kernel(const std::string& entry, const std::map<std::string, Arg>& constants, Where where) const {
  const Location at = location_of(where);
  Kernel::State made{state_->on, state_->code, entry};
  Strings key{entry};
  for (const auto& [name, value] : constants) {
    if (!can_name_constant(made.on.backend, name))
      fail(at, "'{}' cannot name a constant; use the symbol's name in the source", name);
    BoundLaunch unused;
    const Argument argument = argument_of(value, made.on.device, unused, at);
    const void* identity = value.buffer ? &value.buffer->state() : nullptr;
    key.push_back(fmt::format("{} {} {} {}", name, dtype_name(argument.dtype), argument.bits, identity));
    if (made.on.backend.has_constants) {
      made.code.constants.push_back(name);
      made.constants.emplace(name, value);
    } else {
      made.code.defines.emplace_back(name, typed_macro(value, made.on.backend, at));
    }
  }
  return state_->kernels.try_emplace(digest(key), std::make_shared<Kernel::State>(std::move(made))).first->second;
}

Device::Device(const std::string& name) {
  const DeviceName parsed = parse_device_name(name);
  state_ = std::make_shared<State>(State{*parsed.backend, shared_device(parsed)});
}

std::string Device::id() const { return state_->device.info().id; }
std::string Device::name() const { return state_->device.info().name; }

Stream Device::stream() const {
  const std::shared_ptr<void> use = state_->device.borrow();
  return {reinterpret_cast<void*>(state_->device.stream())};
}

Library Device::load(const std::string& source_path, const BuildOptions& options, Where where) const {
  const Location at = location_of(where);
  if (!is_file(source_path)) fail(at, "there is no file '{}'; correct the path", source_path);
  Code code{.source = std::filesystem::absolute(source_path),
            .folder = std::filesystem::current_path(),
            .defines = {options.defines.begin(), options.defines.end()},
            .flags = options.flags,
            .link = options.link,
            .where = at};
  for (const std::string& folder : options.include) code.include.push_back(std::filesystem::absolute(folder));
  return Library(std::make_shared<Library::State>(Library::State{*state_, std::move(code)}));
}

Buffer Device::buffer(const std::string& dtype, int64_t elements) const {
  kgauge::Device& device = state_->device;
  const Tensor tensor{"the buffer", dtype_named(dtype, {}), {elements}};
  if (elements < 1 || elements % block_values(tensor.dtype) != 0)
    fail({}, "a buffer of {} cannot hold {} elements; give a positive multiple of {}", dtype, elements,
         block_values(tensor.dtype));
  check_fits({tensor}, device.info());
  const std::shared_ptr<void> use = device.borrow();
  const Block block(device, tensor.bytes());
  device.set(block, 0);
  return Buffer(std::make_shared<Buffer::State>(Buffer::State{device, tensor.dtype, block}));
}

void Device::finish() const {
  const std::shared_ptr<void> use = state_->device.borrow();
  state_->device.finish();
}

Timing Device::time(const Launch& launch, const TimeOptions& options) const {
  return time_launch(state_->device, launch, {}, options);
}

Bound Device::bound(double bytes, double flops, const std::string& dtype, bool cold) const {
  if (!(bytes >= 0 && flops >= 0)) fail({}, "bytes and FLOPs cannot be negative; give 0 or more");
  const Work work{.bytes = bytes, .flops = flops, .units = units_for_dtype(dtype), .warm = !cold};
  const Roofline found = bound_of(work, ceilings_of(prober_here(state_->device, state_->backend), false));
  return {found.bound, found.roof, found.peak, found.bound_us};
}

}  // namespace api
}  // namespace kgauge
