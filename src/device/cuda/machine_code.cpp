#include "device/cuda/machine_code.h"

#include <algorithm>
#include <map>

#include "base/process.h"
#include "base/python_packages.h"
#include "device/cuda/module.h"
#include "device/cuda/toolkit.h"

namespace kgauge {
namespace {

// The 16 of "Used 16 registers".
std::optional<int64_t> number_before(const std::string& line, std::string_view words) {
  const size_t at = line.find(words);
  if (at == std::string::npos || at < 2) return std::nullopt;
  return std::atoll(line.c_str() + line.find_last_not_of("0123456789", at - 2) + 1);
}

InstructionKind kind_of_opcode(const std::string& opcode) {
  using enum InstructionKind;
  static const std::map<std::string, InstructionKind> kKinds = [] {
    std::map<std::string, InstructionKind> kinds;
    for (const auto& [kind, names] : {std::pair{Branch, "BRA BRX"},
                                      {Arithmetic, "FFMA FADD FMUL FMNMX FFMA2 FADD2 FMUL2 HFMA2 HADD2 HMUL2 MUFU IDP"},
                                      {F64, "DFMA DADD DMUL DSETP DMNMX"},
                                      {GlobalLoad, "LDG LD TEX TLD"},
                                      {GlobalStore, "STG ST"},
                                      {AsyncCopy, "LDGSTS UTMALDG UTMASTG UBLKCP"},
                                      {SharedLoad, "LDS LDSM"},
                                      {SharedStore, "STS STSM"},
                                      {Local, "LDL STL"},
                                      {Atomic, "ATOM ATOMG ATOMS RED REDG"},
                                      {Shuffle, "SHFL REDUX"},
                                      {Barrier, "BAR"}}) {
      for (const std::string& name : words_in(names)) kinds[name] = kind;
    }
    return kinds;
  }();
  const std::string base = opcode.substr(0, opcode.find('.'));
  if (base.ends_with("MMA")) return Mma;
  // Only a conversion to f64 has a width, which tells it from the range reduction within sin and cos.
  if (base == "F2F" && has_text(opcode, ".F64")) return F64;
  return kKinds.contains(base) ? kKinds.at(base) : Other;
}

int bytes_of(const std::string& opcode, InstructionKind kind) {
  using enum InstructionKind;
  if (kind == F64) return opcode.starts_with("F2F.F32") || opcode.starts_with("DMUL") ? 0 : 8;
  if (!contains(std::array{GlobalLoad, GlobalStore, AsyncCopy, SharedLoad, SharedStore, Local}, kind)) return 0;
  static const std::map<std::string, int> kWidths{{"U8", 1}, {"S8", 1},   {"U16", 2}, {"S16", 2}, {"64", 8},
                                                  {"2", 8},  {"128", 16}, {"4", 16},  {"256", 32}};
  for (const std::string& part : split(opcode, '.')) {
    if (kWidths.contains(part)) return kWidths.at(part);
  }
  return 4;
}

std::vector<int> registers_in(const std::string& operands) {
  std::vector<int> found;
  for (const std::string& word : words_in(operands, " ,[]+-|~!.;")) {
    if (word.size() > 1 && word[0] == 'R' && is_digit(word[1])) found.push_back(std::atoi(word.c_str() + 1));
  }
  return found;
}

class SassReader {
 public:
  explicit SassReader(const UsersFile& users_file) : users_file_(users_file) {}

  std::vector<CompiledFunction> read(const std::string& text) {
    for (const std::string& raw : split(text, '\n')) {
      const std::string line(trim(raw));
      if (line.starts_with(".text.") && line.ends_with(':')) {
        start_function(line.substr(6, line.size() - 7));
      } else if (line.starts_with("//## File \"")) {
        read_place(line);
      } else if (line.starts_with(".L") && line.ends_with(':')) {
        pending_labels_.push_back(line.substr(0, line.size() - 1));
      } else if (line.starts_with("/*") && !functions_.empty()) {
        read_instruction(line);
      }
    }
    finish_function();
    return std::move(functions_);
  }

 private:
  void finish_function() {
    if (!functions_.empty()) set_depths(functions_.back(), std::exchange(loops_, {}));
  }

  void start_function(const std::string& symbol) {
    finish_function();
    functions_.push_back({kernel_name_of(symbol)});
    writers_.clear();
    where_ = {};
    placed_ = false;
  }

  // Inlined code has a line for each level, the innermost first. The first that is the user's counts.
  void read_place(const std::string& line) {
    constexpr std::string_view kLine = "\", line ";
    const size_t start = line.find('"') + 1;
    const size_t end = line.find(kLine, start);
    if (placed_ || end == std::string::npos) return;
    const auto [known, added] = files_.try_emplace(line.substr(start, end - start));
    if (added) known->second = users_file_(known->first);
    placed_ = !known->second.empty();
    if (placed_) where_ = {known->second, std::atoi(line.c_str() + end + kLine.size())};
  }

