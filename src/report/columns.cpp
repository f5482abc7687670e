#include "report/columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

namespace kgauge {
namespace {

struct Character {
  char32_t code;
  size_t bytes;
  bool valid = true;
};

// A byte that starts no UTF-8 sequence stands for itself.
Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1};
  const auto bytes = static_cast<size_t>(std::countl_one(lead));
  if (lead < 0xC2 || lead > 0xF4 || bytes > text.size()) return {lead, 1, false};
  char32_t code = lead & (0x7FU >> bytes);
  for (size_t i = 1; i < bytes; ++i) {
    if ((text[i] & 0xC0) != 0x80) return {lead, 1, false};
    code = code << 6 | (text[i] & 0x3F);
  }
  return {code, bytes};
}

// wcwidth() would need a UTF-8 locale to be installed and set. These are its large blocks.
size_t columns_of(char32_t code) {
  struct Block {
    char32_t first, last;
    size_t columns;
  };
  constexpr std::array<Block, 14> kBlocks{{{0x300, 0x36F, 0},
                                           {0x1100, 0x115F, 2},
                                           {0x200B, 0x200F, 0},
                                           {0x2E80, 0x3098, 2},
                                           {0x3099, 0x309A, 0},
                                           {0x309B, 0xA4CF, 2},
                                           {0xAC00, 0xD7A3, 2},
                                           {0xF900, 0xFAFF, 2},
                                           {0xFE00, 0xFE0F, 0},
                                           {0xFE30, 0xFE6F, 2},
                                           {0xFF00, 0xFF60, 2},
                                           {0xFFE0, 0xFFE6, 2},
                                           {0x1F300, 0x1FAFF, 2},
                                           {0x20000, 0x3FFFD, 2}}};
  for (const Block& block : kBlocks) {
    if (code <= block.last) return code >= block.first ? block.columns : 1;
  }
  return 1;
}

// The number of bytes that fit in `width` columns.
size_t bytes_in_width(std::string_view text, size_t width) {
  size_t at = 0;
  for (size_t used = 0; at < text.size();) {
    const Character next = first_character(text.substr(at));
    used += columns_of(next.code);
    if (used > width) break;
    at += next.bytes;
  }
  return at;
}

constexpr size_t kGap = 2;

std::vector<size_t> column_widths(const std::vector<Strings>& rows) {
  std::vector<size_t> widths(rows.at(0).size());
  for (const Strings& row : rows) {
    const size_t measured = row.size() < widths.size() ? row.size() - 1 : row.size();
    for (size_t i = 0; i < measured; ++i) widths[i] = std::max(widths[i], text_width(printable_line(row[i])));
  }
  return widths;
}

std::string coloured(const std::string& cell) {
  constexpr int kRed = 31, kGreen = 32, kYellow = 33;
  static const std::map<std::string, int> kCodes{
      {"ok", kGreen},     {"IMPROVEMENT", kGreen}, {"unverified", kYellow}, {"NUMERICS", kYellow},
      {"NOISY", kYellow}, {"wrong", kRed},         {"crashed", kRed},       {"error", kRed},
      {"MISSING", kRed},  {"CORRECTNESS", kRed},   {"REGRESSION", kRed},    {"WEAKENED", kRed}};
  const auto code = kCodes.find(cell.substr(0, cell.find(' ')));
  return code == kCodes.end() ? cell : fmt::format("\x1b[{}m{}\x1b[0m", code->second, cell);
}

}  // namespace

size_t text_width(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    const Character next = first_character(text);
    width += columns_of(next.code);
    text.remove_prefix(next.bytes);
  }
  return width;
}

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const auto [code, bytes, valid] = first_character(text);
    if (code == '\t') {
      shown += ' ';
    } else if (!valid || (code < 0x20 && code != '\n') || (code >= 0x7F && code < 0xA0)) {
      shown += fmt::format("\\x{:02x}", static_cast<uint32_t>(code));
    } else {
      shown += text.substr(0, bytes);
    }
    text.remove_prefix(bytes);
  }
  return shown;
}

std::string printable_line(std::string_view text) { return replace_all(printable(text), "\n", " "); }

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

bool fits_page(const std::vector<Strings>& rows) {
  const std::vector<size_t> widths = column_widths(rows);
  return std::accumulate(widths.begin(), widths.end(), kGap * (widths.size() - 1)) <= kPageWidth;
}

std::string aligned(const std::vector<Strings>& rows, size_t left, bool colour) {
  std::vector<size_t> widths = column_widths(rows);
  const size_t others = std::accumulate(widths.begin() + 1, widths.end(), kGap * (widths.size() - 1));
  widths[0] = std::min(widths[0], kPageWidth - std::min(others, kPageWidth - text_width(rows[0][0])));
  std::string out;
  for (const Strings& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      std::string cell = printable_line(row[i]);
      if (i == 0 && text_width(cell) > widths[0]) out += wrapped(std::exchange(cell, ""), 0);
      const std::string padding(widths[i] - std::min(widths[i], text_width(cell)), ' ');
      if (colour && i == 1) cell = coloured(cell);
      line += std::string(i > 0 ? kGap : 0, ' ') + (i < left ? cell + padding : padding + cell);
    }
    if (!trim(line).empty()) out += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return out;
}

std::string four_digits(double value) {
  if (value <= 0 || !std::isfinite(value)) return fmt::format("{:.4g}", value);
  constexpr int kMostDecimals = 5;
  return fmt::format("{:.{}f}", value,
                     std::clamp(3 - static_cast<int>(std::floor(std::log10(value * 1.00005))), 0, kMostDecimals));
}

std::string ratio_text(double ratio) { return fmt::format("{:.{}f}x", ratio, ratio < 0.1 ? 3 : ratio < 100 ? 2 : 0); }

std::string compact_scope(const Scope& scope) {
  std::string text;
  for (size_t i = 0; i < scope.size(); ++i) {
    const bool last = i + 1 == scope.size();
    text += scope[i].first + "=";
    if (last || scope[i].second != scope[i + 1].second) text += format_value(scope[i].second) + (last ? "" : ",");
  }
  return text;
}

}  // namespace kgauge
