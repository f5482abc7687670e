// Reads SyclKittens' logs, whose measurements are lines like "LABEL: 0.1234 ms 400.0 GB/s rel_l2=1.7e-03 PASS".
#include <algorithm>
#include <cmath>

#include "gate/log_line.h"
#include "gate/outputs.h"
#include "stats/summary.h"

namespace kgauge {
namespace {

class LogReader {
 public:
  LogReader(std::string program, Recording& recording)
      : program_(std::move(program)), recording_(recording), beside_json_(recording.format != ResultFormat::None) {}

  void read(std::string_view text) {
    for (const std::string& line : split(replace_all(std::string(text), "\r", "\n"), '\n')) {
      if (!trim(line).starts_with("SK_") || !read_marker(std::string(trim(line)))) read_measurement(line);
    }
    end_trial();
    for (const auto& [name, value] : facts_) recording_.facts.push_back({name, value});
  }

 private:
  static std::string field(const std::string& line, const std::string& name, bool to_the_end = false) {
    const size_t at = line.find(" " + name + "=");
    if (at == std::string::npos) return "";
    const std::string rest = line.substr(at + name.size() + 2);
    return to_the_end ? rest : rest.substr(0, rest.find_first_of(" \t"));
  }

  bool read_marker(const std::string& line) {
    const std::string key = line.substr(0, line.find_first_of(" \t=:"));
    const std::string label = field(line, "label");
    const auto settle = [&](Side::State state, const std::string& why) {
      recording_.programs[label].raise(state, why);
      if (!beside_json_) recording_.format = ResultFormat::Lines;
    };
    if (key == "SK_TRIAL") {
      end_trial();
      program_ = label;
      trial_ = field(line, "trial");
      marked_ = true;
    } else if (key == "SK_TRIAL_TIMEOUT") {
      settle(Side::State::Broken,
             fmt::format("trial {} timed out after {}", field(line, "trial"), field(line, "after")));
    } else if (key == "SK_TRIAL_NONZERO_EXIT") {
      if (label != program_ || !trial_results_.explains_exit(parse_real(field(line, "rc")).value_or(-1)))
        settle(Side::State::Broken,
               fmt::format("trial {} exited with code {}", field(line, "trial"), field(line, "rc")));
    } else if (key == "SK_CASE_SKIPPED") {
      settle(Side::State::Skipped, field(line, "reason", true));
    } else if (line.size() > key.size() && line[key.size()] == '=' && !read_log_line(line).fails) {
      const bool of_device = has_text(key, "DEVICE") || has_text(key, "GPU");
      if (of_device || key == "SK_ITERS" || key == "SK_WARMUP") facts_.try_emplace(key, line.substr(key.size() + 1));
      recording_.names_device |= of_device;
    } else {
      return false;
    }
    return true;
  }

  void read_measurement(std::string_view line) {
    const LogLine read = read_log_line(line);
    if (!read.fails && (!read.time_us || (beside_json_ && !read.passes))) return;
    Side side{.state = Side::State::Sound, .resolution_us = read.resolution_us};
    const auto condemn = [&](const char* why) {
      constexpr size_t kLongestShown = 500;
      side.raise(Side::State::Broken, fmt::format("{}{}: {}", why, trial_.empty() ? "" : " in trial " + trial_,
                                                  trim(line).substr(0, kLongestShown)));
    };
    if (read.fails) condemn("it failed its check");
    if (read.time_us && !(std::isfinite(*read.time_us) && *read.time_us >= 0)) condemn("its time is not a time");
    for (const auto& [name, size] : read.errors) {
      side.errors[name] = {size};
      if (!std::isfinite(size)) condemn("its error is not finite");
    }
    if (side.sound()) side.times_us = {std::max({*read.time_us, read.resolution_us / 2, 1e-6})};
    trial_results_.add({.id = program_.empty() ? read.label : program_ + "|" + read.label,
                        .benchmark = program_,
                        .kernel = read.label},
                       side);
  }

  // A label that comes twice in a marked trial gives one time. In a log with no marks, each line is a trial.
  void end_trial() {
    for (const CaseName& name : trial_results_.names()) {
      Side side = trial_results_.side_of(name);
      if (marked_ && !side.times_us.empty()) side.times_us = {median_of(side.times_us)};
      recording_.add(name, side);
      if (!beside_json_) recording_.format = ResultFormat::Lines;
    }
    trial_results_ = {};
  }

  std::string program_, trial_;
  Recording& recording_;
  bool beside_json_;
  Recording trial_results_;
  std::map<std::string, std::string> facts_;
  bool marked_ = false;
};

}  // namespace

void read_measurement_lines(std::string_view text, const std::string& program, Recording& recording) {
  LogReader(program, recording).read(text);
}

}  // namespace kgauge
