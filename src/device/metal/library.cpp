#include "device/metal/library.h"

#include <algorithm>

#include "base/cache.h"
#include "device/build/folder.h"
#include "device/build/inlining.h"
#include "device/build/source.h"

namespace kgauge {
namespace {

// Left to itself, Metal takes the version of the SDK that the program was linked with, which may lack bfloat.
MTL::LanguageVersion newest_language(NS::Integer macos) {
  return macos >= 26   ? MTL::LanguageVersion4_0
         : macos >= 15 ? MTL::LanguageVersion3_2
         : macos >= 14 ? MTL::LanguageVersion3_1
                       : MTL::LanguageVersion3_0;
}

struct MetalOptions {
  MTL::LanguageVersion language;
  bool fast_math = true;  // as Metal has it
  std::string macros;
};

MetalOptions read_metal_flags(const Code& code, NS::Integer macos) {
  MetalOptions options{newest_language(macos)};
  if (!code.link.empty()) fail(code.where, "a Metal kernel links nothing; remove `link`");
  for (const std::string& flag : code.flags) {
    const std::string version = flag.starts_with("-std=metal") ? flag.substr(10) : "";
    if (flag == "-ffast-math" || flag == "-fno-fast-math") {
      options.fast_math = flag == "-ffast-math";
    } else if (flag.starts_with("-D") && flag.size() > 2) {
      const size_t equals = flag.find('=');
      options.macros += fmt::format("{}#define {} {}\n", line_directive(code.where), flag.substr(2, equals - 2),
                                    equals == std::string::npos ? "1" : flag.substr(equals + 1));
    } else if (version.size() == 3 && is_digit(version[0]) && version[1] == '.' && is_digit(version[2])) {
      const auto wanted = static_cast<MTL::LanguageVersion>((version[0] - '0') << 16 | (version[2] - '0'));
      if (wanted > newest_language(macos))
        fail(code.where, "macOS {} has no Metal {}; remove {}", macos, version, flag);
      options.language = wanted;
    } else {
      fail(code.where,
           "Metal's run-time compiler has no '{}'; use -D, -I, -std=metal3.1 or -fno-fast-math, or build a .metallib",
           flag);
    }
  }
  return options;
}

// A function is found by its name alone, so a template's instance is given one.
std::string instances_of(const Code& code, Strings& functions) {
  std::string text;
  for (const Launch& launch : code.launches) {
    const std::string name = has_text(launch.entry, "<") ? "kgauge_" + digest({launch.entry}) : launch.entry;
    if (name != launch.entry && !contains(functions, name)) {
      text += fmt::format("{0}template [[host_name(\"{1}\")]] [[kernel]] decltype({2}) {2};\n",
                          line_directive(launch.entry_where), name, launch.entry);
    }
    functions.push_back(name);
  }
  return text;
}

MetalLibrary from_source(MTL::Device& device, const Code& code) {
  const NS::Integer macos = NS::ProcessInfo::processInfo()->operatingSystemVersion().majorVersion;
  const MetalOptions wanted = read_metal_flags(code, macos);
  MetalLibrary loaded;
  const std::string unit = with_includes_inlined(Source(code).unit(wanted.macros), code, &loaded.headers) +
                           instances_of(code, loaded.functions);
  // Paths differ between the two sides of a gate.
  Strings lines = split(unit, '\n');
  std::erase_if(lines, [](const std::string& line) { return line.starts_with("#line "); });
  loaded.identity = digest({digest(lines), digest(code.flags)});

  const Ref<MTL::CompileOptions> options = NS::TransferPtr(MTL::CompileOptions::alloc()->init());
  options->setLanguageVersion(wanted.language);
  if (macos >= 15) {
    options->setMathMode(wanted.fast_math ? MTL::MathModeFast : MTL::MathModeSafe);
    options->setMathFloatingPointFunctions(wanted.fast_math ? MTL::MathFloatingPointFunctionsFast
                                                            : MTL::MathFloatingPointFunctionsPrecise);
  } else {
    options->setFastMathEnabled(wanted.fast_math);
  }
  const NS::String* text = ns_string(unit);
  if (text == nullptr)
    fail(code.where, "{} or a file that it includes is not UTF-8; save it so", display_path(code.source));
  // There is an error for mere warnings too, so only the library tells whether it failed.
  NS::Error* error = nullptr;
  loaded.library = NS::TransferPtr(device.newLibrary(text, options.get(), &error));
  if (!loaded.library) BuildFolder(code).fail_with(text_of(error));
  return loaded;
}

MetalLibrary from_file(MTL::Device& device, const Code& code) {
  if (!code.defines.empty() || !code.flags.empty() || !code.prelude.empty())
    fail(code.where, "a .metallib is already compiled; remove `defines`, `flags` and `prelude`, or use `constants`");
  MetalLibrary loaded{.identity = digest({read_file(code.source)})};
  for (const Launch& launch : code.launches) loaded.functions.push_back(launch.entry);
  NS::Error* error = nullptr;
  const NS::String* path = ns_string(code.source);
  if (path != nullptr) loaded.library = NS::TransferPtr(device.newLibrary(NS::URL::fileURLWithPath(path), &error));
  if (!loaded.library)
    fail(code.where, "Metal refuses {}: {}; build it for this macOS", display_path(code.source), text_of(error));
  return loaded;
}

}  // namespace

MetalLibrary load_metal_library(MTL::Device& device, const Code& code) {
  const Pool pool;
  MetalLibrary loaded =
      lower_case(code.source).ends_with(".metallib") ? from_file(device, code) : from_source(device, code);
  Strings names;
  const NS::Array* all = loaded.library->functionNames();
  for (NS::UInteger i = 0; i < all->count(); ++i) names.push_back(text_of(all->object<NS::String>(i)));
  std::sort(names.begin(), names.end());
  for (size_t i = 0; i < code.launches.size(); ++i) {
    const Launch& launch = code.launches[i];
    if (!contains(names, loaded.functions[i]))
      fail(launch.entry_where, "the library has no function named '{}'; {}", launch.entry,
           suggest(launch.entry, names));
  }
  return loaded;
}

}  // namespace kgauge
