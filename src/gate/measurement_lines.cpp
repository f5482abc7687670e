// Reads SyclKittens' logs, whose measurements are lines like "LABEL: 0.1234 ms 400.0 GB/s rel_l2=1.7e-03 PASS".
#include <algorithm>
#include <cmath>

#include "gate/recording.h"
#include "stats/summary.h"

namespace kgauge {
namespace {

// The programs print milliseconds to four decimals.
constexpr double kPrintedStepUs = 0.1;

// As printf writes it, so NaN and infinity count.
std::optional<double> printed_number(const std::string& word) {
  const std::string bare = lower_case(word.starts_with('-') ? word.substr(1) : word);
  return bare == "nan" ? NAN : bare == "inf" ? INFINITY : parse_real(word);
}

// The time with which `text` starts.
std::optional<double> leading_ms(std::string_view text) {
  constexpr size_t kLongestTime = 64;
  text = trim(text).substr(0, kLongestTime);
  const size_t unit = text.find("ms");
  if (unit == std::string_view::npos || (unit + 2 < text.size() && is_letter(text[unit + 2]))) return std::nullopt;
  return printed_number(std::string(trim(text.substr(0, unit))));
}

class LogReader {
 public:
  LogReader(std::string program, Recording& recording) : program_(std::move(program)), recording_(recording) {}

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
      recording_.format = kFormat;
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
    } else if (line.size() > key.size() && line[key.size()] == '=') {
      const bool of_device = has_text(key, "DEVICE") || has_text(key, "GPU");
      if (of_device || key == "SK_ITERS" || key == "SK_WARMUP") facts_.try_emplace(key, line.substr(key.size() + 1));
      recording_.names_device |= of_device;
    } else {
      return false;
    }
    return true;
  }

  void read_measurement(std::string_view line) {
    // A label may hold colons of its own.
    size_t colon = line.find(':');
    std::optional<double> time_ms;
    while (colon != std::string_view::npos && !(time_ms = leading_ms(line.substr(colon + 1))))
      colon = line.find(':', colon + 1);
    if (!time_ms) colon = line.find(':');
    if (colon == std::string_view::npos) return;
    const Strings words = words_in(line.substr(colon + 1), " \t[]()|,;");
    const auto fail_word =
        std::find_if(words.begin(), words.end(), [](const std::string& w) { return w == "FAIL" || w == "FAILED"; });
    const bool fails = fail_word != words.end();
    // With no time, only a plain failure is a result: "0 FAIL" is a count.
    if (!time_ms && (!fails || fail_word + 1 != words.end() || (words.size() > 1 && parse_real(*(fail_word - 1)))))
      return;

    Side side{.state = Side::State::Sound, .resolution_us = kPrintedStepUs};
    const auto condemn = [&](const char* why) {
      side.raise(Side::State::Broken,
                 fmt::format("{}{}: {}", why, trial_.empty() ? "" : " in trial " + trial_, trim(line)));
    };
    if (fails) condemn("it failed its check");
    if (time_ms && !(std::isfinite(*time_ms * 1000) && *time_ms >= 0)) condemn("its time is not a time");
    read_errors(words, side);
    for (const auto& [name, error] : side.errors) {
      if (!std::isfinite(error.size)) condemn("its error is not finite");
    }
    if (side.sound()) side.times_us = {std::max(*time_ms * 1000, kPrintedStepUs / 2)};
    const std::string label = join(words_in(line.substr(0, colon)), " ");
    trial_results_.add(
        {.id = program_.empty() ? label : program_ + "|" + label, .benchmark = program_, .kernel = label}, side);
  }

  static void read_errors(const Strings& words, Side& side) {
    for (size_t i = 0; i < words.size(); ++i) {
      for (const std::string name : {"rel_l2", "max_err"}) {
        if (!words[i].starts_with(name + "=")) continue;
        const std::string value = words[i].substr(name.size() + 1);
        if (const auto size = printed_number(value.empty() && i + 1 < words.size() ? words[i + 1] : value))
          side.errors[name] = {*size};
      }
    }
  }

  // A label that comes twice in a marked trial gives one time. In a log with no marks, each line is a trial.
  void end_trial() {
    for (const CaseName& name : trial_results_.names()) {
      Side side = trial_results_.side_of(name);
      if (marked_ && !side.times_us.empty()) side.times_us = {median_of(side.times_us)};
      recording_.add(name, side);
      recording_.format = kFormat;
    }
    trial_results_ = {};
  }

  static constexpr const char* kFormat = "a SyclKittens log";
  std::string program_, trial_;
  Recording& recording_;
  Recording trial_results_;
  std::map<std::string, std::string> facts_;
  bool marked_ = false;
};

}  // namespace

void read_measurement_lines(std::string_view text, const std::string& program, Recording& recording) {
  LogReader(program, recording).read(text);
}

}  // namespace kgauge
