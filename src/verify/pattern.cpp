#include "verify/pattern.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "stats/summary.h"

namespace kgauge {
namespace {

constexpr int64_t kMostMapRows = 64, kMostMapColumns = 128;

// Two wrong positions are always evenly spaced, and two values always nearly share something.
constexpr size_t kLeastForPattern = 4;

// Those of `extent` along one dimension that have a wrong element.
std::string describe_positions(const kg::Positions& positions, int64_t extent, const std::string& noun) {
  const auto [count, first, last, period] = positions;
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

Marks::Marks(const VerificationContext& context, Shape shape, Block marks)
    : context_(context),
      shape_(std::move(shape)),
      marks_(std::move(marks)),
      elements_(element_count(shape_)),
      columns_(shape_.empty() ? 1 : shape_.back()),
      cell_rows_(ceil_div(elements_ / columns_, kMostMapRows)),
      cell_columns_(ceil_div(columns_, kMostMapColumns)) {
  const int64_t down = ceil_div(elements_ / columns_, cell_rows_), across = ceil_div(columns_, cell_columns_);
  const int64_t items = ceil_div(elements_, kg::kStretchElements);
  const Block stretches = context.allocate(items * int64_t{sizeof(kg::Positions)});
  const Block cells = context.allocate(down * across * int64_t{sizeof(cells_[0])});
  const Block hits = context.allocate(shape_.size() > 1 ? std::reduce(shape_.begin(), shape_.end()) : 1);
  for (const Block& counts : {cells, hits}) context.device().set(counts, 0);
  kg::LocateJob job{.marks = marks_.pointer<kg::Mark>(),
                    .stretches = stretches.pointer<kg::Positions>(),
                    .hits = shape_.size() > 1 ? hits.pointer<kg::u8>() : nullptr,
                    .cells = cells.pointer<kg::u64>(),
                    .elements = elements_,
                    .columns = columns_,
                    .cell_rows = cell_rows_,
                    .cell_columns = cell_columns_,
                    .cells_across = across,
                    .rank = static_cast<int>(shape_.size())};
  std::copy(shape_.begin(), shape_.end(), job.shape);
  context.run("locate", &job, items);
  stretches_ = context.read<kg::Positions>(stretches);
  hits_ = context.read<uint8_t>(hits);
  cells_ = context.read<std::array<int64_t, kg::kMarkKinds>>(cells);
  for (const kg::Positions& stretch : stretches_) kg::add_later(wrong_, stretch);
}

kg::Mark Marks::at(int64_t element) const { return context_.read<kg::Mark>(marks_.part(element, 1))[0]; }

std::vector<int64_t> Marks::sample(int64_t count) const {
  std::vector<int64_t> elements;
  const int64_t step = ceil_div(wrong_.count > 0 ? wrong_.count : elements_, count);
  for (int64_t i = 0; wrong_.count == 0 && i < elements_; i += step) elements.push_back(i);
  int64_t before = 0;
  for (const kg::Positions& stretch : stretches_) {
    int64_t seen = std::exchange(before, before + stretch.count);
    if (ceil_div(seen, step) * step >= before) continue;
    const auto marks = context_.read<kg::Mark>(marks_.part(stretch.first, stretch.last - stretch.first + 1));
    for (int64_t i = 0; i < std::ssize(marks); ++i) {
      if (marks[i] != kg::kSound && seen++ % step == 0) elements.push_back(stretch.first + i);
    }
  }
  return elements;
}

std::string Marks::describe_place() const {
  Strings parts;
  auto hit = hits_.begin();
  for (size_t from_end = 1; from_end <= shape_.size() && shape_.size() > 1; ++from_end) {
    const size_t dim = shape_.size() - from_end;
    kg::Positions wrong{};
    for (int64_t i = 0; i < shape_[dim]; ++i) kg::add_later(wrong, {*hit++, i, i, 0});
    const std::string part = describe_positions(wrong, shape_[dim],
                                                from_end == 1   ? "column"
                                                : from_end == 2 ? "row"
                                                                : "slice");
    if (!part.empty()) parts.push_back(from_end > 2 ? fmt::format("{} along dimension {}", part, dim) : part);
  }
  return parts.empty() ? describe_positions(wrong_, elements_, "element") : join(parts, " of the ");
}

std::string Marks::describe() const {
  constexpr std::array kManners{"", "never written", "NaN or infinite", "zero", "wrong"};
  std::array<int64_t, kManners.size()> counts{};
  for (const auto& cell : cells_) std::transform(cell.begin(), cell.end(), counts.begin(), counts.begin(), std::plus());
  const int64_t wrong = wrong_.count;
  const auto all = std::find(counts.begin() + 1, counts.end(), wrong) - counts.begin();
  const bool plain = all >= kg::kOff;
  const std::string manner = plain ? kManners.back() : kManners.at(all);
  // The place of a single element is given with its value, unless it is at the very end of a row or a tensor.
  const std::string place = describe_place();
  if (!place.empty() && (wrong > 1 || place.starts_with("last "))) return place + " " + manner;
  if (wrong == 1) return plain ? "" : "it is " + manner;
  if (!plain) return "all of them " + manner;
  if (counts[kg::kUnwritten] > 0) return fmt::format("{} of them never written", counts[kg::kUnwritten]);
  return counts[kg::kNotFinite] > 0 ? fmt::format("{} of them NaN or infinite", counts[kg::kNotFinite]) : "";
}

WrongMap Marks::map(const std::string& name) const {
  constexpr std::string_view kSome = ".unzw", kAll = ".UNZW";  // in the order of kg::Mark
  const int64_t rows = elements_ / columns_;
  WrongMap map{name, shape_, cell_rows_, cell_columns_};
  auto cell = cells_.begin();
  for (int64_t top = 0; top < rows; top += map.cell_rows) {
    std::string& line = map.cells.emplace_back();
    for (int64_t left = 0; left < columns_; left += map.cell_columns, ++cell) {
      const int64_t size = std::min(map.cell_rows, rows - top) * std::min(map.cell_columns, columns_ - left);
      const auto commonest = std::max_element(cell->begin(), cell->end()) - cell->begin();
      line += (std::reduce(cell->begin(), cell->end()) < size ? kSome : kAll)[commonest];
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
