#include "verify/tie_matching.h"

#include <algorithm>
#include <numeric>

#include "formula/ties.h"
#include "formula/traits.h"

namespace kgauge {
namespace {

// A row with this many places that no candidate explains is wrong, and searching on could take quadratic time.
constexpr int kMostUnexplained = 256;

// A witness on the host: what the kernel gave, and what each candidate would give.
struct HeldWitness {
  kg::Accuracy accuracy;
  kg::Layout layout;
  std::vector<char> got;
  std::vector<kg::Bounded> candidates;
  Shape row_strides, other_offsets;  // in the output, row-major
  int64_t place_stride = 0, places = 1;
  bool is_exact = true;  // so that a value can be looked up
};

HeldWitness hold(const TieWitness& witness, const OutputCheck& check, const Expected& candidates) {
  const Shape& shape = check.tensor.shape;
  const Shape strides = strides_of(shape);
  HeldWitness held{check.accuracy(), layout_of(shape, check.tensor.layout), check.context.read<char>(check.got),
                   check.context.read<kg::Bounded>(candidates.values)};
  held.accuracy.exact_integers = candidates.exact_integers;
  for (const int dim : witness.row_dims) held.row_strides.push_back(strides[dim]);
  if (witness.place_dim >= 0)
    std::tie(held.place_stride, held.places) = std::tie(strides[witness.place_dim], shape[witness.place_dim]);
  held.other_offsets = {0};
  for (const int dim : witness.other_dims) {
    for (const int64_t offset : std::exchange(held.other_offsets, {})) {
      for (int64_t i = 0; i < shape[dim]; ++i) held.other_offsets.push_back(offset + i * strides[dim]);
    }
  }
  held.is_exact = std::all_of(held.candidates.begin(), held.candidates.end(),
                              [&](kg::Bounded each) { return kg::expectation(held.accuracy, each).bound == 0; });
  return held;
}

class TieMatcher {
 public:
  TieMatcher(const TieProbe& probe, std::vector<kg::Bounded> keys, std::vector<HeldWitness> witnesses)
      : is_sort_(probe.is_sort),
        rows_(probe.formula.tensors[probe.keys].shape),
        length_(rows_.back()),
        integer_keys_(probe.formula.tensors[probe.keys].number == Number::Integer),
        keys_(std::move(keys)),
        witnesses_(std::move(witnesses)) {
    rows_.pop_back();
    for (const HeldWitness& witness : witnesses_) places_ = std::max(places_, std::min(witness.places, length_));
  }

  // From the reference's own choice to the kernel's.
  void match(std::vector<int64_t>& choice) {
    for (row_ = 0; row_ < element_count(rows_); ++row_) {
      const auto own = choice.begin() + row_ * (is_sort_ ? length_ : 1);
      order_.assign(own, own + (is_sort_ ? length_ : 1));
      if (order_[0] < 0) continue;
      widest_ = 0;
      for (int64_t j = 0; j < length_; ++j) widest_ = std::max(widest_, key(j).e);
      for (int64_t j = 0; !is_sort_ && j < length_; ++j) {
        if (j != order_[0] && ties(j, order_[0], key(j).e)) order_.push_back(j);
      }
      const std::vector<int64_t> matched = match_row();
      std::copy_n(matched.begin(), is_sort_ ? length_ : 1, own);
    }
  }

 private:
  [[nodiscard]] kg::Bounded key(int64_t index) const { return keys_[row_ * length_ + index]; }

  // `error` stands for that of the first key.
  [[nodiscard]] bool ties(int64_t first, int64_t second, double error) const {
    const kg::Bounded a = key(first), b = key(second);
    if (integer_keys_) return kg::bits_of(a.v) == kg::bits_of(b.v);
    return kg::sort_key(a, false) == kg::sort_key(b, false) || std::abs(a.v - b.v) <= kg::kSafety * (error + b.e);
  }

  // Calls `visit` with each element of the witnesses at this place, judged as if it came from this index.
  template <typename Visit>
  void judge_as(int64_t place, int64_t index, const Visit& visit) const {
    for (size_t w = 0; w < witnesses_.size(); ++w) {
      const HeldWitness& witness = witnesses_[w];
      const auto others = std::ssize(witness.other_offsets);
      for (int64_t i = 0; i < others && place < witness.places; ++i) {
        const int64_t at =
            kg::place_of(witness.layout, row_offsets_[w] + place * witness.place_stride + witness.other_offsets[i]);
        visit(witness, kg::judge(witness.accuracy, witness.got.data(), at,
                                 witness.candidates[(row_ * length_ + index) * others + i]));
      }
    }
  }

  [[nodiscard]] uint64_t digest_of(int64_t place, int64_t index, double kg::Judgement::*side) const {
    uint64_t digest = 0;
    judge_as(place, index, [&](const HeldWitness& witness, const kg::Judgement& judgement) {
      if (witness.is_exact && witness.places >= places_)
        digest = kg::random_bits(digest, kg::sort_key({judgement.*side, 0}, false));
    });
    return digest;
  }

