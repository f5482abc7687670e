#include "gate/resource_changes.h"

#include <algorithm>

namespace kgauge {
namespace {

Strings changes_of_kernel(const Resources& base, const Resources& head) {
  Strings parts;
  const auto compare = [&](const char* what, auto member, const auto& shown) {
    if (base.*member && head.*member && shown(*(base.*member)) != shown(*(head.*member)))
      parts.push_back(fmt::format("{} {} to {}", what, shown(*(base.*member)), shown(*(head.*member))));
  };
  const auto count = [](int64_t number) { return std::to_string(number); };
  const auto bytes = [](int64_t number) { return human_bytes(static_cast<double>(number)); };
  compare("registers", &Resources::registers, count);
  compare("shared memory", &Resources::shared_bytes, bytes);
  compare("blocks", &Resources::blocks, count);
  compare("threads in a block", &Resources::block_threads, count);
  compare("occupancy", &Resources::occupancy, [](double share) { return fmt::format("{:.0f}%", 100 * share); });
  if (base.spill_bytes == head.spill_bytes) compare("local memory", &Resources::local_bytes, bytes);
  if (base.spill_bytes == 0 && head.spill_bytes > 0) {
    parts.push_back(
        fmt::format("{}it now spills {}", parts.empty() ? "" : "and ", count_of(*head.spill_bytes, "byte")));
  } else {
    compare("spills", &Resources::spill_bytes, bytes);
  }
  return parts;
}

int launches_of(const std::vector<Resources>& kernels) {
  int launches = 0;
  for (const Resources& kernel : kernels) launches += kernel.count;
  return launches;
}

std::vector<Resources> resources_of_best(const Side& side) {
  for (const Variant& variant : side.variants) {
    if (side.variants.size() == 1 || format_scope(variant.result.variant) == side.variant)
      return variant.result.resources;
  }
  return {};
}

}  // namespace

std::string resource_changes(const std::vector<Resources>& base, const std::vector<Resources>& head) {
  constexpr size_t kMostKernels = 3;
  if (base.empty() || head.empty()) return "";
  Strings all;
  if (launches_of(base) != launches_of(head))
    all.push_back(fmt::format("launches {} to {}", launches_of(base), launches_of(head)));
  // A kernel's name holds its template's arguments, so lists of one length go by their order.
  for (size_t i = 0; i < head.size() && all.size() < kMostKernels; ++i) {
    const auto before =
        base.size() == head.size()
            ? base.begin() + static_cast<ptrdiff_t>(i)
            : std::find_if(base.begin(), base.end(), [&](const Resources& each) { return each.name == head[i].name; });
    const Strings parts = before != base.end() ? changes_of_kernel(*before, head[i]) : Strings{};
    if (!parts.empty())
      all.push_back((head.size() > 1 ? "in " + split(head[i].name, '<')[0] + ", " : "") + join(parts, ", "));
  }
  return join(all, "; ");
}

std::string resource_changes(const Pair& pair) {
  return resource_changes(resources_of_best(pair.base), resources_of_best(pair.head));
}

}  // namespace kgauge
