#include "gate/recording.h"

#include <algorithm>

#include "gate/problems.h"
#include "gate/variants.h"

namespace kgauge {
namespace {

const Result* verified_result(const Side& side) {
  for (const Variant& variant : side.variants) {
    if (!variant.result.reference_digest.empty()) return &variant.result;
  }
  return nullptr;
}

}  // namespace

std::string pair_key(const CaseName& name) {
  if (name.axes.empty()) return name.id;
  CaseName sorted{.benchmark = name.benchmark, .kernel = name.kernel, .axes = name.axes};
  std::sort(sorted.axes.begin(), sorted.axes.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  return case_id(sorted);
}

void Recording::add(const CaseName& name, const Side& side) {
  const auto [place, added] = sides_.try_emplace({pair_key(name), name.device});
  if (added) names_.push_back(name);
  place->second.absorb(side);
}

void Recording::add(Variant variant) {
  CaseName name = variant.result;
  if (!std::exchange(name.variant, {}).empty()) name.id = case_id(name);
  Side side;
  side.variants.push_back(std::move(variant));
  add(name, side);
}

Side Recording::side_of(const CaseName& name) const {
  const auto found = sides_.find({pair_key(name), name.device});
  Side side = found != sides_.end() ? found->second : Side{};
  for (const std::string& program : {name.benchmark, std::string()}) {
    if (const auto fate = programs.find(program); fate != programs.end())
      side.raise(fate->second.state, fate->second.reason);
  }
  return side;
}

bool Recording::explains_exit(double code) const {
  constexpr int kFirstFatalCode =
      124;  // from here up, it is a shell's word for a timeout, a missing program or a signal
  // kgauge's own word for a run in which every case was skipped or filtered out.
  constexpr int kNothingRanCode = 3;
  if (code == kNothingRanCode && format == ResultFormat::Kgauge) return true;
  return code > 0 && code < kFirstFatalCode && std::any_of(names_.begin(), names_.end(), [&](const CaseName& name) {
           const Side side = side_of(name);
           return side.broken() || std::any_of(side.variants.begin(), side.variants.end(),
                                               [](auto& each) { return each.result.failed(); });
         });
}

void Recording::rename(const std::function<void(CaseName&)>& change) {
  auto sides = std::exchange(sides_, {});
  for (CaseName& name : std::exchange(names_, {})) {
    const Side side = std::move(sides.at({pair_key(name), name.device}));
    change(name);
    add(name, side);
  }
}

void Recording::adopt_names(const Recording& head) {
  std::map<Strings, std::vector<const CaseName*>> unmatched;  // of head's, by kernel and device
  for (const CaseName& name : head.names_) {
    if (!has(name)) unmatched[{name.kernel, name.device}].push_back(&name);
  }
  std::map<Strings, const CaseName*> heirs;
  std::map<Strings, std::string> benchmarks;
  for (const CaseName& name : names_) {
    const Result* before = head.has(name) ? nullptr : verified_result(sides_.at({pair_key(name), name.device}));
    std::vector<const CaseName*>& others = unmatched[{name.kernel, name.device}];
    const auto heir = std::find_if(others.begin(), others.end(), [&](const CaseName* other) {
      const Result* after = verified_result(head.sides_.at({pair_key(*other), other->device}));
      return before != nullptr && after != nullptr && other->timed == name.timed && is_same_problem(*before, *after);
    });
    if (heir == others.end()) continue;
    heirs[{name.id, name.device}] = *heir;
    benchmarks[{name.benchmark, name.kernel}] = (*heir)->benchmark;
    others.erase(heir);
  }
  if (heirs.empty()) return;
  rename([&](CaseName& name) {
    if (const auto heir = heirs.find({name.id, name.device}); heir != heirs.end()) {
      name = *heir->second;
    } else if (const auto benchmark = benchmarks.find({name.benchmark, name.kernel});
               benchmark != benchmarks.end() && !head.has(name)) {
      name.benchmark = benchmark->second;
      name.id = case_id(name);
    }
  });
}

std::vector<CaseName> names_in(const Both<Recording>& recordings) {
  std::vector<CaseName> names;
  std::set<std::pair<std::string, std::string>> seen;
  std::set<std::string> programs{""};
  for (const bool is_head : {true, false}) {
    for (const CaseName& name : recordings.of(is_head).names()) {
      if (seen.emplace(pair_key(name), name.device).second) names.push_back(name);
      programs.insert(name.benchmark);
    }
  }
  for (const bool is_head : {true, false}) {
    for (const auto& [program, fate] : recordings.of(is_head).programs) {
      if (programs.insert(program).second) names.push_back({.id = program, .benchmark = program});
    }
  }
  return names;
}

Pair pair_of(const CaseName& name, const Both<Recording>& recordings) {
  Pair pair{name, recordings.base.side_of(name), recordings.head.side_of(name)};
  assess(pair);
  return pair;
}

}  // namespace kgauge
