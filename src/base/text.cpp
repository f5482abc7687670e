#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cmath>
#include <cstdlib>
#ifdef __APPLE__
#include <xlocale.h>
#endif

#ifdef __APPLE__
#include <xlocale.h>
#endif

namespace kgauge {
namespace {

// Edits needed to turn one word into the other. Swapping two neighbours counts as one.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

bool is_word_character(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

}  // namespace

std::optional<double> parse_real(const std::string& text) {
  // Apple's standard library has no from_chars for doubles.
  static locale_t plain = ::newlocale(LC_ALL_MASK, "C", nullptr);
  char* stop = nullptr;
  const double number = ::strtod_l(text.c_str(), &stop, plain);
  if (text.empty() || stop != text.c_str() + text.size() || !std::isfinite(number)) return std::nullopt;
  return number;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

Strings split(std::string_view text, char separator) {
  Strings parts;
  for (size_t start = 0;;) {
    const size_t end = text.find(separator, start);
    parts.emplace_back(text.substr(start, end - start));
    if (end == std::string_view::npos) return parts;
    start = end + 1;
  }
}

Strings words_in(std::string_view text, std::string_view separators) {
  Strings words;
  for (size_t at = 0; (at = text.find_first_not_of(separators, at)) != std::string_view::npos;) {
    const size_t end = std::min(text.find_first_of(separators, at), text.size());
    words.emplace_back(text.substr(at, end - at));
    at = end;
  }
  return words;
}

std::string join(const Strings& parts, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) text.append(i > 0 ? separator : "").append(parts[i]);
  return text;
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  if (from.empty()) return text;
  std::string replaced;
  size_t done = 0;
  for (size_t at = 0; (at = text.find(from, done)) != std::string::npos; done = at + from.size())
    replaced.append(text, done, at - done).append(to);
  return replaced.append(text, done);
}

std::string_view without_bom(std::string_view text) { return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text; }

bool is_utf16(std::string_view text) { return text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"); }

bool has_text(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && std::all_of(text.begin(), text.end(), is_word_character);
}

std::string suggest(std::string_view unknown, const Strings& known) {
  constexpr size_t kLongestCompared = 128;  // keeps the quadratic distance cheap on absurd names
  constexpr size_t kMostListed = 40;        // all the dtypes, but not all the tensors of a model
  if (known.empty()) return "none is defined";
  const std::string typed = lower_case(unknown.substr(0, kLongestCompared));
  const std::string* nearest = nullptr;
  size_t least = (typed.size() + 1) / 3 + 1;  // further off than a third of the word is a guess, not a typo
  for (const std::string& name : known) {
    const size_t distance = edit_distance(typed, lower_case(name.substr(0, kLongestCompared)));
    if (distance < least) {
      least = distance;
      nearest = &name;
    }
  }
  if (nearest != nullptr) return fmt::format("did you mean '{}'?", *nearest);
  if (known.size() <= kMostListed) return "use one of: " + join(known, ", ");
  return fmt::format("use one of: {}, or {}", join({known.begin(), known.begin() + kMostListed}, ", "),
                     count_of(static_cast<int64_t>(known.size() - kMostListed), "other"));
}

std::string count_of(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string human_bytes(double size_bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  size_t unit = 0;
  for (; size_bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) size_bytes /= 1024;
  return fmt::format("{:.{}f} {}", size_bytes, unit == 0 ? 0 : 1, kUnits[unit]);
}

std::string shell_quote(std::string_view word) {
  const auto plain = [](char c) { return is_word_character(c) || has_text("-+=/.,:@%", {&c, 1}); };
  if (!word.empty() && std::all_of(word.begin(), word.end(), plain)) return std::string(word);
  return "'" + replace_all(std::string(word), "'", "'\\''") + "'";
}

std::string environment(const char* name, std::string_view fallback) {
  const char* value = std::getenv(name);
  return std::string(value != nullptr && *value != '\0' ? value : fallback);
}

}  // namespace kgauge
