#include "spec/python.h"

#include <algorithm>

namespace kgauge {
namespace {

bool has_device(const Backend& backend) {
  try {
    return !backend.devices().empty();
  } catch (const Error&) {
    return false;
  }
}

std::vector<const Backend*> backends_for(const KernelSpec& kernel, const Spec& spec,
                                         const std::vector<DeviceName>& named) {
  const Backend* cpu = find_backend("cpu");
  const Backend* cuda = find_backend("cuda");
  const bool launches_triton = std::any_of(kernel.steps.begin(), kernel.steps.end(),
                                           [](const Item& step) { return step.find("grid") != nullptr; });
  if (launches_triton) return {environment("TRITON_INTERPRET") == "1" ? cpu : cuda};
  std::vector<const Backend*> found;
  for (const DeviceName& name : named) {
    if (name.backend->has_python) add_unique(found, name.backend);
  }
  if (!found.empty()) return found;
  // It is there to be set beside the others.
  for (const KernelSpec& other : spec.kernels) {
    if (!other.floats) add_unique(found, other.backend);
  }
  const Item* arrays = kernel.item.find("arrays");
  const bool on_host = found == std::vector{cpu} || (arrays != nullptr && arrays->text() == "numpy");
  return {!on_host && has_device(*cuda) ? cuda : cpu};
}

}  // namespace

bool is_python(const Item& owner) {
  const Item* source = owner.find("source");
  return source != nullptr && lower_case(source->text()).ends_with(".py");
}

void check_python_keys(const Item& owner, const Backend& backend) {
  const Item* arrays = owner.find("arrays");
  if (!is_python(owner)) {
    if (arrays != nullptr) fail(arrays->where, "`arrays` is for a `source` in Python; remove it");
    return;
  }
  const Strings libraries{"torch", "numpy", "cupy", "jax"};
  if (arrays != nullptr && !contains(libraries, arrays->text()))
    fail(arrays->where, "there is no array library '{}'; {}", arrays->text(), suggest(arrays->text(), libraries));
  if (!backend.has_python)
    fail(owner.find("backend")->where, "Python cannot reach the memory of {}; use cpu or cuda", backend.name);
  for (const char* key : {"threads", "block", "shared", "cooperative", "cluster", "dependent"}) {
    if (const Item* item = owner.find(key))
      fail(item->where, "a Triton kernel takes only `grid`, and a param such as num_warps; remove `{}`", key);
  }
  for (const char* key : {"flags", "link", "prelude", "constants"}) {
    if (const Item* item = owner.find(key)) fail(item->where, "Python code has no `{}`; remove it", key);
  }
}

void place_python_kernels(Spec& spec, const std::vector<DeviceName>& named) {
  std::vector<KernelSpec> placed;
  for (const KernelSpec& kernel : spec.kernels) {
    for (const Backend* backend : kernel.floats ? backends_for(kernel, spec, named) : std::vector{kernel.backend})
      placed.emplace_back(kernel).backend = backend;
  }
  spec.kernels = std::move(placed);
}

}  // namespace kgauge
