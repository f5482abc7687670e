#include "device/vulkan/shader.h"

#include <cstring>

#include "base/process.h"
#include "device/build/includes.h"
#include "device/build/toolchain.h"

namespace kgauge::vulkan {
namespace {

constexpr uint32_t kMagic = 0x07230203, kHeaderWords = 5, kOpCapability = 17, kOpArrayLength = 68;

// The first operand of each instruction of this kind.
std::vector<uint32_t> operands_of(const std::vector<uint32_t>& words, uint32_t opcode) {
  std::vector<uint32_t> found;
  for (size_t at = kHeaderWords; at + 1 < words.size() && words[at] >> 16 > 0; at += words[at] >> 16) {
    if ((words[at] & 0xFFFF) == opcode) found.push_back(words[at + 1]);
  }
  return found;
}

void require_program(const std::string& name, const Code& code) {
  if (!find_program(name))
    fail(code.where, "a Vulkan shader needs {0}, which is not installed; run: apt install {0}", name);
}

void reflect(Shader& shader, const BuildFolder& folder, const std::string& spirv) {
  const Watched told = run_attached({{"spirv-cross", folder.write("reflected.spv", spirv), "--reflect"}});
  shader.reflection = told.succeeded() ? told.out : "";
  shader.complaint =
      told.succeeded() ? "" : std::string(trim(told.err)) + " (it " + describe_exit(told.wait_status) + ")";
}

// `#version` must come before the defines. GLSL's entry is always main, so a macro gives another function that name.
std::string unit_for(const Source& source, const std::string& entry) {
  std::string unit = source.unit(entry == "main" ? "" : "#define " + entry + " main");
  size_t at = 0;
  for (const std::string& line : split(unit, '\n')) {
    const std::string_view text = trim(line);
    if (text.starts_with('#') && trim(text.substr(1)).starts_with("version"))
      return std::string(text.substr(0, text.find("/*"))) + "\n" + unit.replace(at, line.size(), "");
    at += line.size() + 1;
  }
  return "#version 450\n" + unit;
}

Shader compiled(const Source& source, const BuildFolder& folder, const Launch& launch, std::string& log) {
  const auto build = [&](const Strings& more) {
    Strings command{"glslc", "-fshader-stage=compute", "--target-env=vulkan1.2"};
    for (const Strings& words : {folder.include_flags(), folder.code().flags, more}) append(command, words);
    append(command, {folder.write("unit.comp", unit_for(source, launch.entry)), "-o", folder.path() / "unit.spv"});
    const Finished done = run_program({command, folder.code().folder});
    if (!done.succeeded() && has_text(done.output, "Missing entry point"))
      fail_as(Cause::Build, launch.entry_where, "the source has no function named '{}'; correct `entry`", launch.entry);
    if (!done.succeeded()) folder.fail_with(done.output);
    log = done.output;
    return read_file(folder.path() / "unit.spv");
  };
  Shader shader{build({})};
  // The optimiser drops names, and the bindings that are not used.
  const bool is_optimised = contains(folder.code().flags, "-O") || contains(folder.code().flags, "-Os");
  reflect(shader, folder, is_optimised ? build({"-O0"}) : shader.spirv);
  return shader;
}

}  // namespace

std::vector<uint32_t> Shader::words() const {
  std::vector<uint32_t> all(spirv.size() / sizeof(uint32_t));
  std::memcpy(all.data(), spirv.data(), all.size() * sizeof(uint32_t));
  return all;
}

std::vector<uint32_t> Shader::capabilities() const { return operands_of(words(), kOpCapability); }
bool Shader::asks_for_lengths() const { return !operands_of(words(), kOpArrayLength).empty(); }

Artifact compile_shaders(const Code& code) {
  const Source source(code);
  const bool is_given = lower_case(code.source).ends_with(".spv");
  require_program("spirv-cross", code);
  if (!is_given) require_program("glslc", code);
  Strings key{file_stamp(*find_program("spirv-cross")), is_given ? "" : toolchain_digest({"glslc"})};
  for (const Launch& launch : code.launches) key.push_back(launch.entry);
  return source.cached_build(key, [&]() -> Built {
    const BuildFolder folder(code);
    std::vector<Shader> shaders;
    if (is_given) {
      Shader shader{.spirv = source.text(), .is_given = true};
      if (shader.spirv.size() % sizeof(uint32_t) != 0 || shader.words().size() < kHeaderWords ||
          shader.words()[0] != kMagic)
        fail_as(Cause::Build, code.where, "{} is not SPIR-V; compile it with glslc, or name its source",
                display_path(code.source));
      if (!code.defines.empty() || !code.prelude.empty() || !code.flags.empty())
        fail(code.where, "SPIR-V is loaded as it is, so it takes no defines, prelude or flags; use `constants`");
      reflect(shader, folder, shader.spirv);
      return {packed(std::vector(code.launches.size(), shader))};
    }
    const Dependencies read =
        scan_includes(code, source.text(), include_anchors(code), {"-D", "-O", "-g", "-f", "-w", "-W", "--target-"});
    std::string log;
    shaders.reserve(code.launches.size());
    for (const Launch& launch : code.launches) shaders.push_back(compiled(source, folder, launch, log));
    return {packed(shaders), folder.tidied(log), read};
  });
}

}  // namespace kgauge::vulkan
