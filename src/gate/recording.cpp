#include "gate/recording.h"

#include <algorithm>
#include <set>

namespace kgauge {
namespace {

// Tools colour their output, and logs keep that.
std::string without_colours(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size();) {
    const size_t start = std::min(text.find("\x1b[", at), text.size());
    plain += text.substr(at, start - at);
    at = std::min(text.find_first_not_of("0123456789;", start + 2), text.size()) + 1;
  }
  return plain;
}

}  // namespace

void Recording::add(const CaseName& name, const Side& side) {
  const auto [place, added] = sides_.try_emplace({name.id, name.device});
  if (added) names_.push_back(name);
  place->second.absorb(side);
}

Side Recording::side_of(const CaseName& name) const {
  const auto found = sides_.find({name.id, name.device});
  Side side = found != sides_.end() ? found->second : Side{};
  for (const std::string& program : {name.benchmark, std::string()}) {
    if (const auto fate = programs.find(program); fate != programs.end())
      side.raise(fate->second.state, fate->second.reason);
  }
  return side;
}

bool Recording::explains_exit(double code) const {
  constexpr int kFirstFatalCode =
      124;  // from here up, it is a shell's word for a timeout, a missing program or a signal
  // kgauge's own word for a run in which every case was skipped or filtered out.
  constexpr int kNothingRanCode = 3;
  if (code == kNothingRanCode && has_text(format, "kgauge")) return true;
  return code > 0 && code < kFirstFatalCode &&
         std::any_of(names_.begin(), names_.end(), [&](const CaseName& name) { return side_of(name).broken(); });
}

void Recording::move_to(const std::string& device) {
  const auto sides = std::exchange(sides_, {});
  for (CaseName& name : names_) {
    sides_[{name.id, device}] = sides.at({name.id, name.device});
    name.device = device;
  }
}

Recording read_recording(std::string_view text, const std::string& file, const std::string& program) {
  Recording recording;
  const std::string plain = without_colours(without_bom(text));
  read_json_results(plain, file, recording);
  // Beside JSON, a line that looks like a measurement is the program's chatter.
  if (recording.format.empty()) read_measurement_lines(plain, program, recording);
  return recording;
}

std::vector<CaseName> names_in(const Both<Recording>& recordings) {
  std::vector<CaseName> names;
  std::set<std::pair<std::string, std::string>> seen;
  std::set<std::string> programs{""};
  for (const bool is_head : {true, false}) {
    for (const CaseName& name : recordings.of(is_head).names()) {
      if (seen.emplace(name.id, name.device).second) names.push_back(name);
      programs.insert(name.benchmark);
    }
  }
  for (const bool is_head : {true, false}) {
    for (const auto& [program, fate] : recordings.of(is_head).programs) {
      if (programs.insert(program).second) names.push_back({.id = program, .benchmark = program});
    }
  }
  return names;
}

}  // namespace kgauge