  [[nodiscard]] bool explains(int64_t place, int64_t index) const {
    bool all = true;
    judge_as(place, index, [&](const HeldWitness&, const kg::Judgement& judgement) { all &= kg::is_sound(judgement); });
    return all;
  }

  // Each place takes the first unused index that ties with its own and explains it. The others follow in their order.
  std::vector<int64_t> match_row() {
    const Shape row = unflatten(rows_, row_);
    row_offsets_.clear();
    for (const HeldWitness& witness : witnesses_)
      row_offsets_.push_back(std::inner_product(row.begin(), row.end(), witness.row_strides.begin(), int64_t{0}));
    const auto may_tie = [&](int64_t rank, int64_t place) { return ties(order_[rank], order_[place], widest_); };
    std::vector<std::pair<uint64_t, int64_t>> by_value;
    for (int64_t rank = 0; rank < std::ssize(order_) && (rank < places_ || may_tie(rank, places_ - 1)); ++rank)
      by_value.emplace_back(digest_of(0, order_[rank], &kg::Judgement::expected), rank);
    std::sort(by_value.begin(), by_value.end());

    std::vector<int64_t> matched(order_.size(), -1);
    std::vector<bool> used(order_.size());
    std::vector<size_t> spent(by_value.size() + 1);  // at the start of a run of one value, how many of it are past use
    for (int64_t place = 0, lowest = 0, unexplained = 0; place < places_ && unexplained < kMostUnexplained; ++place) {
      while (!may_tie(lowest, place)) ++lowest;
      const uint64_t digest = digest_of(place, 0, &kg::Judgement::got);
      const size_t run =
          std::lower_bound(by_value.begin(), by_value.end(), std::pair{digest, int64_t{0}}) - by_value.begin();
      for (size_t i = run + spent[run]; matched[place] < 0 && i < by_value.size() && by_value[i].first == digest; ++i) {
        const int64_t rank = by_value[i].second;
        if (rank > place && !may_tie(rank, place)) break;
        if (used[rank] || rank < lowest) {
          spent[run] += i == run + spent[run] ? 1 : 0;
        } else if (ties(order_[rank], order_[place], key(order_[rank]).e) && explains(place, order_[rank])) {
          used[rank] = true;
          matched[place] = order_[rank];
        }
      }
      unexplained += matched[place] < 0 ? 1 : 0;
    }
    size_t next = 0;
    for (int64_t& index : matched) {
      while (index < 0 && used[next]) ++next;
      if (index < 0) index = order_[next++];
    }
    return matched;
  }

  bool is_sort_;
  Shape rows_;
  int64_t length_, places_ = 1;
  bool integer_keys_;
  std::vector<kg::Bounded> keys_;
  std::vector<HeldWitness> witnesses_;
  // Of the present row.
  int64_t row_ = 0;
  std::vector<int64_t> order_;  // the indices by rank; after an argmax, those that tie
  Shape row_offsets_;
  double widest_ = 0;  // of the keys' errors
};

}  // namespace

std::vector<Expected> evaluate_with_kernels_ties(const ReferenceJob& given,
                                                 const std::function<OutputCheck(size_t)>& output) {
  const VerificationContext& context = given.context;
  Formula formula = formula_of(given.problem);
  std::vector<Block> inputs = given.inputs;
  const ReferenceJob job{given.problem,       context,        inputs,     given.precision, given.correlated,
                         given.tile_elements, given.on_phase, given.added};
  for (const Statement& statement : std::vector(formula.statements)) {
    const auto source = static_cast<int>(inputs.size());
    const std::optional<TieProbe> probe =
        breaks_ties(statement.value) ? probe_of_ties(formula, statement.target, source) : std::nullopt;
    if (!probe) continue;
    const std::vector<Expected> found = evaluate_formula(probe->formula, job);
    const auto values_of = [&](int tensor) { return found.at(probe->formula.tensors[tensor].source); };
    std::vector<HeldWitness> witnesses;
    for (const TieWitness& witness : probe->witnesses)
      witnesses.push_back(hold(witness, output(formula.tensors[witness.output].source), values_of(witness.candidates)));
    std::vector<int64_t> choice;
    for (const kg::Bounded index : context.read<kg::Bounded>(values_of(statement.target).values))
      choice.push_back(kg::stored_integer(index));
    TieMatcher(*probe, context.read<kg::Bounded>(values_of(probe->keys).values), std::move(witnesses)).match(choice);
    context.device().write(inputs.emplace_back(context.allocate(std::ssize(choice) * int64_t{sizeof(int64_t)})),
                           choice.data());
    fix_choice(formula, statement.target, source);
  }
  std::vector<Expected> expected = evaluate_formula(formula, job);
  expected.resize(given.problem.tensors.size());
  allow_for_quantisers(job, expected);
  return expected;
}

}  // namespace kgauge
