#include "run/hosts.h"

#include <fstream>

#include "base/process.h"
#include "base/python_packages.h"
#include "run/protocol.h"
#include "spec/spec.h"

namespace kgauge {
namespace {

bool holds_scripts(const Path& folder) {
  std::error_code error;
  for (std::filesystem::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
    if (it->path().filename().string().starts_with("benchmark") && it->path().extension() == ".py") return true;
  }
  return false;
}

}  // namespace

std::optional<std::string> program_version(const Path& file) {
  if (!is_file(file) || !is_program(file)) return std::nullopt;
  // Joined only now, or every program that looks for the mark would hold it.
  const std::string mark = join({KGAUGE_MARK_START, KGAUGE_MARK_END}, "");
  constexpr size_t kPieceBytes = size_t{4} << 20, kOverlapBytes = 256;
  std::ifstream stream(file, std::ios::binary);
  std::string piece(kPieceBytes + kOverlapBytes, '\0');
  for (std::streamoff offset = 0; stream; offset += kPieceBytes) {
    stream.seekg(offset).read(piece.data(), static_cast<std::streamsize>(piece.size()));
    const size_t at = std::string_view(piece.data(), stream.gcount()).find(mark);
    if (at < kPieceBytes) return std::string(piece.c_str() + at + mark.size());
  }
  return std::nullopt;
}

bool is_script(const std::string& target) {
  if (!is_folder(target)) return is_file(target) && lower_case(target).ends_with(".py");
  return (holds_scripts(target) || holds_scripts(Path(target) / "benchmarks")) && specs_under(target).empty();
}

Strings program_command(const std::string& target) {
  const std::string linked = program_version(target).value_or(kHandshake);
  const Path path = std::filesystem::absolute(target);
  if (linked != kHandshake) {
    fail({target}, "this was linked with {}, and this is {}; rebuild it, or run it by itself: {} run",
         linked.starts_with("kgauge") ? linked : "an earlier kgauge " + linked, kHandshake, shell_quote(path.string()));
  }
  return {path};
}

Strings hub_flags(const HubKernel& kernel) {
  Strings flags;
  for (const auto& [flag, value] :
       {std::pair{"--kernel=", kernel.name}, {"--branch=", kernel.branch}, {"--version=", kernel.version}}) {
    if (!value.empty()) flags.push_back(flag + value);
  }
  return flags;
}

Strings script_command(const Strings& targets, const HubKernel& kernel, const std::string& device) {
  const std::string python = python_program();
  if (!find_program(python))
    fail({}, "a Python script needs '{}', which is not installed; set KGAUGE_PYTHON to an interpreter", python);
  Strings command{python, "-m", "kgauge._worker", fmt::format("--version-of-kgauge={}", KGAUGE_VERSION),
                  "--device=" + device};
  append(command, hub_flags(kernel));
  for (const std::string& target : targets) command.push_back("--target=" + target);
  return command;
}

}  // namespace kgauge
