#include "run/hosts.h"

#include <fstream>

#include "base/process.h"
#include "base/python_packages.h"
#include "run/protocol.h"
#include "spec/spec.h"

namespace kgauge {
namespace {

bool holds(const Path& folder, bool (*wanted)(const Path&)) {
  std::error_code error;
  for (std::filesystem::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
    if (wanted(it->path())) return true;
  }
  return false;
}

bool is_hub_script(const Path& path) {
  return path.filename().string().starts_with("benchmark") && path.extension() == ".py";
}

bool is_problem(const Path& path) {
  if (path.extension() == ".py") return has_text(try_read_file(path).value_or(""), "def get_init_inputs");
  return path.filename() == "definition.json" || is_file(path / "definition.json") ||
         (path.filename() == "definitions" && is_folder(path.parent_path() / "workloads"));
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
  if (!is_folder(target)) return is_file(target) && (lower_case(target).ends_with(".py") || is_problem(target));
  return (holds(target, is_hub_script) || holds(Path(target) / "benchmarks", is_hub_script) ||
          holds(target, is_problem)) &&
         specs_under(target).empty();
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

Strings python_module_command(const std::string& module) {
  const std::string python = python_program();
  if (!find_program(python))
    fail({}, "Python code needs '{}', which is not installed; set KGAUGE_PYTHON to an interpreter", python);
  return {python, "-m", "kgauge." + module, fmt::format("--version-of-kgauge={}", KGAUGE_VERSION)};
}

std::string python_worker_advice() {
  return python_program() + " could not start kgauge's worker; pip install kgauge there, or set KGAUGE_PYTHON";
}

Strings script_command(const Strings& targets, const HubKernel& kernel, const std::string& device) {
  Strings command = python_module_command("_worker");
  command.push_back("--device=" + device);
  append(command, hub_flags(kernel));
  for (const std::string& target : targets) command.push_back("--target=" + target);
  return command;
}

Strings python_command(const std::string& device) {
  Strings command = script_command({}, {}, device);
  command.emplace_back("--specs");
  return command;
}

}  // namespace kgauge
