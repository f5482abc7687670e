#include "device/cpu/machine_code.h"

#include <algorithm>
#include <map>

#include "base/process.h"

namespace kgauge {
namespace {

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::any_of(parts.begin(), parts.end(), [&](std::string_view part) { return has_text(text, part); });
}

// "file:12", with anything after the number. The file is empty if it is not the user's.
std::optional<Location> place_at_start(const std::string& text, const UsersFile& users_file) {
  for (size_t colon = text.find(':'); colon != std::string::npos; colon = text.find(':', colon + 1)) {
    if (colon + 1 < text.size() && is_digit(text[colon + 1]))
      return Location{users_file(text.substr(0, colon)), std::atoi(text.c_str() + colon + 1)};
  }
  return std::nullopt;
}

enum class Width { Plain, ScalarFloat, VectorMove, VectorArithmetic };

Width width_of(const std::string& mnemonic, const std::string& operands) {
  const bool computes =
      has_any(mnemonic, {"add", "sub", "mul", "div", "max", "min", "sqrt", "mla", "mls", "dot", "dp"});
  const bool on_xmm = has_text(operands, "%xmm");
  const bool is_scalar = on_xmm && (mnemonic.ends_with("ss") || mnemonic.ends_with("sd") || mnemonic.ends_with("sh")) &&
                         !mnemonic.starts_with("vp") && !mnemonic.starts_with('p');
  const bool is_vector = has_any(operands, {"%ymm", "%zmm", "%tmm"}) ||
                         has_any(mnemonic + operands, {".16b", ".8h", ".4s", ".2d", ".s,", ".d,", ".h,"}) ||
                         (on_xmm && !is_scalar && (computes || has_text(mnemonic, "ups") || has_text(mnemonic, "dqu")));
  if (is_vector) return computes ? Width::VectorArithmetic : Width::VectorMove;
  return computes && (is_scalar || mnemonic.starts_with('f')) ? Width::ScalarFloat : Width::Plain;
}

bool is_jump(const std::string& mnemonic) {
  return mnemonic.starts_with('j') || mnemonic == "b" || mnemonic.starts_with("b.") || mnemonic.starts_with("cb") ||
         mnemonic.starts_with("tbz") || mnemonic.starts_with("tbnz");
}

class ObjdumpReader {
 public:
  explicit ObjdumpReader(const UsersFile& users_file) : users_file_(users_file) {}

  std::vector<CompiledFunction> read(const std::string& text) {
    for (const std::string& line : split(text, '\n')) {
      if (line.ends_with(">:") && has_text(line, " <") && !line.starts_with(' ')) {
        finish_function();
        const size_t start = line.find('<') + 1;
        functions_.push_back({line.substr(start, line.size() - 2 - start)});
      } else if (line.starts_with('/') || line.starts_with("; /")) {
        // Code from a system header goes to the user's line before it.
        const std::optional<Location> place = place_at_start(line.substr(line.find('/')), users_file_);
        if (place && !place->file.empty()) where_ = *place;
      } else if (line.starts_with(' ') && !functions_.empty()) {
        read_instruction(words_in(line));
      }
    }
    finish_function();
    return std::move(functions_);
  }

 private:
  void read_instruction(const Strings& words) {
    if (words.size() < 2 || !words[0].ends_with(':')) return;
    std::vector<Instruction>& all = functions_.back().instructions;
    all.push_back({.offset = std::strtoull(words[0].c_str(), nullptr, 16), .where = where_});
    const auto label = std::find_if(words.begin() + 2, words.end(), [](auto& word) { return word.starts_with('<'); });
    widths_.push_back(width_of(words[1], join({words.begin() + 2, label}, " ")));
    if (!is_jump(words[1]) || label == words.end()) return;
    const uint64_t target = std::strtoull(std::prev(label)->c_str(), nullptr, 16);
    if (target >= all[0].offset) add_loop(loops_, all.back().offset, target);
  }

  void finish_function() {
    if (functions_.empty()) return;
    std::vector<Instruction>& all = functions_.back().instructions;
    set_depths(functions_.back(), loops_);
    // The outer ones first, so that the inner ones have the last word.
    std::sort(loops_.begin(), loops_.end(), [](Loop a, Loop b) { return a.last - a.first > b.last - b.first; });
    for (const Loop& loop : loops_) {
      std::map<Width, int> counts;
      for (size_t i = 0; i < all.size(); ++i) counts[widths_[i]] += loop.holds(all[i]) ? 1 : 0;
      // A compiler that must add in order loads whole vectors, and then adds their lanes one by one.
      const bool is_vectorised = counts[Width::VectorMove] + counts[Width::VectorArithmetic] > 0 &&
                                 counts[Width::ScalarFloat] <= counts[Width::VectorArithmetic];
      for (Instruction& each : all) {
        if (loop.holds(each)) each.kind = is_vectorised ? InstructionKind::VectorLoop : InstructionKind::ScalarLoop;
      }
    }
    loops_.clear();
    widths_.clear();
    where_ = {};
  }

  const UsersFile& users_file_;
  std::vector<CompiledFunction> functions_;
  std::vector<Loop> loops_;
  std::vector<Width> widths_;  // of the last function's instructions
  Location where_;
};

}  // namespace

Strings remark_flags(const std::string& compiler_version) {
  if (has_text(compiler_version, "clang"))
    return {"-gline-tables-only", "-Rpass-analysis=loop-vectorize", "-fno-caret-diagnostics"};
  return {"-g1", "-fopt-info-vec-missed"};
}

std::vector<Remark> take_remarks(std::string& log, const UsersFile& users_file) {
  std::vector<Remark> remarks;
  Strings kept;
  Location loop;
  bool within = false;  // gcc's remarks may run over several lines
  for (const std::string& line : split(log, '\n')) {
    const size_t at = std::min(line.find(": missed: "), line.find(": remark: "));
    within = at != std::string::npos || (within && (line.empty() || line.starts_with(' ')));
    if (!within) kept.push_back(line);
    if (at == std::string::npos) continue;
    const Location where = place_at_start(line, users_file).value_or(Location{});
    std::string text(trim(split(line.substr(line.find(": ", at + 2) + 2), '[')[0]));
    // gcc names the loop, and then the reason at the line of the statement that is in the way.
    if (text == "couldn't vectorize loop") {
      loop = where;
      continue;
    }
    const Location owner = has_text(line, ": remark: ") ? where : std::exchange(loop, {});
    for (const char* start : {"loop not vectorized: ", "not vectorized: "}) text = replace_all(text, start, "");
    // What follows a colon is in the compiler's own intermediate language.
    text = text.substr(0, std::min(text.find(": "), text.find(" _")));
    while (text.ends_with('.') || text.ends_with(':')) text.pop_back();
    if (!owner.file.empty() && !text.empty()) add_unique(remarks, {owner, text});
  }
  log = join(kept, "\n");
  return remarks;
}

Listing disassemble_library(const std::string& path, const UsersFile& users_file) {
  if (!find_program("objdump")) return {.absence = "there are no lines or loops without objdump; install binutils"};
  const Watched ran = run_attached({{"objdump", "-d", "-l", "-C", "--no-show-raw-insn", path}, {}, {"LC_ALL=C"}});
  if (!ran.succeeded())
    return {.absence = fmt::format("objdump cannot read the code ({}); install a newer binutils", trim(ran.err))};
  return {read_objdump(ran.out, users_file)};
}

std::vector<CompiledFunction> read_objdump(const std::string& text, const UsersFile& users_file) {
  return ObjdumpReader(users_file).read(text);
}

}  // namespace kgauge
