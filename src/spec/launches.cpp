#include "spec/launches.h"

#include <algorithm>

#include "spec/arguments.h"
#include "spec/python.h"

namespace kgauge {
namespace {

Shape read_extents(const Point& point, const Item& list) {
  constexpr int64_t kLargest = (int64_t{1} << 31) - 1;
  Shape extents;
  for (const Item* item : list.elements()) {
    extents.push_back(item->integer(point.scope));
    if (extents.back() < 1 || extents.back() > kLargest) {
      fail(item->where, "`{}` comes to {} here; keep it between 1 and {}, and round up with cdiv(a, b)", list.key,
           extents.back(), kLargest);
    }
  }
  if (extents.empty() || extents.size() > 3)
    fail(list.where, "`{}` has {} dimensions; give it 1, 2 or 3", list.key, extents.size());
  if (approximate_elements(extents) > 0x1p62)
    fail(list.where, "`{}` comes to {}, which no device can launch; make it smaller", list.key, format_shape(extents));
  return extents;
}

// A key that is true, false, or an expression of the params.
bool read_switch(const Point& point, const Item& step, const char* key) {
  const Item* item = step.find(key);
  return item != nullptr && item->number(point.scope) != 0;
}

void read_geometry(const Point& point, const Item& step, Launch& launch) {
  const Item* threads = step.find("threads");
  const Item* extents = threads != nullptr ? threads : step.find("grid");
  if (extents == nullptr) return;
  launch.grid = read_extents(point, *extents);
  if (const Item* block = step.find("block")) launch.block = read_extents(point, *block);
  launch.grid_where = extents->where;
  if (threads != nullptr) {
    launch.grid.resize(std::max(launch.grid.size(), launch.block.size()), 1);
    launch.threads = launch.grid;
    for (size_t d = 0; d < launch.block.size(); ++d) launch.grid[d] = ceil_div(launch.threads[d], launch.block[d]);
  }
  launch.cooperative = read_switch(point, step, "cooperative");
  launch.dependent = read_switch(point, step, "dependent");
  const Item* cluster = step.find("cluster");
  if (cluster == nullptr) return;
  launch.cluster = read_extents(point, *cluster);
  for (size_t d = 0; d < launch.cluster.size(); ++d) {
    if ((d < launch.grid.size() ? launch.grid[d] : 1) % launch.cluster[d] != 0)
      fail(cluster->where, "the grid {} is not made of whole clusters of {}; round it up to a multiple",
           format_shape(launch.grid), format_shape(launch.cluster));
  }
}

Launch read_launch(const Point& point, const Item& step, const std::vector<Tensor>& tensors) {
  const bool is_implied = step.find("entry") == nullptr && !point.backend.default_entry.empty();
  const Item entry = is_implied ? scalar_item("entry", point.backend.default_entry, step.find("source")->where)
                                : step.require("entry", "entry = \"my_function\"");
  Launch launch{.entry = std::string(trim(point.text(entry))),
                .entry_where = entry.where,
                .arguments_where = entry.where,
                .grid_where = entry.where};
  if (launch.entry.empty() || has_text(launch.entry, "\n"))
    fail(entry.where, "`entry` must be one function's name; write entry = \"my_kernel\"");
  if (const Item* arguments = step.find("args")) {
    launch.arguments = (is_python(step) ? read_python_arguments : read_arguments)(point, *arguments, tensors);
    launch.arguments_where = arguments->where;
  }
  read_geometry(point, step, launch);
  for (const Argument& argument : launch.arguments) {
    if (argument.kind == Argument::Kind::TensorMap && launch.grid.empty())
      fail(launch.arguments_where, "a launcher makes its own tensor maps; pass it the tensor");
  }
  if (const Item* shared = step.find("shared")) {
    launch.shared_bytes = shared->integer(point.scope);
    if (launch.shared_bytes < 0)
      fail(shared->where, "`shared` comes to {} bytes; make it 0 or more", launch.shared_bytes);
  }
  return launch;
}

Strings read_strings(const Point& point, const Item& step, const char* key) {
  Strings words;
  if (const Item* list = step.find(key)) {
    if (!list->is_list()) fail(list->where, "`{0}` must be a list of strings; write {0} = [\"..\", \"..\"]", key);
    for (const Item& item : list->items) words.push_back(point.text(item));
  }
  return words;
}

// Folders given by -I join `include`, which compilers reach through plain links.
void read_options(const Point& point, const Item& step, Code& code) {
  Strings folders = read_strings(point, step, "include");
  const Strings flags = read_strings(point, step, "flags");
  for (size_t i = 0; i < flags.size(); ++i) {
    if ((flags[i] == "-I" || flags[i] == "-isystem" || flags[i] == "-iquote") && i + 1 < flags.size()) {
      folders.push_back(flags[++i]);
    } else {
      (flags[i].starts_with("-I") ? folders : code.flags)
          .push_back(flags[i].substr(flags[i].starts_with("-I") ? 2 : 0));
    }
  }
  for (const std::string& folder : folders) code.include.push_back(point.path(folder));
  code.link = read_strings(point, step, "link");
  if (const Item* prelude = step.find("prelude")) {
    code.prelude = point.substitute(prelude->text(), prelude->where, Point::Into::Code);
    code.prelude_where = prelude->text_where();
  }
}

std::string macro_value(const Point& point, const std::string& name, const Location& where) {
  // In C, `#if true` is false.
  if (const auto* flag = std::get_if<bool>(find_value(point.scope, name))) return *flag ? "1" : "0";
  return point.substitute("{" + name + "}", where);
}

bool builds_alike(const Code& a, const Code& b) {
  return a.source == b.source && a.prelude == b.prelude && a.flags == b.flags && a.include == b.include &&
         a.link == b.link && a.on_host() == b.on_host() && (!a.python || a.python->arrays == b.python->arrays);
}

}  // namespace

Code read_code(const Point& point, const Item& step, const std::vector<Tensor>& tensors) {
  const Item& source = step.require("source", "source = \"kernel.cu\"");
  Code code{.source = point.existing_file(point.text(source), source.where),
            .folder = point.spec.folder,
            .launches = {read_launch(point, step, tensors)},
            .where = source.where};
  read_options(point, step, code);
  if (is_python(step)) code.python = {point.scope, step.find("arrays") != nullptr ? step.find("arrays")->text() : ""};
  return code;
}

void read_steps(const Point& point, const KernelSpec& kernel, const std::vector<Tensor>& tensors,
                Implementation& implementation) {
  for (const Item& entry : entries_of(kernel.item, "constants")) {
    if (!can_name_constant(point.backend, entry.key))
      fail(entry.where, "'{}' cannot name a constant; use the symbol's name in the source", entry.key);
    implementation.constants.push_back({entry.key, read_plain_value(point, entry, tensors), entry.where});
  }
  for (const Item& step : kernel.steps) {
    Code code = read_code(point, step, tensors);
    for (const std::string& name : kernel.defines)
      code.defines.emplace_back(name, macro_value(point, name, step.where));
    for (const Constant& constant : implementation.constants) code.constants.push_back(constant.name);
    auto same = std::find_if(implementation.codes.begin(), implementation.codes.end(),
                             [&](const Code& other) { return builds_alike(code, other); });
    if (same != implementation.codes.end()) {
      same->launches.push_back(code.launches[0]);
    } else {
      same = implementation.codes.insert(same, std::move(code));
    }
    implementation.steps.push_back(
        {static_cast<int>(same - implementation.codes.begin()), static_cast<int>(same->launches.size()) - 1});
  }
}

}  // namespace kgauge
