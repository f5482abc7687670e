// Lays text out for a terminal.
#pragma once

#include "base/value.h"

namespace kgauge {

constexpr size_t kPageWidth = 120;

// In columns of a terminal: an accent takes none, and a Chinese character two.
size_t text_width(std::string_view text);
// With stray bytes, and control characters other than newlines, made visible, so that a name cannot steer the terminal.
std::string printable(std::string_view text);
// The same, with a space for each newline.
std::string printable_line(std::string_view text);
// Breaks each line at spaces to fit the page. Every line starts with `indent` spaces.
std::string wrapped(std::string_view text, size_t indent);

struct Table {
  std::string title;
  std::vector<Strings> rows;  // the header first
  Strings remarks;            // lines that follow it
};

// The first `left` columns align left and the others right. A row with fewer cells runs its last one on. A first
// cell too long for the page stands on a line of its own. `colour` is for a status or a verdict in the second column.
std::string aligned(const std::vector<Strings>& rows, size_t left, bool colour = false);
bool fits_page(const std::vector<Strings>& rows);

// Four significant digits, with no exponent.
std::string four_digits(double value);
// "1.25x"
std::string ratio_text(double ratio);
// With neighbours of one value run together: "M=N=K=512,T=f16".
std::string compact_scope(const Scope& scope);

}  // namespace kgauge
