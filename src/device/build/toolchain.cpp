#include "device/build/toolchain.h"

#include <algorithm>
#include <fstream>

#include "base/cache.h"
#include "base/process.h"
#include "device/build/includes.h"

namespace kgauge {
namespace {

constexpr std::string_view kRuleTarget = "kgauge-read";

// With these, the compiler reads files that it does not list, or writes the list elsewhere.
const Strings kUnreportedFlags{
    "-B", "-fprofile-use", "-fauto-profile", "-fprofile-instr-use", "-fmodule", "-wrapper",
    "-M", "-Wp,-M",        "-Wa,",           "-Xassembler",         "-ccbin",   "--compiler-bindir"};

std::string between_marks(const std::string& line, std::string_view before, std::string_view after) {
  const size_t start = line.find(before);
  const size_t end = line.rfind(after);
  if (start == std::string::npos || end == std::string::npos || end < start + before.size()) return "";
  return line.substr(start + before.size(), end - start - before.size());
}

// The words of a rule for make.
Strings prerequisites(std::string_view rule) {
  Strings words(1);
  for (size_t at = 0; at < rule.size(); ++at) {
    const std::string_view two = rule.substr(at, 2);
    const bool escaped = two == "\\ " || two == "\\#" || two == "$$";
    if (rule[at] == ' ') words.emplace_back();
    if (rule[at] != ' ') words.back() += rule[escaped ? ++at : at];
  }
  std::erase(words, "");
  return words;
}

[[maybe_unused]] bool is_thin_archive(const Path& file) {
  std::string start(7, '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return start == "!<thin>";
}

class DependencyReader {
 public:
  explicit DependencyReader(const BuildFolder& folder) : folder_(folder), code_(folder.code()) {}

  // Takes the search paths and the linker's attempts out of the output, and returns the rest.
  std::string read_search(const std::string& output) {
    std::string rest;
    bool in_list = false;
    for (const std::string& line : split(output, '\n')) {
      const std::string missing = between_marks(line, "ignoring nonexistent directory \"", "\"");
      const std::string failed = between_marks(line, "ttempt to open ", " failed");
      if (line.ends_with("search starts here:") || line == "End of search list.") {
        in_list = line.starts_with('#');
      } else if (in_list) {
        if (const auto place = folder_.anchored(std::string(trim(line)))) add_unique(search_, *place);
      } else if (!missing.empty() || !failed.empty()) {
        add(found_.tried, missing + failed);
      } else if (!line.starts_with("ignoring duplicate") && !line.starts_with("  as it is a non-system") &&
                 !line.starts_with("clang -cc1 version") && !has_text(line, "ttempt to open ")) {
        rest += line + "\n";
      }
    }
    return rest;
  }

  void read_rules(const std::string& output) {
    bool any = false;
    for (const std::string& line : split(replace_all(output, "\\\n", ""), '\n')) {
      if (!line.starts_with(kRuleTarget)) continue;
      any = true;
      for (const std::string& word : prerequisites(line.substr(line.find(':') + 1))) add(found_.read, word);
    }
    found_.complete &= any;
    for (const Anchored& header : found_.read) add_shadows(header);
  }

  // A header that appears earlier on the search path, or one that __has_include asks for, changes the build too.
  void read_directives(const std::string& text, const Anchored& beside) {
    for (const std::string& header : find_directives(text).headers) {
      for (const Anchored& place : places_of_header(header, beside, search_)) found_.tried.insert(place);
    }
    // The assembler reads these, and tells no compiler.
    found_.complete &= !has_text(text, ".incbin") && !has_text(text, ".include \\\"");
  }

  void read_linker_list(const std::optional<std::string>& list) {
    found_.complete &= list.has_value();
#ifdef __APPLE__
    // Records of a kind and a path: 0x10 was read, and 0x11 was not found.
    for (const std::string& record : words_in(list.value_or(""), std::string_view("\0", 1))) {
      if (record[0] == 0x10 || record[0] == 0x11)
        add(record[0] == 0x10 && is_file(record.substr(1)) ? found_.read : found_.tried, record.substr(1));
    }
#else
    // Each input has an empty rule of its own. Only some linkers escape its name.
    for (const std::string& line : split(list.value_or(""), '\n')) {
      if (!line.ends_with(':')) continue;
      const std::string name = line.substr(0, line.size() - 1);
      const Path path = Path(code_.folder) / name;
      add(found_.read, is_file(path) ? name : join(prerequisites(name), " "));
      found_.complete &= !is_thin_archive(path);
    }
#endif
  }

  // Response files, plugins, specs and scripts are in no list.
  void read_arguments(const Strings& words) {
    for (const std::string& word : words) {
      found_.complete &= std::none_of(kUnreportedFlags.begin(), kUnreportedFlags.end(),
                                      [&](const std::string& flag) { return word.starts_with(flag); });
      for (const std::string& part : words_in(word, ",=@")) {
        const std::optional<Anchored> file = folder_.anchored(part);
        if (!file || !is_file(file->resolved(code_)) || !named_.insert(*file).second) continue;
        found_.read.insert(*file);
        if (has_text(word, "@") || has_text(word, "options-file") ||
            (&word != words.data() && is_options_flag(*(&word - 1))))
          read_arguments(words_in(read_file(file->resolved(code_)), " \t\r\n\"'"));
      }
    }
  }

  [[nodiscard]] const Dependencies& found() const { return found_; }

 private:
  static bool is_options_flag(const std::string& word) { return word == "--options-file" || word == "-optf"; }

  void add(std::set<Anchored>& files, const std::string& path) const {
    if (const std::optional<Anchored> file = folder_.anchored(path)) files.insert(*file);
  }

  void add_shadows(const Anchored& header) {
    for (auto folder = search_.begin(); folder != search_.end(); ++folder) {
      const std::string start = (*folder / "").path;
      if (folder->anchor != header.anchor || !header.path.starts_with(start)) continue;
      for (auto earlier = search_.begin(); earlier != folder; ++earlier)
        found_.tried.insert(*earlier / header.path.substr(start.size()));
    }
  }

  const BuildFolder& folder_;
  const Code& code_;
  std::vector<Anchored> search_;
  std::set<Anchored> named_;
  Dependencies found_;
};

bool is_language_runtime(const Path& library) {
  const std::string name = split(library.filename().string(), '.')[0];
  return name.starts_with("ld-linux") || name.starts_with("libclang_rt") ||
         contains(
             Strings{"libc", "libm", "libmvec", "libdl", "librt", "libpthread", "libgcc_s", "libstdc++", "libc++",
                     "libc++abi", "libunwind", "libSystem", "libgomp", "libomp", "libasan", "libubsan", "libatomic"},
             name);
}

bool is_loaded_library(const Path& path) {
  return has_text(path.filename().string(), ".so") || path.extension() == ".dylib";
}

}  // namespace

std::string compiler_version(const Strings& compiler) {
  Strings arguments = compiler;
  arguments.emplace_back("--version");
  return cached(
      digest({digest(arguments), environment("PATH")}), [&] { return run_program({arguments}).output; }, Lifetime::Run);
}

std::string toolchain_digest(const Strings& compiler) {
  Strings parts{digest(compiler), compiler_version(compiler)};
  for (const char* name :
       {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_RUN_PATH", "COMPILER_PATH",
        "GCC_EXEC_PREFIX", "CCC_OVERRIDE_OPTIONS", "SDKROOT", "NVCC_CCBIN", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"})
    parts.push_back(environment(name));
  return digest(parts);
}

Built run_toolchain(const Toolchain& toolchain, const BuildFolder& folder, const Path& product) {
  const Code& code = folder.code();
  const Path linker_list = folder.path() / "linked";
  Strings arguments = toolchain.command;
  for (const char* option : {"-MD", "-MF", "-", "-MT", kRuleTarget.data(), "-Xpreprocessor", "-v"})
    arguments.push_back(toolchain.to_host.empty() ? option : toolchain.to_host + "=" + option);
#ifdef __APPLE__
  const Strings for_linker{"-dependency_info", linker_list};
#else
  const Strings for_linker{"--dependency-file=" + linker_list.string(), "--verbose"};
#endif
  for (const std::string& option : toolchain.links ? for_linker : Strings{}) append(arguments, {"-Xlinker", option});
  // The lists are known by their English words. A compiler cache would not print them.
  const Strings variables{"LC_ALL=C", "CCACHE_DISABLE=1", "TMPDIR=" + folder.path().string()};
  const Watched ran = run_attached({arguments, code.folder, variables});

  DependencyReader reader(folder);
  std::string log = reader.read_search(ran.err);
  if (toolchain.sift) toolchain.sift(log);
  if (!ran.succeeded()) folder.fail_with(trim(log).empty() ? ran.out : log);
  reader.read_search(ran.out);
  reader.read_rules(ran.out);
  reader.read_directives(code.prelude + "\n" + read_file(code.source), include_anchors(code)[0]);
  for (const Anchored& header : reader.found().read) {
    if (!is_system_file(header.resolved(code)))
      reader.read_directives(try_read_file(header.resolved(code)).value_or(""), header.parent());
  }
  if (toolchain.links) reader.read_linker_list(try_read_file(linker_list));
  Strings given = toolchain.command;
  given[0] = find_program(given[0]).value_or("");
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) append(given, words_in(environment(name)));
  reader.read_arguments(given);
  return {read_file(product), folder.tidied(log), reader.found()};
}

Strings libraries_loaded_by([[maybe_unused]] const Path& file) {
  Strings libraries;
#ifndef __APPLE__  // whose linker lists those that a library needs too
  for (const std::string& line : split(run_program({{"ldd", file}}).output, '\n')) {
    const std::string path =
        between_marks(has_text(line, " => ") ? line : " => " + std::string(trim(line)), " => ", " (0x");
    if (is_file(path) && !is_language_runtime(path)) libraries.push_back(path);
  }
#endif
  return libraries;
}

void find_libraries(Artifact& artifact, const Strings& linked, const std::function<bool(const Path&)>& is_vendors) {
  Strings libraries = linked;
  std::erase_if(libraries, [](const Path& file) { return !is_loaded_library(file) || is_language_runtime(file); });
  if (libraries.empty()) return;
#ifndef __APPLE__
  const TempFolder folder;
  libraries = libraries_loaded_by(folder.write("code.so", artifact.binary));
#endif
  Strings digests;
  for (const std::string& library : libraries) {
    digests.push_back(is_system_file(library) || is_vendors(library) ? file_stamp(library) : file_digest(library));
    if (!is_vendors(library)) artifact.libraries.push_back(library);
    if (!is_system_file(library)) add_unique(artifact.inputs, library);
  }
  artifact.libraries_digest = digest(digests);
}

}  // namespace kgauge