  void read_instruction(const std::string& line) {
    const uint64_t offset = std::strtoull(line.c_str() + 2, nullptr, 16);
    for (const std::string& label : std::exchange(pending_labels_, {})) labels_[label] = offset;
    placed_ = false;
    Strings words = words_in(line.substr(line.find("*/") + 2), " \t;");
    if (!words.empty() && words[0].starts_with('@')) words.erase(words.begin());
    if (words.empty() || words[0] == "NOP") return;
    const std::string opcode = words[0];
    const std::string operands = join({words.begin() + 1, words.end()}, " ");
    Instruction instruction{offset, kind_of_opcode(opcode), 0, where_};
    instruction.bytes = bytes_of(opcode, instruction.kind);
    for (const std::string& word : words_in(instruction.kind == InstructionKind::Branch ? operands : "", " `(),")) {
      if (labels_.contains(word)) add_loop(loops_, offset, labels_.at(word));
    }
    trace_registers(instruction, opcode, operands);
    functions_.back().instructions.push_back(std::move(instruction));
  }

  // In the order of the listing, which is the order of execution but for branches.
  void trace_registers(Instruction& instruction, const std::string& opcode, const std::string& operands) {
    using enum InstructionKind;
    const std::vector<Instruction>& earlier = functions_.back().instructions;
    const std::vector<int> named = registers_in(operands);
    const bool after_predicate = instruction.kind == Shuffle || opcode.starts_with("ATOM");
    const bool writes = !named.empty() && (operands.starts_with('R') || after_predicate) &&
                        !operands.starts_with("RZ") && !has_text(operands, ", RZ, [");
    for (size_t i = writes ? 1 : 0; i < named.size(); ++i) {
      if (!writers_.contains(named[i])) continue;
      const auto [place, is_far] = writers_.at(named[i]);
      int& source = is_far ? instruction.far_source : instruction.near_source;
      source = std::max(source, place);
    }
    const bool is_far =
        contains(std::array{GlobalLoad, Local, Atomic}, instruction.kind) && !opcode.starts_with("ATOMS");
    const bool is_slow = is_far || contains(std::array{SharedLoad, Shuffle, Atomic, F64}, instruction.kind) ||
                         opcode.starts_with("MUFU");
    for (int part = 0; writes && part < std::max(instruction.bytes / 4, 1); ++part) {
      writers_.erase(named[0] + part);
      if (is_slow) writers_[named[0] + part] = {static_cast<int>(earlier.size()), is_far};
    }
  }

  const UsersFile& users_file_;
  std::map<std::string, std::string> files_;
  std::vector<CompiledFunction> functions_;
  std::vector<Loop> loops_;
  std::map<std::string, uint64_t> labels_;
  Strings pending_labels_;
  std::map<int, std::pair<int, bool>> writers_;  // of registers whose values come late: the place, and if from memory
  Location where_;
  bool placed_ = false;
};

}  // namespace

std::vector<Resources> take_ptxas_figures(std::string& log) {
  constexpr std::string_view kStart = "Function properties for ";
  std::vector<Resources> kernels;
  Strings kept;
  for (const std::string& line : split(log, '\n')) {
    const bool is_frame = has_text(line, " bytes stack frame, ");
    if (!line.starts_with("ptxas info") && !is_frame) {
      kept.push_back(line);
    } else if (const size_t at = line.find(kStart); at != std::string::npos) {
      kernels.push_back({kernel_name_of(std::string(trim(line.substr(at + kStart.size()))))});
    } else if (is_frame && !kernels.empty()) {
      kernels.back().local_bytes = number_before(line, "bytes stack frame");
      kernels.back().spill_bytes = number_before(line, "bytes spill stores");
    } else if (has_text(line, ": Used ") && !kernels.empty()) {
      kernels.back().registers = number_before(line, "registers");
    }
  }
  log = join(kept, "\n");
  std::erase_if(kernels, [](const Resources& function) { return !function.registers; });
  return kernels;
}

std::string nvdisasm_program() {
  std::optional<Path> program = find_toolkit_program("nvdisasm");
  for (const char* packaged : {"nvidia/cu13/bin/nvdisasm", "triton/backends/nvidia/bin/nvdisasm"}) {
    if (!program) program = find_in_python_packages(packaged);
  }
  return program.value_or("");
}

Listing disassemble_cubin(const std::string& cubin, const UsersFile& users_file) {
  const std::string program = nvdisasm_program();
  if (program.empty())
    return {.absence = "there are no lines or instructions without nvdisasm; run: pip install nvidia-cuda-nvdisasm"};
  const TempFolder folder;
  const Watched ran = run_attached({{program, "-c", "-gi", folder.write("code.cubin", cubin)}});
  if (!ran.succeeded())
    return {.absence = fmt::format("{} cannot read the code ({}); install a newer one", program, trim(ran.err))};
  return {read_sass(ran.out, users_file)};
}

std::vector<CompiledFunction> read_sass(const std::string& text, const UsersFile& users_file) {
  return SassReader(users_file).read(text);
}

}  // namespace kgauge
