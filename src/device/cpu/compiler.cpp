#include "device/cpu/compiler.h"

#include <map>

#include "base/cache.h"
#include "base/embedded.h"
#include "base/process.h"
#include "device/build/toolchain.h"
#include "device/build/torch.h"
#include "device/cpu/machine_code.h"
#include "device/cpu/processor.h"
#include "device/host_code.h"

namespace kgauge {
namespace {

#ifdef __aarch64__
constexpr const char* kForThisProcessor = "-mcpu=native";
#else
constexpr const char* kForThisProcessor = "-march=native";
#endif

Strings shared_library_flags() { return {kForThisProcessor, "-fPIC", "-shared", "-fdiagnostics-color=never"}; }

Strings kernel_flags(bool plain_c, bool sanitize) {
  Strings flags = shared_library_flags();
  // Hidden symbols let the compiler inline across the library.
  append(flags, {"-O3", "-fvisibility=hidden", plain_c ? "-std=gnu17" : "-std=gnu++20"});
  if (has_openmp()) flags.emplace_back("-fopenmp");
  if (sanitize) append(flags, {"-fsanitize=address", "-g", "-O1"});
#ifndef __APPLE__  // whose linker does this unasked
  if (!sanitize) flags.emplace_back("-Wl,--no-undefined");
#endif
  return flags;
}

}  // namespace

Strings system_compiler() {
  Strings words = words_in(trim(environment("CXX")), " ");
  if (!words.empty() && find_program(words[0])) return words;
  if (!words.empty()) fail({}, "CXX names '{}', which is not a program; correct CXX or unset it", words[0]);
  for (const char* name : {"c++", "g++", "clang++"}) {
    if (find_program(name)) return {name};
  }
  fail({}, "no C++ compiler is on PATH; install one (apt install g++), or set CXX");
}

bool has_openmp() {
  const Strings compiler = system_compiler();
  return cached(digest({"openmp", digest(compiler), compiler_version(compiler)}), [&] {
           const TempFolder folder;
           Strings arguments = compiler;
           append(arguments, {"-fopenmp", folder.write("empty.cpp", "int main() {}"), "-o", folder.path() / "empty"});
           return std::string(run_program({arguments}).succeeded() ? "yes" : "no");
         }) == "yes";
}

std::string cpu_type_name(DType type) { return kernel_type(&Spellings::cpp, type); }

Artifact compile_for_cpu(const Code& given, bool sanitize) {
  const Code code = includes_torch(Source(given).text()) ? with_torch(given, false) : given;
  const Source source(code);
  const bool plain_c = Path(code.source).extension() == ".c";
  const CallerStyle style{.type_name = cpu_type_name, .plain_c = plain_c};
  const std::string header =
      embedded_source(plain_c ? "device/cpu/kernels/narrow_floats.c" : "device/cpu/kernels/narrow_floats.h");
  const Strings compiler = system_compiler();
  Strings flags = kernel_flags(plain_c, sanitize);
  if (code.explained) append(flags, remark_flags(compiler_version(compiler)));
  Strings link = link_arguments(code, [](const std::string& folder) {
    return Strings{"-Xlinker", "-rpath", "-Xlinker", folder};
  });
#ifndef __APPLE__
  link.emplace_back("-Wl,--as-needed");  // OpenMP's runtime is loaded only for code that uses it
#endif
  const Strings key{toolchain_digest(compiler),
                    processor_identity(),
                    digest(flags),
                    digest(link),
                    header,
                    generate_callers(code, style, false),
                    code.explained ? find_program("objdump").value_or("") : ""};
  const auto build = [&] {
    const BuildFolder folder(code);
    const Path unit = folder.write("unit", source.unit(header) + generate_callers(code, style));
    const Path library = folder.path() / "unit.so";
    Strings arguments = compiler;
    for (const Strings& more : {flags, folder.include_flags(), Strings{"-x", plain_c ? "c" : "c++", unit, "-x", "none"},
                                code.flags, link, Strings{"-o", library}}) {
      append(arguments, more);
    }
    if (!code.explained) return run_toolchain({.command = arguments, .links = true}, folder, library);
    std::map<std::string, std::string> files;
    const UsersFile users_file = [&](const std::string& path) {
      return files.contains(path) ? files[path] : files[path] = folder.users_file(path);
    };
    std::vector<Remark> remarks;
    const auto sift = [&](std::string& log) { remarks = take_remarks(log, users_file); };
    Built built = run_toolchain({.command = arguments, .links = true, .sift = sift}, folder, library);
    built.facts.listing = disassemble_library(library, users_file);
    built.facts.listing.remarks = std::move(remarks);
    return built;
  };
  return source.cached_build(key, build, [](Artifact& artifact, const Strings& read) {
    find_libraries(artifact, read, [](const Path&) { return false; });
  });
}

std::string compile_cpu_routines(const std::string& source) {
  Strings arguments = system_compiler();
  const std::string version = compiler_version(arguments);
  append(arguments, shared_library_flags());
  // Without fused multiply-adds, fills are bit for bit those of every other device.
  append(arguments, {"-O2", "-pipe", "-std=c++17", "-ffp-contract=off", "-fno-math-errno"});
  return cached(digest({digest(arguments), version, processor_identity(), source}), [&] {
    const TempFolder folder;
    const Path library = folder.path() / "routines.so";
    append(arguments, {folder.write("routines.cpp", source), "-o", library});
    const Finished finished = run_program({arguments});
    if (!finished.succeeded()) {
      fail({}, "the system compiler cannot build kgauge's own checks; set CXX to g++ 11, clang 12 or newer:\n{}",
           finished.output);
    }
    return read_file(library);
  });
}

}  // namespace kgauge
