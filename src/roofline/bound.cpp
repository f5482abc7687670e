#include "roofline/bound.h"

#include <algorithm>
#include <map>

namespace kgauge {
namespace {

// A probe is the best that we could write, and not a proof. A processor's ceilings also move with its neighbours' load.
constexpr double kGpuAllowance = 1.05, kProcessorAllowance = 1.25;
// Probes that wait for one another lose far more than their share to another process.
constexpr double kBusyAllowance = 100;

// The formats of matrix units that hold every value of this one.
Strings formats_holding(const std::string& format) {
  const std::optional<DType> type = parse_dtype(format);
  Strings formats;
  // Block formats are small integers under a scale.
  if (type && (kg::is_block(*type) || block_bytes(*type) == 1))
    formats = {kg::is_float(*type) ? "fp8" : "int8", "f16", "bf16", "tf32"};
  if (format == "f16" || format == "bf16") formats = {format, "tf32"};
  if (format == "tf32") formats = {format};
  append(formats, {"f32", "f64"});
  return formats;
}

// Whether a sum multiplies two tensors so that each one's elements are used many times.
bool has_matrix_product(const Formula& formula, const Node& node) {
  if (std::any_of(node.args.begin(), node.args.end(),
                  [&](const Node& arg) { return has_matrix_product(formula, arg); }))
    return true;
  if (node.kind != Node::Kind::Reduce || node.name != "sum") return false;
  const std::vector<const Node*> loads = loads_in(node.args[0]);
  const auto reuses = [&](const Node* reused, const Node* other) {
    std::vector<int> lacked = free_indices(*other);
    const std::vector<int> own = free_indices(*reused);
    std::erase_if(lacked, [&](int index) { return contains(own, index); });
    return approximate_elements(formula.extents(lacked)) > 1;
  };
  return std::any_of(loads.begin(), loads.end(), [&](const Node* a) {
    return std::any_of(loads.begin(), loads.end(), [&](const Node* b) { return reuses(a, b) && reuses(b, a); });
  });
}

// Where the maths is unknown, the higher roof is the safe one.
bool may_use_matrix_units(const Case& c) {
  if (c.problem->reference.kind != Reference::Kind::Formula) return true;
  const Formula formula = formula_of(*c.problem);
  return std::any_of(formula.statements.begin(), formula.statements.end(),
                     [&](const Statement& statement) { return has_matrix_product(formula, statement.value); });
}

// The two largest inputs. The others are biases, scales and indices.
Strings operand_formats(const Case& c) {
  std::vector<Tensor> inputs = c.problem->tensors;
  std::erase_if(inputs, [](const Tensor& tensor) { return !tensor.input; });
  std::stable_sort(inputs.begin(), inputs.end(), [](const Tensor& a, const Tensor& b) {
    return approximate_elements(a.shape) > approximate_elements(b.shape);
  });
  Strings formats;
  for (size_t i = 0; i < std::min<size_t>(inputs.size(), 2); ++i) formats.push_back(dtype_name(inputs[i].dtype));
  return formats;
}

double memory_gbps(const Work& work, const Ceilings& ceilings) {
  const CacheRoof* cache = work.warm ? cache_roof(ceilings, work.bytes) : nullptr;
  if (cache != nullptr) return cache->gbps;
  // Writing alone can be the fastest of all, but any mix of the two is slower than reading alone.
  return std::max(ceilings.dram_gbps, work.mostly_writes ? ceilings.write_gbps : 0);
}

std::string memory_cause(const Result& result) {
  if (result.timing->method == "flush")
    return "the flush leaves some of its data in the cache, or its last writes never leave it";
  return fmt::format(
      "it moves less than the {} that are counted: it skips data that it does not need, or keeps some "
      "between calls. If that is meant, set `bytes` under [reference]",
      human_bytes(result.bytes));
}

std::string compute_cause(const Case& c, const Work& work) {
  if (c.problem->reference.kind == Reference::Kind::None)
    return "nothing checks it, so it may skip work or use a narrower format; give it a reference";
  if (c.implementation.tolerance)
    return "the user-set tolerance lets it use a narrower format; declare that as `precision`";
  return fmt::format(
      "it does fewer than the {:.3g} FLOPs that are counted (then set `flops` under [reference]), or it "
      "uses a matrix unit that has no probe or that builds this precision from a narrower one",
      work.flops);
}

}  // namespace

Strings units_for(const Precision& precision, const Strings& operands) {
  const auto is_narrow = [](const std::string& format) { return !contains(Strings{"f64", "f32", "tf32"}, format); };
  Strings units{"f64"};
  if (precision.arithmetic != "f64") units.emplace_back("f32");
  if (is_narrow(precision.arithmetic) || is_narrow(precision.accumulate)) units.emplace_back("f16");
  if (operands.empty()) return units;
  Strings formats = formats_holding(operands[0]);
  std::erase_if(formats,
                [&](const std::string& format) { return !contains(formats_holding(operands.back()), format); });
  append(formats, formats_holding(precision.arithmetic));
  for (const std::string& format : precision.arithmetic == "f64" ? Strings{"f64"} : formats) {
    // An f32 product could be done on f64 tensor cores, but is held to the unit that everybody uses.
    if (format == "f64" && precision.arithmetic != "f64") continue;
    for (const char* kind : {"tensor_", "dot_"}) add_unique(units, kind + format);
  }
  return units;
}

Strings units_for_dtype(const std::string& dtype) {
  const std::string name = lower_case(dtype) == "fp8" ? "f8e4m3" : dtype;
  if (const std::optional<std::string> format = parse_precision(name)) return units_for({*format, "f32"}, {*format});
  if (const std::optional<DType> type = parse_dtype(name)) return units_for({}, {dtype_name(*type)});
  fail({}, "'{}' is not a dtype; {}", dtype, suggest(dtype, {"f64", "f32", "tf32", "f16", "bf16", "fp8", "int8"}));
}

Work work_of(const Case& c, const Result& result, bool warm) {
  double written_bytes = 0;
  for (const Tensor& tensor : c.problem->tensors)
    written_bytes += tensor.output ? static_cast<double>(tensor.bytes()) : 0;
  return {.bytes = result.bytes,
          .flops = result.flops.value_or(0),
          .units = units_for(c.implementation.precision, may_use_matrix_units(c) ? operand_formats(c) : Strings{}),
          .warm = warm,
          .mostly_writes = written_bytes > 2 * (result.bytes - written_bytes)};
}

const UnitRoof* fastest_unit(const Ceilings& ceilings, const Strings& units) {
  const UnitRoof* fastest = nullptr;
  for (const UnitRoof& roof : ceilings.units) {
    if (contains(units, roof.unit) && (fastest == nullptr || roof.gflops > fastest->gflops)) fastest = &roof;
  }
  return fastest;
}

const CacheRoof* cache_roof(const Ceilings& ceilings, double bytes) {
  if (bytes > ceilings.cache_bytes || ceilings.caches.empty()) return nullptr;
  // Between two sizes that were measured, the smaller is the faster, and so the safe one.
  const auto fitting = std::find_if(ceilings.caches.begin(), ceilings.caches.end(),
                                    [&](const CacheRoof& roof) { return roof.size_bytes <= bytes; });
  return fitting != ceilings.caches.end() ? &*fitting : &ceilings.caches.back();
}

Roofline bound_of(const Work& work, const Ceilings& ceilings) {
  const double gbps = memory_gbps(work, ceilings);
  const bool cached = work.warm && cache_roof(ceilings, work.bytes) != nullptr;
  std::vector<Roofline> limits{{"memory", cached ? "cache" : "dram", gbps, work.bytes / gbps / 1000},
                               {"launch", "launch", ceilings.launch_us, ceilings.launch_us}};
  if (const UnitRoof* unit = fastest_unit(ceilings, work.units))
    limits.push_back({"compute", unit->unit, unit->gflops, work.flops / unit->gflops / 1000});
  return *std::max_element(limits.begin(), limits.end(),
                           [](const Roofline& a, const Roofline& b) { return a.bound_us < b.bound_us; });
}

Roofline roofline_of(const Case& c, const Result& result, const Ceilings& ceilings, bool on_gpu) {
  const Timing& timing = *result.timing;
  const Work work = work_of(c, result, timing.cache == "warm");
  Roofline roofline = bound_of(work, ceilings);
  roofline.at_most = ceilings.busy || (roofline.bound == "memory" && result.at_most.bytes) ||
                     (roofline.bound == "compute" && result.at_most.flops);
  if (timing.median_us <= 0) return roofline;
  roofline.fraction = roofline.bound_us / timing.median_us;
  // Of warm data that is larger than the cache, a cache's worth may still stay there.
  const bool spills = work.warm && cache_roof(ceilings, work.bytes) == nullptr;
  const double bytes = spills ? work.bytes - ceilings.cache_bytes : work.bytes;
  const double longest_us = std::max(timing.median_us, timing.ci_us[1]) * (ceilings.busy ? kBusyAllowance
                                                                           : on_gpu      ? kGpuAllowance
                                                                                         : kProcessorAllowance);
  const UnitRoof* unit = fastest_unit(ceilings, work.units);
  if (unit != nullptr && !result.at_most.flops && work.flops / unit->gflops / 1000 > longest_us) {
    roofline.impossible = compute_cause(c, work);
  } else if (!result.at_most.bytes && bytes / memory_gbps(work, ceilings) / 1000 > longest_us) {
    roofline.impossible = memory_cause(result);
  }
  return roofline;
}

}  // namespace kgauge
