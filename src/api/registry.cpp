#include "api/registry.h"

namespace kgauge {
namespace {

using Registered = api::Benchmark::State;
constexpr Item::Kind kTable = Item::Kind::Table;

void note_mistake(Registered& state, const Location& where, const std::string& message) {
  if (state.mistake.empty()) state.mistake = where.prefix() + message;
}

Item value_item(const std::string& key, const api::AxisValue& given, const Location& where) {
  return scalar_item(key, std::visit([](const auto& held) { return Value(held); }, given.value), where);
}

// A value for each of the key's names makes a row.
Item list_item(const std::string& key, const api::AxisValues& values, const Location& where) {
  const Item empty{.kind = Item::Kind::List, .key = key, .where = where};
  const size_t width = split(key, ',').size();
  Item list = empty;
  for (size_t i = 0; i < values.size(); ++i) {
    if (width > 1 && i % width == 0) list.items.push_back(empty);
    (width > 1 ? list.items.back() : list).items.push_back(value_item(key, values[i], where));
  }
  return list;
}

Item tensor_item(const std::string& name, const std::string& type, const char* key, const Strings& fills,
                 const Location& where) {
  Item tensor{.key = name, .items = {scalar_item("type", type, where)}, .where = where};
  if (!fills.empty() && !fills[0].empty()) tensor.items.push_back(list_item(key, {fills.begin(), fills.end()}, where));
  return tensor;
}

// Into `owner` itself if `table` is null.
api::Benchmark put(Registered& state, Item& owner, const char* table, Item item) {
  Item& place = table != nullptr ? child_item(owner, table, kTable, item.where) : owner;
  if (place.find(item.key) != nullptr)
    note_mistake(state, item.where, fmt::format("'{}' is set twice; keep one", item.key));
  place.items.push_back(std::move(item));
  return api::Benchmark(state);
}

api::Benchmark put_in_root(Registered& state, const char* table, Item item) {
  return put(state, state.root, table, std::move(item));
}

api::Benchmark put_in_kernel(Registered& state, const char* table, Item item) {
  if (state.kernels.empty()) {
    note_mistake(state, item.where, "this belongs to a kernel; move it after the call of kernel()");
    return api::Benchmark(state);
  }
  return put(state, child_item(state.root, "kernel", Item::Kind::List, {}).items.back(), table, std::move(item));
}

}  // namespace

std::list<Registered>& registered_benchmarks() {
  static std::list<Registered> all;
  return all;
}

namespace api {

Benchmark benchmark(const std::string& name, Where where) {
  Registered& state = registered_benchmarks().emplace_back();
  state.root.where = location_of(where);
  return put_in_root(state, nullptr, scalar_item("name", name, state.root.where));
}

Benchmark Benchmark::op(const std::string& name, Where where) {
  return put_in_root(*state_, nullptr, scalar_item("op", name, location_of(where)));
}

Benchmark Benchmark::axis(const std::string& names, const AxisValues& values, Where where) {
  return put_in_root(*state_, "axes", list_item(names, values, location_of(where)));
}

Benchmark Benchmark::check(const std::string& names, const AxisValues& values, Where where) {
  return put_in_root(*state_, "check", list_item(names, values, location_of(where)));
}

Benchmark Benchmark::let(const std::string& name, const std::string& expression, Where where) {
  return put_in_root(*state_, "let", scalar_item(name, expression, location_of(where)));
}

Benchmark Benchmark::input(const std::string& name, const std::string& type, const Strings& fills, Where where) {
  return put_in_root(*state_, "inputs", tensor_item(name, type, "fill", fills, location_of(where)));
}

Benchmark Benchmark::output(const std::string& name, const std::string& type, const std::string& init, Where where) {
  return put_in_root(*state_, "outputs", tensor_item(name, type, "init", {init}, location_of(where)));
}

Benchmark Benchmark::formula(const std::string& text, Where where) {
  return put_in_root(*state_, "reference", scalar_item("formula", text, location_of(where)));
}

Benchmark Benchmark::reference(Function on_doubles, Where where) {
  if (!on_doubles) note_mistake(*state_, location_of(where), "the reference is empty; pass a lambda");
  state_->reference = std::move(on_doubles);
  return put_in_root(*state_, "reference", scalar_item("entry", std::string("lambda"), location_of(where)));
}

Benchmark Benchmark::flops(const AxisValue& amount, Where where) {
  return put_in_root(*state_, "reference", value_item("flops", amount, location_of(where)));
}

Benchmark Benchmark::bytes(const AxisValue& amount, Where where) {
  return put_in_root(*state_, "reference", value_item("bytes", amount, location_of(where)));
}

Benchmark Benchmark::kernel(const std::string& name, const std::string& backend, Function launch, Where where) {
  const Location at = location_of(where);
  if (!launch) note_mistake(*state_, at, "the kernel is empty; pass a lambda");
  state_->kernels.push_back(std::move(launch));
  child_item(state_->root, "kernel", Item::Kind::List, at)
      .items.push_back({.key = "kernel",
                        .items = {scalar_item("name", name, at), scalar_item("backend", backend, at)},
                        .where = at});
  return *this;
}

Benchmark Benchmark::param(const std::string& names, const AxisValues& values, Where where) {
  return put_in_kernel(*state_, "params", list_item(names, values, location_of(where)));
}

Benchmark Benchmark::only_where(const std::string& condition, Where where) {
  return put_in_kernel(*state_, nullptr, scalar_item("where", condition, location_of(where)));
}

Benchmark Benchmark::scratch(const std::string& name, const std::string& type, const std::string& init, Where where) {
  return put_in_kernel(*state_, "scratch", tensor_item(name, type, "init", {init}, location_of(where)));
}

Benchmark Benchmark::layout(const std::string& tensor, const AxisValues& order, Where where) {
  return put_in_kernel(*state_, "layout", list_item(tensor, order, location_of(where)));
}

Benchmark Benchmark::precision(const std::string& format, Where where) {
  return put_in_kernel(*state_, nullptr, scalar_item("precision", format, location_of(where)));
}

Benchmark Benchmark::rounding(const std::string& way, Where where) {
  return put_in_kernel(*state_, nullptr, scalar_item("rounding", way, location_of(where)));
}

Benchmark Benchmark::early_inputs(const AxisValues& names, Where where) {
  return put_in_kernel(*state_, nullptr, list_item("early_inputs", names, location_of(where)));
}

Benchmark Benchmark::accumulate(const std::string& format, Where where) {
  return put_in_kernel(*state_, nullptr, scalar_item("accumulate", format, location_of(where)));
}

Benchmark Benchmark::tolerance(double rtol, double atol, Where where) {
  put_in_kernel(*state_, "tolerance", scalar_item("rtol", rtol, location_of(where)));
  return put_in_kernel(*state_, "tolerance", scalar_item("atol", atol, location_of(where)));
}

Benchmark Benchmark::no_rotation(Where where) {
  return put_in_kernel(*state_, nullptr, scalar_item("rotate", false, location_of(where)));
}

}  // namespace api
}  // namespace kgauge
