#include "gate/log_line.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace kgauge {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
// Nothing that a line says of its result comes later than this.
constexpr size_t kLongestRead = 4096;

bool is_word_part(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

// As printf writes it, so NaN and infinity count.
std::optional<double> printed_number(const std::string& word) {
  const std::string bare = lower_case(word.starts_with('-') ? word.substr(1) : word);
  return bare == "nan" ? NAN : bare == "inf" ? INFINITY : parse_real(word);
}

struct PrintedTime {
  double time_us, step_us;
};

// The value of the last digit. A program that leaves out trailing zeros prints 2 or 1.5 for a time that is exact.
double step_us(const std::string& number, double unit_us) {
  constexpr double kUsualStepUs = 0.1;
  const size_t exponent = std::min(lower_case(number).find('e'), number.size());
  const size_t point = std::min(number.find('.'), exponent);
  const auto decimals = static_cast<double>(exponent - std::min(point + 1, exponent));
  if (unit_us >= 1000 && point == 1 && decimals < 2) return kUsualStepUs;
  return unit_us *
         std::pow(10, parse_real(number.substr(std::min(exponent + 1, number.size()))).value_or(0) - decimals);
}

// "12.5 us", or the middle of percentiles: "40/42/45 us".
std::optional<PrintedTime> leading_time(std::string_view text) {
  static const std::vector<std::pair<Strings, double>> kUnits{
      {{"ns", "nsec", "nsecs", "nanoseconds"}, 1e-3},
      {{"us", "\xC2\xB5s", "\xCE\xBCs", "usec", "usecs", "microseconds"}, 1},
      {{"ms", "msec", "msecs", "milliseconds"}, 1e3},
      {{"s", "sec", "secs", "seconds"}, 1e6}};
  constexpr size_t kLongestTime = 64;
  text = trim(text).substr(0, kLongestTime);
  size_t end = text.find_first_not_of("0123456789.eE+-/");
  if (const std::string word = lower_case(text.substr(std::min(end, text.size()), 3)); word == "nan" || word == "inf")
    end += 3;
  if (end == 0 || end >= text.size()) return std::nullopt;
  const Strings numbers = split(text.substr(0, end), '/');
  const std::string& number = numbers[numbers.size() / 2];
  const std::optional<double> value = numbers.size() % 2 == 1 ? printed_number(number) : std::nullopt;
  const std::string_view rest = trim(text.substr(end));
  for (const auto& [spellings, unit_us] : kUnits) {
    for (const std::string& unit : spellings) {
      if (value && rest.starts_with(unit) && (rest.size() == unit.size() || !is_word_part(rest[unit.size()])))
        return PrintedTime{*value * unit_us, step_us(number, unit_us)};
    }
  }
  return std::nullopt;
}

// The words of the line, whatever punctuation touches them.
Strings bare_words(std::string_view line) {
  std::string spaced(line);
  std::replace_if(
      spaced.begin(), spaced.end(), [](char c) { return !is_word_part(c); }, ' ');
  return words_in(spaced);
}

bool is_failure(const std::string& word) {
  return word == "FAIL" || word == "FAILED" || word == "FAILURE" || word == "FAILURES";
}

// "9 PASS, 0 FAIL", "FAILED: 0" and the heading "PASS/FAIL" report no failure. "row 0 FAIL" does.
bool reports_failure(std::string_view line, bool has_time) {
  const Strings words = bare_words(replace_all(std::string(line), "PASS/FAIL", ""));
  const bool counts = std::any_of(words.begin(), words.end(),
                                  [](const std::string& word) { return lower_case(word).starts_with("pass"); });
  for (size_t i = 0; i < words.size(); ++i) {
    if (!is_failure(words[i])) continue;
    const bool none_before =
        i > 0 && words[i - 1] == "0" && (counts || i == 1) && (i + 1 == words.size() || !parse_real(words[i + 1]));
    const bool none_after =
        i + 1 < words.size() && words[i + 1] == "0" && (counts || i + 2 == words.size()) &&
        (has_text(line, words[i] + ": 0") || has_text(line, words[i] + "=0") || has_text(line, words[i] + " = 0"));
    if (has_time || !(none_before || none_after)) return true;
  }
  return false;
}

// The words before the first figure, which would differ from trial to trial.
std::string label_from(std::string_view text) {
  Strings words = words_in(text);
  for (size_t i = 1; i < words.size(); ++i) {
    const std::string value = words[i].substr(words[i].rfind('=') + 1);
    const bool is_real = parse_real(value) && value.find_first_of(".e") != kNowhere && has_text(words[i], "=");
    if (is_real || has_text(words[i], "/s") || (i + 1 < words.size() && has_text(words[i + 1], "/s"))) words.resize(i);
  }
  std::erase_if(words, [](const std::string& word) { return word == "PASS" || is_failure(word); });
  std::string label = join(words, " ");
  label.erase(label.find_last_not_of(":=,| ") + 1);
  return label;
}

// "rel_l2=1e-3", or one for each output: "rel_l2 dQ=1e-3 dK=2e-3".
std::map<std::string, double> errors_in(std::string_view text) {
  const Strings words = words_in(text, " \t[]()|,;");
  std::map<std::string, double> errors;
  std::string heading;
  for (size_t i = 0; i < words.size(); ++i) {
    const size_t equals = words[i].find_first_of("=:");
    const std::string name = words[i].substr(0, equals);
    const bool is_error = name.starts_with("rel_l2") || name.starts_with("max_err");
    const std::string value = equals == kNowhere ? "" : words[i].substr(equals + 1);
    const bool value_follows = value.empty() && i + 1 < words.size() && printed_number(words[i + 1]);
    const std::optional<double> size = printed_number(value_follows ? words[i + 1] : value);
    if (size && (is_error || (!heading.empty() && equals != kNowhere)))
      errors[is_error ? name : heading + " " + name] = *size;
    if (is_error || equals == kNowhere) heading = is_error && !size ? name : "";
    i += value_follows && (is_error || equals != kNowhere) ? 1 : 0;
  }
  return errors;
}

}  // namespace

