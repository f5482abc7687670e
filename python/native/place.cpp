#include "native/place.h"

#include <algorithm>

#include "device/bridged.h"
#include "model/result.h"
#include "run/interrupt.h"

namespace kgauge {
namespace {

using namespace nb::literals;

// Bytes in a tensor of the framework's.
class FrameworkBuffer : public Buffer {
 public:
  explicit FrameworkBuffer(nb::object bytes) : bytes_(std::move(bytes)) {}
  [[nodiscard]] uintptr_t address() const override { return 0; }
  [[nodiscard]] const nb::object& bytes() const { return bytes_; }

 private:
  nb::object bytes_;
};

// A bridge whose memory only the framework can reach. `memory` is a kgauge._arrays.TorchMemory.
class FrameworkDevice : public BridgedDevice {
 public:
  FrameworkDevice(const std::string& id, const std::string& name, Bridge bridge, nb::object memory)
      : BridgedDevice(id, name, std::move(bridge)), memory_(std::move(memory)) {}

  std::unique_ptr<Buffer> allocate(int64_t size_bytes) override {
    return std::make_unique<FrameworkBuffer>(ask("allocate", size_bytes));
  }
  void write(const Span& to, const void* from) override {
    ask("write", bytes_of(to), reinterpret_cast<uintptr_t>(from));
  }
  void read(const Span& from, void* to) override { ask("read", bytes_of(from), reinterpret_cast<uintptr_t>(to)); }
  void copy(const Span& from, const Span& to) override { ask("copy", bytes_of(from), bytes_of(to)); }
  void set(const Span& to, uint8_t byte) override { ask("set", bytes_of(to), byte); }
  void evict_cache() override {
    const int64_t half = info().cache_bytes;
    if (eviction_.buffer == nullptr) set(eviction_ = Block(*this, 2 * half), 1);
    copy(eviction_.part(0, half), eviction_.part(half, half));
  }

  static nb::object bytes_of(const Span& span) {
    const auto* buffer = dynamic_cast<const FrameworkBuffer*>(span.buffer);
    if (buffer == nullptr) return nb::none();
    return buffer->bytes()[nb::slice(span.offset_bytes, span.offset_bytes + span.size_bytes)];
  }

 private:
  template <typename... Args>
  nb::object ask(const char* method, const Args&... args) {
    return call_guarded([&] { return memory_.attr(method)(args...); });
  }

  nb::object memory_;
  Block eviction_;
};

Place open_place(const std::string& name) {
  const DeviceName parsed = parse_device_name(name);
  // It is never closed, so nobody owns it.
  return {{std::shared_ptr<Device>(), &shared_device(parsed)}, parsed.backend, parsed.id()};
}

Place open_bridge(const std::string& id, const std::string& name, const std::string& why, const nb::object& synchronize,
                  const nb::object& dispatches, const Place* tracer, const nb::object& memory) {
  Bridge bridge{.tracer = tracer != nullptr ? tracer->device.get() : nullptr, .why = why};
  if (!synchronize.is_none()) bridge.synchronize = [=] { call_guarded([&] { return synchronize(); }); };
  if (!dispatches.is_none())
    bridge.dispatches = [=] { return nb::cast<int64_t>(call_guarded([&] { return nb::int_(dispatches()); })); };
  if (memory.is_none()) return {std::make_shared<BridgedDevice>(id, name, bridge), nullptr, "cpu"};
  return {std::make_shared<FrameworkDevice>(id, name, bridge, memory), nullptr,
          nb::cast<std::string>(memory.attr("device"))};
}

std::optional<std::string> current_device() {
  for (const Backend& backend : backends()) {
    if (const std::optional<int> index = backend.current != nullptr ? backend.current() : std::nullopt)
      return DeviceName{&backend, *index}.id();
  }
  return std::nullopt;
}

// Nothing if the timer cannot tell.
std::optional<bool> shows_activity(const Place& place, const nb::callable& call) {
  const std::shared_ptr<void> use = place.device->borrow();
  const std::unique_ptr<Timer> timer = place.device->timer();
  if (!timer->info().counts_launches) return std::nullopt;
  timer->sample([&] { call(); });
  const Sample sample = timer->collect().at(0);
  return sample.kernels + sample.device_copies + sample.host_copies > 0;
}

struct Loan {
  std::shared_ptr<void> use;
};

}  // namespace

nb::object region_of(const Span& span, const std::string& memory) {
  return span.buffer != nullptr ? nb::cast(Region{span.buffer->shared_from_this(), span, memory}) : nb::none();
}

nb::object call_guarded(const std::function<nb::object()>& call) {
  try {
    return call();
  } catch (nb::python_error& error) {
    if (error.matches(PyExc_KeyboardInterrupt)) throw Interrupted{};
    const auto [name, reason] = nb::cast<std::pair<std::string, std::string>>(
        nb::module_::import_("kgauge._errors").attr("failure_of")(error.value()));
    const auto names = names_of(Cause{});
    const auto cause = static_cast<Cause>(std::find(names.begin(), names.end(), name) - names.begin());
    if (status_of(cause) == Status::Wrong) throw WrongAnswer(cause, reason);
    if (status_of(cause) == Status::Error) throw Error({}, reason, cause);
    throw KernelFault(reason, cause);
  }
}

void passing_interrupts(const std::function<void()>& work) {
  try {
    work();
  } catch (const Interrupted&) {
    PyErr_SetNone(PyExc_KeyboardInterrupt);
    throw nb::python_error();
  }
}

void bind_places(nb::module_& module) {
  nb::class_<Loan>(module, "Loan").def("end", [](Loan& loan) { loan.use.reset(); });
  nb::class_<Place>(module, "Place")
      .def_prop_ro("id", [](const Place& place) { return place.device->info().id; })
      .def_prop_ro("name", [](const Place& place) { return place.device->info().name; })
      .def_ro("memory", &Place::memory)
      .def("borrow", [](const Place& place) { return Loan{place.device->borrow()}; })
      .def("shows_activity", shows_activity);
  nb::class_<Region>(module, "Region")
      .def_prop_ro("address", [](const Region& region) { return region.span.address(); })
      .def_prop_ro("size_bytes", [](const Region& region) { return region.span.size_bytes; })
      .def_prop_ro("tensor", [](const Region& region) { return FrameworkDevice::bytes_of(region.span); })
      .def_ro("memory", &Region::memory);
  module.def("open_place", open_place);
  module.def("open_bridge", open_bridge, "id"_a, "name"_a, "why"_a, "synchronize"_a.none(), "dispatches"_a.none(),
             "tracer"_a.none(), "memory"_a.none());
  module.def("current_device", current_device);
}

}  // namespace kgauge
