#include "spec/spec.h"

#include <algorithm>

#include "spec/python.h"
#include "spec/suites.h"

namespace kgauge {
namespace {

const Strings kSpecKeys{"name",    "op",        "axes",  "no_gpu",  "let",   "inputs",
                        "outputs", "reference", "check", "offload", "kernel"};
const Strings kReferenceKeys{"formula", "source", "entry", "args",  "flags",     "include", "link",
                             "prelude", "files",  "flops", "bytes", "tolerance", "arrays"};
const Strings kStepKeys{"source",    "entry", "grid",  "threads", "block", "shared",  "cooperative", "cluster",
                        "dependent", "args",  "flags", "include", "link",  "prelude", "arrays"};
const Strings kKernelOnlyKeys{"name",     "backend",   "params",  "defines", "let",          "where",
                              "why",      "constants", "layout",  "rotate",  "precision",    "accumulate",
                              "rounding", "tolerance", "scratch", "step",    "early_inputs", "math"};

// A key of `over` replaces the same key of `base`, in its place.
Item merged(Item base, const Item& over) {
  for (const Item& item : over.entries()) {
    const auto same =
        std::find_if(base.items.begin(), base.items.end(), [&](const Item& other) { return other.key == item.key; });
    *(same != base.items.end() ? same : base.items.emplace(same)) = item;
  }
  base.where = over.where;
  return base;
}

// Errors in an op's keys are reported at the line that asked for the op: there the user can do something.
void relocate(Item& item, const Location& where) {
  item.where = where;
  item.text_line = where.line;
  if (item.is_text()) item.relined = on_one_line(item.text());
  for (Item& child : item.items) relocate(child, where);
}

void set_axes(Spec& spec, const Item& root) {
  for (const Item& axis : entries_of(root, "axes")) {
    for (Sweep* sweep : {&spec.axes, &spec.axes_without_gpu}) sweep->set(axis, Sweep::Holds::Axes);
  }
  for (const Item& axis : entries_of(root, "no_gpu")) spec.axes_without_gpu.set(axis, Sweep::Holds::Axes);
}

// `root` with the keys of its op, if it names one. The op's axes go into `spec`.
Item with_op(const Item& root, Spec& spec) {
  const Item* named = root.find("op");
  if (named == nullptr) return root;
  const EmbeddedFile* file = find_op(lower_case(named->text()));
  if (file == nullptr)
    fail(named->where, "there is no built-in op '{}'; {}", named->text(), suggest(named->text(), op_names()));
  Item op = with_op(parse_toml(file->content, std::string(file->path)), spec);
  relocate(op, named->where);
  set_axes(spec, op);
  Item inherited;
  for (const char* key : {"let", "inputs", "outputs", "reference"}) {
    const Item* theirs = op.find(key);
    const Item* ours = root.find(key);
    if (theirs == nullptr) continue;
    const bool other_kind =
        ours != nullptr && theirs->key == "reference" &&
        (ours->find("source") != nullptr || ours->find("entry") != nullptr || ours->find("files") != nullptr);
    if (!other_kind) inherited.items.push_back(ours != nullptr ? merged(*theirs, *ours) : *theirs);
  }
  inherited.where = root.where;
  return merged(root, inherited);
}

void declare(Strings& declared, const Item& item) {
  for (const std::string& name : swept_names(item)) {
    if (contains(declared, name))
      fail(item.where, "'{}' is already an axis, a [let] value, a param or a define; give this one another name", name);
    declared.push_back(name);
  }
  check_name_count(declared, item.where);
}

std::string read_name(const Item& owner, const std::string& fallback) {
  const Item* name = owner.find("name");
  if (name != nullptr && trim(name->text()).empty()) fail(name->where, "`name` is empty; give one, or remove the key");
  return name != nullptr ? name->text() : fallback;
}

void declare_derived(Strings& declared, const Item& owner) {
  for (const Item& value : entries_of(owner, "let")) {
    if (!is_identifier(value.key))
      fail(value.where, "'{}' cannot name a [let] value; give each a key of its own, of letters, digits and _",
           value.key);
    declare(declared, value);
  }
}

Strings usual_endings() {
  Strings endings;
  for (const Backend& backend : backends()) endings.push_back(backend.extensions.at(0));
  return endings;
}

const Backend* backend_of(const Item& step) {
  if (const Item* named = step.find("backend")) {
    const Backend* backend = find_backend(named->text());
    if (backend == nullptr)
      fail(named->where, "unknown backend '{}'; {}", named->text(), suggest(named->text(), backend_names()));
    return backend;
  }
  const Item& source = step.require("source", "source = \"kernel.cu\"");
  const Backend* backend = is_python(step) ? find_backend("cpu") : backend_for_source(source.text());
  if (backend == nullptr)
    fail(source.where, "the name '{}' does not tell the backend; end it in {} or .py, or add backend = \"cuda\"",
         source.text(), join(usual_endings(), ", "));
  return backend;
}

void check_step(const Item& step, const Backend& backend) {
  (void)step.require("source", "source = \"kernel.cu\"").text();
  if (backend.default_entry.empty() || step.find("entry") != nullptr)
    (void)step.require("entry", "entry = \"my_kernel\"").text();
  check_python_keys(step, backend);
  if (is_python(step)) return;
  const Strings cuda_keys{"cooperative", "cluster", "dependent"};
  Strings launch_keys{"grid", "threads", "block", "shared"};
  append(launch_keys, cuda_keys);
  bool wants_grid = !backend.has_host_functions;
  for (const std::string& key : launch_keys) {
    const Item* item = step.find(key);
    if (item == nullptr) continue;
    if (!backend.has_kernels) fail(item->where, "a {} kernel is a plain function; remove `{}`", backend.name, key);
    if (contains(cuda_keys, key) && !backend.has_cuda_launches)
      fail(item->where, "only CUDA has such a launch; remove `{}`", key);
    wants_grid = true;
  }
  const Item* threads = step.find("threads");
  if (threads != nullptr && step.find("grid") != nullptr)
    fail(threads->where, "`threads` counts threads, and `grid` counts blocks; keep one");
  if (wants_grid && threads == nullptr) (void)step.require("grid", "grid = [\"cdiv(n, 256)\"]");
  if (wants_grid && !backend.declares_block) (void)step.require("block", "block = [256]");

  if (const Item* constants = step.find("constants"); constants != nullptr && !backend.has_constants) {
    fail(constants->where, "{} kernels have no `constants`; pass the value in `args` or `defines`", backend.name);
  }
}

KernelSpec kernel_from_source(const Item& item) {
  KernelSpec kernel{item};
  if (const Item* steps = item.find("step")) {
    Item inherited = item;
    std::erase_if(inherited.items, [](const Item& entry) { return entry.key == "step"; });
    for (const Item* step : steps->elements()) {
      step->allow(kStepKeys, "[[kernel.step]]");
      Item own = inherited;
      if (step->find("grid") != nullptr || step->find("threads") != nullptr)
        std::erase_if(own.items, [](const Item& entry) { return entry.key == "grid" || entry.key == "threads"; });
      kernel.steps.push_back(merged(own, *step));
    }
  }
  if (kernel.steps.empty()) kernel.steps.push_back(item);
  kernel.backend = backend_of(kernel.steps[0]);
  kernel.floats = is_python(kernel.steps[0]) && item.find("backend") == nullptr;
  for (const Item& step : kernel.steps) {
    if (is_python(step) != is_python(kernel.steps[0]))
      fail(step.where, "one step is Python and another is not; make each a [[kernel]] of its own");
    if (backend_of(step) != kernel.backend)
      fail(step.where, "this step is not for {}, as the first is; make it a [[kernel]] of its own",
           kernel.backend->name);
    check_step(step, *kernel.backend);
  }
  const Item* entry = kernel.steps[0].find("entry");
  kernel.name = read_name(item, entry != nullptr ? std::string(trim(split(entry->text(), '<')[0]))
                                                 : Path(kernel.steps[0].find("source")->text()).stem().string());
  return kernel;
}

KernelSpec kernel_in_host(const Item& item) {
  const Backend* backend = backend_of(item);
  if (!backend->has_lambdas)
    fail(item.where, "a lambda cannot launch on {}; use cpu, cuda or metal, or write a spec for this kernel",
         backend->name);
  return {item, read_name(item, ""), backend};
}

KernelSpec read_kernel(const Item& item, Strings declared, bool hosted) {
  Strings keys = kStepKeys;
  append(keys, kKernelOnlyKeys);
  // In TOML a key belongs to the last heading above it, however it is indented.
  if (const Item* op = item.find("op"))
    fail(op->where, "here `op` belongs to the [[kernel]] above it; move it to the top of the spec");
  item.allow(keys, "[[kernel]]");
  KernelSpec kernel = hosted ? kernel_in_host(item) : kernel_from_source(item);
  for (const char* table : {"params", "defines"}) {
    for (const Item& entry : entries_of(item, table)) {
      declare(declared, entry);
      kernel.variants.set(entry, Sweep::Holds::Text);
      if (table == std::string_view("defines")) append(kernel.defines, swept_names(entry));
    }
  }
  declare_derived(declared, item);
  if (const Item* why = item.find("why"); why != nullptr && item.find("where") == nullptr)
    fail(why->where, "`why` explains a `where`, and this kernel has none; add one, or remove `why`");
  return kernel;
}

void check_replaced_axes(const Spec& spec, const char* table) {
  Strings replaced;
  for (const Item& axis : entries_of(spec.root, table)) {
    for (const std::string& name : swept_names(axis)) {
      if (!contains(spec.axes.names(), name))
        fail(axis.where, "[{}] names '{}', which is not an axis; {}", table, name, suggest(name, spec.axes.names()));
      if (contains(replaced, name)) fail(axis.where, "[{}] names '{}' twice; keep one", table, name);
      replaced.push_back(name);
    }
  }
}

void check_tensor_keys(const Item& owner, const char* table, const Strings& keys) {
  for (const Item& tensor : entries_of(owner, table)) {
    if (tensor.is_list() && contains(kStepKeys, tensor.key))
      fail(tensor.where, "here `{}` would be a tensor in `{}`; move it directly under its [[kernel]] line", tensor.key,
           table);
    if (tensor.is_table()) tensor.allow(keys, fmt::format("the tensor '{}'", tensor.key));
  }
}

// `spec` comes with its name, folder, target and root.
Spec read_spec(Spec spec) {
  spec.root.allow(kSpecKeys, "the spec");
  spec.name = read_name(spec.root, spec.name);
  spec.root = with_op(spec.root, spec);
  Strings declared;
  for (const Item& axis : entries_of(spec.root, "axes")) declare(declared, axis);
  set_axes(spec, spec.root);
  declared = spec.axes.names();
  declare_derived(declared, spec.root);
  for (const char* table : {"check", "no_gpu"}) check_replaced_axes(spec, table);
  if (const Item* offload = spec.root.find("offload")) spec.offload = offload->flag();
  check_tensor_keys(spec.root, "inputs", {"type", "fill"});
  check_tensor_keys(spec.root, "outputs", {"type", "init"});
  if (const Item* reference = spec.root.find("reference")) reference->allow(kReferenceKeys, "[reference]");
  const Item& kernels = spec.root.require("kernel", "a [[kernel]] line, with `source` and `entry` under it");
  if (kernels.elements().empty()) fail(kernels.where, "`kernel` is an empty list; add a [[kernel]] in its place");
  for (const Item* item : kernels.elements()) {
    KernelSpec kernel = read_kernel(*item, declared, spec.hosted);
    check_tensor_keys(*item, "scratch", {"type", "init"});
    for (const KernelSpec& other : spec.kernels) {
      if (other.name == kernel.name && (other.backend == kernel.backend || other.floats || kernel.floats))
        fail(item->where, "two {} kernels are named '{}'; give each a `name` of its own",
             (kernel.floats ? other : kernel).backend->name, kernel.name);
    }
    spec.kernels.push_back(std::move(kernel));
  }
  return spec;
}

}  // namespace

Spec parse_spec(std::string_view text, const Path& path) {
  return read_spec({.name = path.stem(),
                    .folder = std::filesystem::absolute(path).parent_path(),
                    .target = display_path(path),
                    .root = parse_toml(text, display_path(path))});
}

Spec hosted_spec(Item root, const std::string& target) {
  return read_spec(
      {.folder = std::filesystem::current_path(), .target = target, .root = std::move(root), .hosted = true});
}

bool override_axis(Spec& spec, const Item& option) {
  const Strings names = swept_names(option);
  const auto apply = [&](Sweep& sweep, Sweep::Holds holds) {
    const bool fits =
        std::all_of(names.begin(), names.end(), [&](const std::string& name) { return contains(sweep.names(), name); });
    if (fits) sweep.set(option, holds);
    return fits;
  };
  bool applied = apply(spec.axes, Sweep::Holds::Axes);
  apply(spec.axes_without_gpu, Sweep::Holds::Axes);
  for (KernelSpec& kernel : spec.kernels) applied |= apply(kernel.variants, Sweep::Holds::Text);
  return applied;
}

bool override_derived(Spec& spec, const Item& option) {
  const Strings names = swept_names(option);
  const auto is_named = [&](const Item& value) { return contains(names, value.key); };
  bool applied = false;
  for (KernelSpec& kernel : spec.kernels) {
    for (Item& table : kernel.item.items) {
      if (table.key != "let" || std::count_if(table.items.begin(), table.items.end(), is_named) < std::ssize(names))
        continue;
      std::erase_if(table.items, is_named);
      kernel.variants.set(option, Sweep::Holds::Text);
      applied = true;
    }
  }
  return applied;
}

}  // namespace kgauge
