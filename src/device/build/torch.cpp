#include "device/build/torch.h"

#include <algorithm>

#include "base/cache.h"
#include "base/python_packages.h"

namespace kgauge {
namespace {

// Nothing calls the module's PyInit function. If it is not exported, the linker drops it, with all of its calls to
// Python.
[[maybe_unused]] Path exports_script() {
  Path script = cache_folder() / "kgauge_exports.map";
  if (!is_file(script)) write_file(script, "{ global: kgauge_*; local: *; };\n");
  return script;
}

}  // namespace

bool includes_torch(std::string_view source) {
  for (const std::string& line : split(source, '\n')) {
    const Strings words = words_in(line, " \t#<\"/");
    if (trim(line).starts_with('#') && words.size() > 2 && words[0] == "include" &&
        contains(Strings{"torch", "ATen", "c10"}, words[1]))
      return true;
  }
  return false;
}

Code with_torch(Code code, bool for_cuda) {
  const auto has_headers = [](const std::string& folder) { return is_folder(Path(folder) / "c10"); };
  if (std::any_of(code.include.begin(), code.include.end(), has_headers)) return code;
  const std::optional<Path> include = find_in_python_packages("torch/include");
  // The include may be under an #if, and the compiler will say if it is not.
  if (!include) return code;
  append(code.include, {*include, *include / "torch/csrc/api/include", python_folders().headers});
  if (!has_text(join(code.flags, " "), "TORCH_EXTENSION_NAME"))
    code.flags.emplace_back("-DTORCH_EXTENSION_NAME=extension");
  if (!code.on_host()) return code;
  const Path libraries = include->parent_path() / "lib";
  code.link.push_back("-L" + libraries.string());
  for (const std::string library : {"c10", "torch_cpu", "c10_cuda"}) {
    if (library != "c10_cuda" || (for_cuda && is_file(libraries / "libc10_cuda.so")))
      code.link.push_back("-l" + library);
  }
#ifdef __linux__
  append(code.flags, for_cuda ? Strings{"-Xcompiler", "-ffunction-sections,-fdata-sections"}
                              : Strings{"-ffunction-sections", "-fdata-sections"});
  append(code.link, {"-Xlinker", "--gc-sections", "-Xlinker", "--version-script=" + exports_script().string()});
#endif
  return code;
}

}  // namespace kgauge
