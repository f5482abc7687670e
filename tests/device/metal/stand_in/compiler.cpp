#include "device/metal/stand_in/compiler.h"

#include <fmt/format.h>

#include <regex>

#include "base/cache.h"
#include "base/process.h"
#include "base/shared_library.h"
#include "device/metal/stand_in/runtime.h"

namespace stand_in {
namespace {

using kgauge::Strings;

std::vector<std::smatch> matches_of(const std::string& text, const char* pattern) {
  const std::regex expression(pattern);
  return {std::sregex_iterator(text.begin(), text.end(), expression), std::sregex_iterator()};
}

std::string replaced(const std::string& text, const char* pattern, const char* with) {
  return std::regex_replace(text, std::regex(pattern), with);
}

// What the compiler writes. Its complaints are thrown.
std::string run_compiler(const Strings& flags, const std::string& text, const std::string& compiler = "g++") {
  const kgauge::Path tests = kgauge::Path(kgauge::environment("KGAUGE_SOURCE_DIR", KGAUGE_SOURCE_DIR)) / "tests";
  const std::string shim = kgauge::read_file(tests / "device/metal/stand_in/shim/metal_shim.h") +
                           kgauge::read_file(tests / "device/metal/stand_in/shim/address_spaces.h");
  return kgauge::cached(kgauge::digest({kgauge::digest(flags), text, shim}), [&] {
    const kgauge::TempFolder folder;
    folder.write("metal_stdlib", "");
    Strings words{compiler,      "-std=c++20",
                  "-w",          "-I",
                  folder.path(), "-I",
                  tests,         folder.write("program_source.cpp", text),
                  "-o",          folder.path() / "out"};
    kgauge::append(words, flags);
    const kgauge::Finished finished = kgauge::run_program({words});
    if (!finished.succeeded()) throw kgauge::Error({}, finished.output);
    return kgauge::try_read_file(folder.path() / "out").value_or("");
  });
}

// Initialisers of shim::Parameter, for the text between a kernel's parentheses.
std::string describe_parameters(const std::string& list) {
  std::string described;
  std::array<int, 2> next_index{};
  for (const std::smatch& match : matches_of(
           list, R"(((?:<[^>]*>|[^,<])*?)(\w+)(?:\[\d+\])?\s*(?:\[\[\s*(\w+)(?:\((\d+)\))?\s*\]\])?\s*(?:,|$))")) {
    const auto* position = std::find(kPositions.begin(), kPositions.end(), match[3].str());
    const Strings words = kgauge::words_in(match[1].str(), " \n*&");
    const bool shared = kgauge::contains(words, "threadgroup");
    const bool placed = shared || kgauge::contains(words, "device") || kgauge::contains(words, "constant");
    if (position == kPositions.end() && (!placed || (match[1].str().find_first_of("*&") == std::string::npos &&
                                                     !kgauge::has_text(match[0].str(), match[2].str() + "["))))
      throw kgauge::Error(
          {}, fmt::format("error: '{}' must be a pointer or a reference with an address space", match[2].str()));
    int& index = next_index.at(shared ? 1 : 0);
    if (match[4].matched) index = std::stoi(match[4]);
    const auto role = position != kPositions.end() ? shim::kFirstPosition + (position - kPositions.begin())
                      : shared                     ? shim::kThreadgroup
                                                   : shim::kBuffer;
    described += fmt::format("{{{}, {}, \"{}\"}}, ", role, role < shim::kFirstPosition ? index++ : 0, match[2].str());
  }
  return described;
}

// The function that lists the kernels of preprocessed source.
std::string table_of_kernels(const std::string& marked) {
  const std::string text = replaced(marked, R"(\n# \d+ [^\n]*)", "");
  std::map<std::string, std::string> parameters;
  std::vector<std::array<std::string, 3>> kernels;  // its name, its template's, and the function
  for (const std::smatch& match :
       matches_of(text, R"((>\s*)?(?:\bkernel|\[\[kernel\]\])\s+void\s+(\w+)\s*\(([^{};]*)\)\s*\{)")) {
    parameters[match[2]] = describe_parameters(match[3]);
    if (!match[1].matched) kernels.push_back({match[2], match[2], match[2]});
  }
  for (const std::smatch& match :
       matches_of(text, R"re(host_name\("(\w+)"\)\]\]\s*\[\[kernel\]\]\s*decltype\((\w+)(<[^)]*>)\))re"))
    kernels.push_back({match[1], match[2], match[2].str() + match[3].str()});
  std::string lists;
  std::string entries;
  for (const auto& [name, pattern, function] : kernels) {
    lists += fmt::format("static shim::Parameter of_{}[] = {{{}{{}}}};\n", name, parameters[pattern]);
    entries += fmt::format("shim::kernel_of<&{1}>(&{1}, \"{0}\", of_{0}), ", name, function);
  }
  return fmt::format(
      "\nextern \"C\" [[gnu::visibility(\"default\")]] const shim::Library* kgauge_library() {{\n{}static const "
      "shim::Kernel kernels[] = {{{}{{}}}};\n"
      "static const shim::Library library{{kernels, {}, &metal::kgauge_barrier, &metal::kgauge_thread}};\nreturn "
      "&library;\n}}\n",
      lists, entries, kernels.size());
}

std::string with_constants(std::string text, const std::map<unsigned long, std::string>& values, Program& program) {
  const std::string original = text;
  for (const std::smatch& match :
       matches_of(original, R"(constant\s+(\w+)\s+(\w+)\s*\[\[function_constant\((\d+)\)\]\])")) {
    const std::string test = "is_function_constant_defined(" + match[2].str() + ")";
    const FunctionConstant& constant = program.constants.emplace_back(
        FunctionConstant{match[2], match[1], std::stoul(match[3]), !kgauge::has_text(original, test)});
    const auto given = values.find(constant.index);
    std::string bytes;
    for (const char byte : given != values.end() ? given->second : "")
      bytes += fmt::format("{}, ", static_cast<int>(byte));
    text = kgauge::replace_all(text, match[0].str(),
                               fmt::format("struct bytes_of_{1} {{ signed char all[sizeof({0})]; }}; "
                                           "const {0} {1} = __builtin_bit_cast({0}, bytes_of_{1}{{{{{2}}}}})",
                                           constant.type, constant.name, bytes));
    text = kgauge::replace_all(text, test, given != values.end() ? "true" : "false");
  }
  return text;
}

std::string without_attributes(const std::string& text) { return replaced(text, R"(\[\[[^\[\]]*\]\])", ""); }

// One threadgroup runs at a time, so its variables can be statics.
std::string with_static_variables(const std::string& text) {
  return replaced(text, R"(([;{}]\s*)(threadgroup\s+[\w<>, ]+\s\w+\s*[\[;]))", "$1static $2");
}

std::string as_cpp(std::string text) {
  text = replaced(without_attributes(with_static_variables(text)),
                  R"(\b(kernel|device|thread|threadgroup)\b(?=[\s*&]))", "");
  return replaced(replaced(text, R"(\b(const\s+constant|constant\s+const)\b)", "const"), R"(\bconstant\b(?=\s))",
                  "const");
}

// In C++ a pointer has no address space, so a pointer to the wrong one would pass.
void check_address_spaces(const std::string& text) {
  run_compiler(
      {"-fsyntax-only"},
      "#include \"device/metal/stand_in/shim/address_spaces.h\"\n" + without_attributes(with_static_variables(text)),
      "clang++");
}

}  // namespace

Program compile_metal(const std::string& source, const std::map<unsigned long, std::string>& values) {
  Program program;
  try {
    const std::string text = run_compiler({"-E"}, "#line 1 \"program_source\"\n" + source);
    if (std::regex_search(replaced(text, R"(\n# \d+ [^\n]*)", ""), std::regex(R"(\bdouble\b)")))
      throw kgauge::Error({}, "error: 'double' is not supported in Metal");
    const std::string specialised = with_constants(text, values, program);
    if (has_quirk("address_spaces")) check_address_spaces(specialised);
    const std::string unit =
        "#include \"device/metal/stand_in/shim/metal_shim.h\"\n" + as_cpp(specialised) + table_of_kernels(text);
    const std::string built =
        run_compiler({"-O1", "-shared", "-fPIC", "-fvisibility=hidden", "-fno-strict-aliasing", "-march=native"}, unit);
    program.library = kgauge::SharedLibrary::load_fresh(built).required<const shim::Library* (*)()>("kgauge_library")();
    program.has_barriers = kgauge::has_text(text, "threadgroup_barrier");
  } catch (const kgauge::Error& error) {
    program.log = error.what();
  }
  return program;
}

}  // namespace stand_in
