// Small string helpers for messages and for text that people type.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kgauge {

using Strings = std::vector<std::string>;

// These go by ASCII, whatever locale the program that holds kgauge has set.
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
// Nothing unless the whole text is one finite number. The decimal sign is a point in every locale.
std::optional<double> parse_real(const std::string& text);

std::string lower_case(std::string_view text);
std::string_view trim(std::string_view text);
Strings split(std::string_view text, char separator);
// The parts between any of the separators, without the empty ones.
Strings words_in(std::string_view text, std::string_view separators = " \t\r\f\v");
std::string join(const Strings& parts, std::string_view separator);
std::string replace_all(std::string text, std::string_view from, std::string_view to);
std::string_view without_bom(std::string_view text);
// By its byte order mark.
bool is_utf16(std::string_view text);
bool has_text(std::string_view text, std::string_view part);
bool is_identifier(std::string_view text);

// The end of a message about an unknown name: "did you mean 'x'?", or else the names that there are.
std::string suggest(std::string_view unknown, const Strings& known);

// "1 row", "3 rows".
std::string count_of(int64_t count, std::string_view noun);
std::string human_bytes(double size_bytes);

// One word of a command that a person can paste into a POSIX shell.
std::string shell_quote(std::string_view word);

// The variable's value, or `fallback` when it is unset or empty.
std::string environment(const char* name, std::string_view fallback = "");

template <typename Range, typename Item>
bool contains(const Range& range, const Item& item) {
  for (const auto& each : range) {
    if (each == item) return true;
  }
  return false;
}

template <typename Item>
void append(std::vector<Item>& items, const std::vector<Item>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

template <typename Item>
void add_unique(std::vector<Item>& items, const Item& item) {
  if (!contains(items, item)) items.push_back(item);
}

// Unless an item is there that is equal in these members.
template <typename Item, typename... Keys>
void add_unique_by(std::vector<Item>& items, const Item& item, Keys... keys) {
  for (const Item& other : items) {
    if (((other.*keys == item.*keys) && ...)) return;
  }
  items.push_back(item);
}

}  // namespace kgauge
