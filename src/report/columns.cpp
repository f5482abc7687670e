#include "report/columns.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace kgauge {
namespace {

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

// The number of bytes in the first `width` characters.
size_t bytes_in_width(std::string_view text, size_t width) {
  size_t at = 0;
  for (size_t seen = 0; at < text.size() && (seen < width || !starts_character(text[at])); ++at)
    seen += starts_character(text[at]) ? 1 : 0;
  return at;
}

}  // namespace

size_t text_width(std::string_view text) { return std::count_if(text.begin(), text.end(), starts_character); }

std::string printable(std::string_view text) {
  std::string shown;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    shown += c == '\t'                                    ? " "
             : (byte < 0x20 && c != '\n') || byte == 0x7F ? fmt::format("\\x{:02x}", byte)
                                                          : std::string(1, c);
  }
  return shown;
}

std::string wrapped(std::string_view text, size_t indent) {
  std::string out;
  for (const std::string& line : split(printable(text), '\n')) {
    size_t margin = indent;
    for (std::string_view rest = line; !rest.empty(); margin = indent + 2) {
      size_t end = bytes_in_width(rest, kPageWidth - margin);
      if (const size_t space = rest.find_last_of(" ,", end - 1);
          end < rest.size() && space != std::string_view::npos && space > end / 3)
        end = space + 1;
      const std::string_view piece = rest.substr(0, end);
      out += std::string(margin, ' ').append(piece.substr(0, piece.find_last_not_of(' ') + 1)) + "\n";
      rest.remove_prefix(end);
    }
  }
  return out;
}

std::string aligned(const std::vector<Strings>& rows, size_t left) {
  constexpr size_t kGap = 2;
  std::vector<size_t> widths(rows.at(0).size());
  for (const Strings& row : rows) {
    const size_t measured = row.size() < widths.size() ? row.size() - 1 : row.size();
    for (size_t i = 0; i < measured; ++i) widths[i] = std::max(widths[i], text_width(printable(row[i])));
  }
  const size_t others = std::accumulate(widths.begin() + 1, widths.end(), kGap * (widths.size() - 1));
  widths[0] = std::min(widths[0], kPageWidth - std::min(others, kPageWidth - text_width(rows[0][0])));
  std::string out;
  for (const Strings& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      std::string cell = printable(row[i]);
      if (i == 0 && text_width(cell) > widths[0]) out += wrapped(std::exchange(cell, ""), 0);
      const std::string padding(widths[i] - std::min(widths[i], text_width(cell)), ' ');
      line += std::string(i > 0 ? kGap : 0, ' ') + (i < left ? cell + padding : padding + cell);
    }
    out += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return out;
}

std::string four_digits(double value) {
  if (value == 0) return "0";
  constexpr int kMostDecimals = 5;
  return fmt::format("{:.{}f}", value,
                     std::clamp(3 - static_cast<int>(std::floor(std::log10(value * 1.00005))), 0, kMostDecimals));
}

}  // namespace kgauge
