#include "device/host_code.h"

#include <dlfcn.h>

#include "base/process.h"
#include "device/arguments.h"

namespace kgauge {
namespace {

bool has_many_spellings(DType type) {
  return type != DType::F64 && type != DType::F32 && type != DType::I32 && type != DType::U32 && type != DType::I16;
}

std::string argument_text(const Launch& launch, size_t index, const CallerStyle& style, bool loose) {
  const Argument& argument = launch.arguments[index];
  const std::string slot = fmt::format("kgauge_args[{}]", index);
  const std::string type = style.type_name(argument.dtype);
  switch (argument.kind) {
    case Argument::Kind::Scalar: return fmt::format("*({}*){}", type, slot);
    case Argument::Kind::Stream: return fmt::format("*({}*){}", style.stream_type, slot);
    case Argument::Kind::Null: return style.plain_c ? "(void*)0" : "nullptr";
    case Argument::Kind::TensorMap:
    case Argument::Kind::Struct:
      if (style.plain_c)
        fail(launch.arguments_where, "a struct cannot be passed to a C function; call it from a .cpp file");
      return fmt::format("kgauge::LooseStruct<{}>{{{}}}", argument_size_bytes(argument), slot);
    case Argument::Kind::Local:
      fail(launch.arguments_where, "a host function has no local memory; remove '{}'", argument.label);
    case Argument::Kind::Tensor: break;
  }
  if (!loose || !has_many_spellings(argument.dtype)) return fmt::format("*({}**){}", type, slot);
  if (style.plain_c) return "*(void**)" + slot;
  return fmt::format(
      "kgauge::LoosePointer<{}, {}>{{*(void**){}}}", type,
      block_values(argument.dtype) > 1 || kg::is_complex(argument.dtype) ? 0 : block_bytes(argument.dtype), slot);
}

std::string argument_list(const Launch& launch, const CallerStyle& style, bool loose) {
  Strings arguments;
  for (size_t i = 0; i < launch.arguments.size(); ++i) arguments.push_back(argument_text(launch, i, style, loose));
  return join(arguments, ", ");
}

// Exact types are tried first, so that overloads and deduced templates see them.
std::string call_statement(const Launch& launch, const CallerStyle& style) {
  const std::string exact = argument_list(launch, style, false);
  const std::string loose = argument_list(launch, style, true);
  if (style.plain_c || exact == loose) return fmt::format("{}({})", launch.entry, loose);
  return fmt::format(
      "kgauge::first_that_fits(0, [](auto... kgauge_a) -> decltype((void){0}(kgauge_a...)) {{ {0}(kgauge_a...); }}, "
      "[&](auto kgauge_on) {{ kgauge_on([](auto... kgauge_a) {{ {0}(kgauge_a...); }}, {2}); }}, {1})",
      launch.entry, exact, loose);
}

bool is_shared_library(const Path& path) {
  return has_text(path.filename().string(), ".so") || path.extension() == ".dylib";
}

// "-L", "lib" as "-Llib", and so on.
Strings with_values_joined(const Strings& words) {
  Strings joined;
  for (size_t i = 0; i < words.size(); ++i) {
    const bool has_value = (words[i] == "-L" || words[i] == "-l") && i + 1 < words.size();
    joined.push_back(words[i] + (has_value ? words[i + 1] : ""));
    i += has_value ? 1 : 0;
  }
  return joined;
}

Strings library_folders(const Code& code) {
  Strings folders;
  for (const Strings& words : {code.flags, code.link}) {
    for (const std::string& word : with_values_joined(words)) {
      if (word.starts_with("-L") && word.size() > 2)
        folders.push_back((Path(code.folder) / word.substr(2)).lexically_normal());
    }
  }
  return folders;
}

}  // namespace

std::string generate_callers(const Code& code, const CallerStyle& style, bool with_lines) {
  std::string text = "#pragma GCC diagnostic error \"-Wfloat-conversion\"\n";
  if (style.plain_c) {
    for (const char* warning : {"incompatible-pointer-types", "int-conversion", "implicit-function-declaration"}) {
      text += fmt::format("#pragma GCC diagnostic error \"-W{}\"\n", warning);
    }
  }
  for (size_t i = 0; i < code.launches.size(); ++i) {
    const Launch& launch = code.launches[i];
    text += with_lines ? line_directive(launch.arguments_where) : "";
    text += fmt::format(
        "{}__attribute__((visibility(\"default\"))) const char* kgauge_call{}(void** kgauge_args) {{ {}; return {}; "
        "}}\n",
        style.plain_c ? "" : "extern \"C\" ", i, call_statement(launch, style), style.failure);
  }
  return text;
}

Strings link_arguments(const Code& code, const std::function<Strings(const std::string&)>& rpath) {
  Strings arguments;
  Strings folders = library_folders(code);
  const Strings with_value{"-Xlinker", "-framework", "-F", "-T", "-u", "-z", "-Xcompiler", "--library-path"};
  for (const std::string& item : with_values_joined(code.link)) {
    const Path path = (Path(code.folder) / item).lexically_normal();
    if (item.starts_with('-') || item.starts_with('@') ||
        (!arguments.empty() && contains(with_value, arguments.back()))) {
      arguments.push_back(item);
    } else if (is_file(path) && path.has_extension()) {
      // The loader finds a shared library by the path that it was linked by.
      arguments.push_back(is_shared_library(path) ? path.string() : item);
      if (is_shared_library(path)) folders.push_back(path.parent_path());
    } else {
      arguments.push_back("-l" + item);
    }
  }
  for (const std::string& folder : folders) append(arguments, rpath(folder));
  return arguments;
}

HostModule::HostModule(Code code, const std::string& library_bytes, uintptr_t stream)
    : code_(std::move(code)),
      library_(blame(code_.where, [&] { return SharedLibrary::load_fresh(library_bytes); })),
      stream_(stream) {}

Call HostModule::bind(size_t launch, const std::vector<Span>& tensors) {
  const auto function = library_.required<const char* (*)(void**)>(fmt::format("kgauge_call{}", launch).c_str());
  const auto arguments = std::make_shared<PackedArguments>(code_.launches.at(launch), tensors, stream_);
  return [this, launch, function, arguments, pointers = arguments->pointers()] {
    const char* message = function(pointers);
    end_if_forked();
    if (message != nullptr) on_failure(code_.launches[launch], message);
  };
}

uintptr_t HostModule::address() const {
  Dl_info found{};
  ::dladdr(library_.required<void*>("kgauge_call0"), &found);
  return reinterpret_cast<uintptr_t>(found.dli_fbase);
}

void HostModule::on_failure(const Launch& launch, const char* message) {
  fail_as(cause_of_failure(), launch.entry_where, "{} failed: {}; check its grid, block and shared memory",
          launch.entry, message);
}

}  // namespace kgauge
