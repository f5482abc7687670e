// The module kgauge._core, and in it the lower layer. kgauge/_core.pyi has its types.
#include "api/lower_layer.h"
#include "base/cache.h"
#include "base/python_packages.h"
#include "native/place.h"

namespace kgauge {
namespace {

using namespace nb::literals;

struct BoundCall {
  api::Launch launch;
};

api::Timing time_python(const Place& place, const nb::object& call, const nb::object& before_sample, bool cold,
                        const TimeValues& values) {
  const Call launch = nb::isinstance<BoundCall>(call) ? nb::cast<BoundCall&>(call).launch : Call([&] { call(); });
  const Call before = before_sample.is_none() ? Call() : Call([&] { before_sample(); });
  api::Timing timing;
  passing_interrupts([&] { timing = time_launch(*place.device, launch, before, time_options_of(cold, values)); });
  return timing;
}

void bind_results(nb::module_& module) {
  nb::class_<api::Timing>(module, "Timing")
      .def_ro("median_us", &api::Timing::median_us)
      .def_ro("mean_us", &api::Timing::mean_us)
      .def_ro("min_us", &api::Timing::min_us)
      .def_ro("p10_us", &api::Timing::p10_us)
      .def_ro("ci_us", &api::Timing::ci_us)
      .def_ro("samples_us", &api::Timing::samples_us)
      .def_ro("stable", &api::Timing::stable)
      .def_ro("timer", &api::Timing::timer)
      .def_ro("cold_by", &api::Timing::cold_by)
      .def_ro("notes", &api::Timing::notes)
      .def("__repr__", [](const api::Timing& t) {
        return fmt::format("{:.4g} µs (95%: {:.4g} to {:.4g}{}), by {}, not verified", t.median_us, t.ci_us[0],
                           t.ci_us[1], t.stable ? "" : ", unstable", t.timer);
      });
  nb::class_<api::Bound>(module, "Bound")
      .def_ro("bound", &api::Bound::bound)
      .def_ro("roof", &api::Bound::roof)
      .def_ro("peak", &api::Bound::peak)
      .def_ro("bound_us", &api::Bound::bound_us)
      .def("__repr__", [](const api::Bound& b) {
        return fmt::format("at least {:.4g} µs, {} bound ({})", b.bound_us, b.bound, b.roof);
      });
}

}  // namespace

MeasureOptions time_options_of(bool cold, const TimeValues& values) {
  MeasureOptions options{.cold = cold};
  for (const api::TimeOption& option : api::kTimeOptions) {
    if (values.contains(option.name)) set_option(options, option, values.at(option.name));
  }
  return options;
}

void bind_lower_layer(nb::module_& module) {
  using Line = std::pair<std::string, int>;  // in the caller's source
  bind_results(module);
  nb::class_<api::Buffer>(module, "Buffer")
      .def_prop_ro("dtype", &api::Buffer::dtype)
      .def_prop_ro("size_bytes", &api::Buffer::size_bytes)
      .def_prop_ro("address", [](const api::Buffer& buffer) { return reinterpret_cast<uintptr_t>(buffer.data()); })
      .def("write", [](const api::Buffer& buffer, const nb::bytes& from) { buffer.write(from.data(), from.size()); })
      .def("read", [](const api::Buffer& buffer) {
        const std::vector<char> bytes = buffer.read<char>();
        return nb::bytes(bytes.data(), bytes.size());
      });
  nb::class_<api::Arg>(module, "Arg")
      .def(nb::init<const api::Buffer&>())
      .def(nb::init<std::string, int64_t>())
      .def(nb::init<std::string, double>())
      .def_static("stream", [] { return api::Arg(api::Stream{}); })
      .def_static("null", [] { return api::Arg(nullptr); })
      .def_static("local", &api::Arg::local);
  nb::class_<BoundCall>(module, "Launch").def("__call__", [](const BoundCall& bound) { bound.launch(); });
  nb::class_<api::Kernel>(module, "Kernel")
      .def("same_as", &api::Kernel::operator==)
      .def("bind", [](const api::Kernel& kernel, const Shape& grid, const Shape& block,
                      const std::vector<api::Arg>& args, int64_t shared_bytes, const Line& at) {
        const api::Where where{at.first.c_str(), at.second};
        return BoundCall{grid.empty() && block.empty() ? kernel.bind(args, where)
                                                       : kernel.bind(grid, block, args, shared_bytes, where)};
      });
  nb::class_<api::Library>(module, "Library")
      .def("kernel", [](const api::Library& library, const std::string& entry,
                        const std::map<std::string, api::Arg>& constants, const Line& at) {
        return library.kernel(entry, constants, {at.first.c_str(), at.second});
      });
  nb::class_<api::Device>(module, "Device")
      .def(nb::init<std::string>())
      .def("load",
           [](const api::Device& device, const std::string& path, const std::map<std::string, std::string>& defines,
              const Strings& flags, const Strings& include, const Strings& link, const Line& at) {
             return device.load(path, {defines, flags, include, link}, {at.first.c_str(), at.second});
           })
      .def("buffer",
           [](const api::Device& device, const std::string& dtype, int64_t n) { return device.buffer(dtype, n); })
      .def("finish", &api::Device::finish)
      .def("bound", &api::Device::bound);
  module.def("time", time_python, "place"_a, "call"_a, "before_sample"_a.none(), "cold"_a, "values"_a);
  // Each one's least and greatest value, and whether it must be whole.
  nb::dict limits;
  for (const api::TimeOption& option : api::kTimeOptions)
    limits[option.name] = nb::make_tuple(option.least, option.most, option.count != nullptr);
  module.attr("time_options") = limits;
}

}  // namespace kgauge

NB_MODULE(_core, module) {
  // Devices are never closed, and a script's arrays may outlive the interpreter's last collection.
  nanobind::set_leak_warnings(false);
  module.attr("version") = KGAUGE_VERSION;
  module.def("read_cached", [](const std::string& key) { return kgauge::read_cached(kgauge::digest({key})); });
  module.def("write_cached", [](const std::string& key, const std::string& text) {
    kgauge::write_cached(kgauge::digest({key}), text);
  });
  module.def("die_with_peer", kgauge::die_with_peer);
  module.def("cache_folder", [] { return kgauge::cache_folder().string(); });
  const nanobind::exception<kgauge::Error> error(module, "Error", PyExc_RuntimeError);
  const auto headers = nanobind::module_::import_("sysconfig").attr("get_path")("include");
  kgauge::Strings packages;
  for (const nanobind::handle folder : nanobind::module_::import_("sys").attr("path"))
    packages.emplace_back(nanobind::bytes(nanobind::module_::import_("os").attr("fsencode")(folder)).c_str());
  kgauge::use_python_folders({packages, nanobind::cast<std::string>(headers)});
  kgauge::bind_places(module);
  kgauge::bind_subjects(module);
  kgauge::bind_lower_layer(module);
}