LogLine read_log_line(std::string_view whole) {
  const std::string_view line = whole.substr(0, kLongestRead);
  LogLine read;
  std::optional<PrintedTime> time;
  // A label may hold colons of its own.
  size_t label_end = line.find(':');
  while (label_end != kNowhere && !(time = leading_time(line.substr(label_end + 1))))
    label_end = line.find(':', label_end + 1);
  if (time) read.label = join(words_in(line.substr(0, label_end)), " ");

  const Strings words = bare_words(line);
  read.passes = contains(words, "PASS") || contains(words, "PASSED");
  // Elsewhere in a line, a time is a result only beside a verdict or a rate.
  const bool is_result = read.passes || std::any_of(words.begin(), words.end(), is_failure) || has_text(line, "B/s") ||
                         has_text(line, "FLOP");
  for (size_t at = 1; !time && is_result && at < line.size(); ++at) {
    if (!has_text(" \t=([", line.substr(at - 1, 1)) || !is_digit(line[at]) || !(time = leading_time(line.substr(at))))
      continue;
    label_end = line[at - 1] == '=' ? line.find_last_of(" \t", at - 1) + 1 : at - 1;
    read.label = label_from(line.substr(0, label_end));
  }
  read.fails = reports_failure(whole, time.has_value());
  if (time) {
    read.time_us = time->time_us;
    read.resolution_us = time->step_us;
  } else {
    label_end = std::min(line.find(':'), line.size());
    read.label = label_from(line.substr(0, label_end));
    if (read.label.empty()) read.label = trim(line);
  }
  read.errors = errors_in(line);
  return read;
}

}  // namespace kgauge
