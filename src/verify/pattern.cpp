#include "verify/pattern.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "stats/summary.h"

namespace kgauge {
namespace {

// Two wrong positions are always evenly spaced, and two values always nearly share something.
constexpr size_t kLeastForPattern = 4;

// `hit` says which positions along one dimension have a wrong element.
std::string describe_positions(const std::vector<bool>& hit, const std::string& noun) {
  const auto extent = static_cast<int64_t>(hit.size());
  int64_t first = -1;
  int64_t last = -1;
  int64_t count = 0;
  int64_t period = 0;
  for (int64_t i = 0; i < extent; ++i) {
    if (!hit[i]) continue;
    if (first < 0) first = i;
    period = std::gcd(period, i - first);
    last = i;
    ++count;
  }
  const std::string amount = count == 1 ? noun : count_of(count, noun);
  const int64_t length = last - first + 1;
  if (count == extent) return "";
  if (count == length && last == extent - 1) return "last " + amount;
  if (count == length && first == 0) return "first " + amount;
  if (count == 1) return fmt::format("{} {}", noun, first);
  if (count == length) return fmt::format("{}s {} to {}", noun, first, last);
  if (period > 1 && count >= static_cast<int64_t>(kLeastForPattern) && 2 * count * period > extent) {
    return fmt::format("one {} in {}, starting at {},", noun, period, first);
  }
  // Some elements of a wrong stretch are right by chance, as where both values are zero.
  if (2 * length <= extent && 4 * count >= length) return fmt::format("{} of {}s {} to {}", count, noun, first, last);
  return "";
}

std::string describe_place(const Shape& shape, const std::vector<kg::Mark>& marks) {
  std::vector<std::vector<bool>> hit;
  for (const int64_t extent : shape) hit.emplace_back(extent);
  std::vector<bool> flat(marks.size());
  Shape index(shape.size());
  for (size_t i = 0; i < marks.size(); ++i) {
    flat[i] = marks[i] != kg::kSound;
    for (size_t dim = 0; dim < shape.size() && flat[i]; ++dim) hit[dim][index[dim]] = true;
    for (size_t dim = shape.size(); dim-- > 0 && ++index[dim] == shape[dim];) index[dim] = 0;
  }
  Strings parts;
  for (size_t dim = 0; dim < shape.size() && shape.size() > 1; ++dim) {
    const size_t from_end = shape.size() - dim;
    const std::string part = describe_positions(hit[dim], from_end == 1 ? "column" : from_end == 2 ? "row" : "slice");
    if (!part.empty())
      parts.insert(parts.begin(), from_end > 2 ? fmt::format("{} along dimension {}", part, dim) : part);
  }
  return parts.empty() ? describe_positions(flat, "element") : join(parts, " of the ");
}

// The middle of `measure` over the values, if nearly all are within a tenth of `scale(middle)` of it.
template <typename Measure, typename Scale>
std::optional<double> shared_by(const std::vector<kg::Judgement>& wrong, Measure measure, Scale scale) {
  std::vector<double> values;
  for (const kg::Judgement& each : wrong) {
    if (const double value = measure(each); std::isfinite(value)) values.push_back(value);
  }
  if (values.size() < kLeastForPattern) return std::nullopt;
  const double middle = median_of(values);
  const auto near = std::count_if(values.begin(), values.end(),
                                  [&](double v) { return std::abs(v - middle) <= 0.1 * scale(middle); });
  return 10 * static_cast<size_t>(near) >= 9 * wrong.size() ? std::optional(middle) : std::nullopt;
}

}  // namespace

std::string describe_marks(const Shape& shape, const std::vector<kg::Mark>& marks) {
  constexpr std::array kManners{"", "never written", "NaN or infinite", "zero", "wrong"};
  std::array<int64_t, kManners.size()> counts{};
  for (const kg::Mark mark : marks) ++counts.at(mark);
  const int64_t wrong = static_cast<int64_t>(marks.size()) - counts[kg::kSound];
  const auto all = std::find(counts.begin() + 1, counts.end(), wrong) - counts.begin();
  const bool plain = all >= kg::kOff;
  const std::string manner = plain ? kManners.back() : kManners.at(all);
  // The place of a single element is given with its value, unless it is at the very end of a row or a tensor.
  const std::string place = describe_place(shape, marks);
  if (!place.empty() && (wrong > 1 || place.starts_with("last "))) return place + " " + manner;
  if (wrong == 1) return plain ? "" : "it is " + manner;
  if (!plain) return "all of them " + manner;
  if (counts[kg::kUnwritten] > 0) return fmt::format("{} of them never written", counts[kg::kUnwritten]);
  return counts[kg::kNotFinite] > 0 ? fmt::format("{} of them NaN or infinite", counts[kg::kNotFinite]) : "";
}

WrongMap map_marks(const Tensor& tensor, const std::vector<kg::Mark>& marks) {
  constexpr int64_t kMostRows = 64, kMostColumns = 128;
  constexpr std::string_view kSome = ".unzw", kAll = ".UNZW";  // in the order of kg::Mark
  const int64_t columns = tensor.shape.empty() ? 1 : tensor.shape.back();
  const int64_t rows = std::ssize(marks) / columns;
  WrongMap map{tensor.name, tensor.shape, ceil_div(rows, kMostRows), ceil_div(columns, kMostColumns)};
  for (int64_t top = 0; top < rows; top += map.cell_rows) {
    std::string& line = map.cells.emplace_back();
    for (int64_t left = 0; left < columns; left += map.cell_columns) {
      std::array<int64_t, kSome.size()> counts{};
      for (int64_t i = top; i < std::min(top + map.cell_rows, rows); ++i) {
        for (int64_t j = left; j < std::min(left + map.cell_columns, columns); ++j) ++counts.at(marks[i * columns + j]);
      }
      const auto commonest = std::max_element(counts.begin() + 1, counts.end());
      line += (counts[kg::kSound] > 0 ? kSome : kAll)[*commonest > 0 ? commonest - counts.begin() : 0];
    }
  }
  return map;
}

std::string describe_values(const std::vector<kg::Judgement>& wrong) {
  const auto factor = shared_by(
      wrong, [](const kg::Judgement& j) { return j.got / j.expected; },
      [](double m) { return std::min(std::abs(m - 1), std::abs(m)); });
  if (factor && *factor != 0) return fmt::format("the values are {:.6g} times the reference", *factor);
  const auto offset = shared_by(
      wrong, [](const kg::Judgement& j) { return j.got - j.expected; }, [](double m) { return std::abs(m); });
  return offset
             ? fmt::format("the values are the reference {} {:.6g}", *offset > 0 ? "plus" : "minus", std::abs(*offset))
             : "";
}

}  // namespace kgauge
