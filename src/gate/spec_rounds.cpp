#include "gate/spec_rounds.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <random>

#include "base/parallel.h"
#include "gate/variants.h"
#include "gate/verdicts.h"
#include "run/interrupt.h"
#include "stats/summary.h"

namespace kgauge {
namespace {

// A variant leaves the rounds once it has been this far behind in each of the first few.
constexpr double kBeatenRatio = 1.1;
constexpr size_t kQualifyingRounds = 2;
// A round measures to this share of the threshold. Any finer, and the noise between processes is all that is left.
constexpr double kIntervalShare = 0.1, kFinestInterval = 0.0005;

// The best is the best over all rounds. The least time of each round would favour the side with more variants.
void rank_candidates(std::vector<Variant>& candidates) {
  const size_t rounds = candidates[0].times_us.size();
  std::vector<double> least_us(rounds, INFINITY);
  for (const Variant& candidate : candidates) {
    for (size_t i = 0; i < rounds; ++i) least_us[i] = std::min(least_us[i], candidate.times_us[i]);
  }
  const auto lags = [&](const Variant& candidate) {
    std::vector<double> ratios(rounds);
    for (size_t i = 0; i < rounds; ++i) ratios[i] = candidate.times_us[i] / least_us[i];
    return ratios;
  };
  std::stable_sort(candidates.begin(), candidates.end(),
                   [&](const Variant& a, const Variant& b) { return median_of(lags(a)) < median_of(lags(b)); });
  if (rounds < kQualifyingRounds) return;
  std::erase_if(candidates, [&](const Variant& candidate) { return summarize(lags(candidate)).min > kBeatenRatio; });
}

void part_sides(Pair& pair, const std::string& why) {
  if (std::exchange(pair.pairing, Pairing::Processes) != Pairing::Processes)
    pair.notes.push_back("the sides ran in separate processes, " + why);
}

class SpecRounds {
 public:
  SpecRounds(std::vector<Pair*> pairs, const Setting& setting, bool beside_programs)
      : pairs_(std::move(pairs)), setting_(setting), beside_programs_(beside_programs) {
    std::stable_sort(pairs_.begin(), pairs_.end(), [](const Pair* a, const Pair* b) { return a->device < b->device; });
    for (Pair* pair : pairs_) {
      if (!may_be_timed(*pair, setting.gate)) pair->verdict = Verdict::Weakened;
      if (pair->is_open()) note_identity(*pair);
      for (const bool is_head : {true, false}) {
        Side& side = side_of(*pair, is_head);
        side.times_us.clear();
        for (Variant& variant : side.variants) {
          variant.times_us.clear();
          if (pair->is_open() && !variant.result.shared_state.empty())
            part_sides(*pair, fmt::format("because {} {}", is_head ? "head" : "base", variant.result.shared_state));
        }
      }
    }
  }

  bool run(int round) {
    std::erase_if(pairs_, [](const Pair* pair) { return !pair->is_open(); });
    for (size_t i = 0; i < pairs_.size(); ++i) {
      setting_.on_progress(fmt::format("round {}:", round + 1), i, pairs_.size(), pairs_[i]->id);
      // A failure parts the sides or costs a candidate, so this ends.
      while (pairs_[i]->is_open() && !measure(*pairs_[i])) {
      }
    }
    retire_worker();
    // A program may need the device to itself.
    if (worker_ && beside_programs_) worker_->stop();
    return !pairs_.empty();
  }

 private:
  using Trial = std::vector<Variant*>;

  void retire_worker() {
    if (worker_) worker_->retire();
  }

  // Identical sides need no round, and the verdict that says so closes the pair.
  void note_identity(Pair& pair) const {
    pair.identical |= has_same_code(pair);
    if (pair.identical && !setting_.gate.always_measure) pair.verdict = Verdict::Unchanged;
  }

  Results run_trial(const Trial& trial, const std::string& device) {
    Task task{.ratio_interval = std::max(kIntervalShare * setting_.gate.threshold, kFinestInterval),
              .order_seed = random_()};
    for (const Variant* candidate : trial) {
      const Result& result = candidate->result;
      task.cases.push_back(*candidate->runnable);
      task.verified.push_back({result.code_digest,
                               result.checksum,
                               {result.timing->median_us, result.timing->timer},
                               result.bytes,
                               result.at_most});
    }
    if (std::exchange(device_, device) != device)
      worker_.emplace(setting_.spawner, Strings{}, parse_device_name(device), setting_.run);
    std::optional<Results> results = worker_->run(std::move(task));
    throw_if_interrupted();
    return std::move(*results);
  }

  // Returns false if the round has to be run again.
  bool measure(Pair& pair) {
    const bool apart = pair.pairing == Pairing::Processes;
    const bool head_first = random_() % 2 == 0;
    std::vector<Trial> trials(apart ? 2 : 1);
    for (const bool is_head : {false, true}) {
      for (Variant& candidate : side_of(pair, is_head).variants)
        trials[apart && is_head != head_first ? 1 : 0].push_back(&candidate);
    }
    std::vector<std::pair<Variant*, double>> times_us;
    for (const Trial& trial : trials) {
      if (apart) retire_worker();
      const Results results = run_trial(trial, pair.device);
      const bool failed = std::any_of(results.begin(), results.end(), std::mem_fn(&Result::failed));
      if (apart || failed) retire_worker();
      if (failed) return assign_blame(pair, results, trial), false;
      if (!apart && !results[0].shared_state.empty())
        return part_sides(pair, "because one of them " + results[0].shared_state), false;
      for (size_t i = 0; i < trial.size(); ++i) times_us.emplace_back(trial[i], *results[i].timing->paired_us);
    }
    for (const auto& [candidate, time_us] : times_us) candidate->times_us.push_back(time_us);
    update(pair);
    return true;
  }

  void update(Pair& pair) const {
    for (Side* side : {&pair.base, &pair.head}) {
      rank_candidates(side->variants);
      represent(*side);
    }
    pair.log_ratios.clear();
    for (size_t i = 0; i < pair.head.times_us.size(); ++i)
      pair.log_ratios.push_back(std::log(pair.head.times_us[i] / pair.base.times_us[i]));
    note_identity(pair);
  }

  // In one process either side may have damaged the other, so nobody is blamed until it has failed on its own.
  static void assign_blame(Pair& pair, const Results& results, const Trial& trial) {
    const auto failed = std::find_if(results.begin(), results.end(), std::mem_fn(&Result::failed));
    const bool alone = std::count_if(results.begin(), results.end(), std::mem_fn(&Result::failed)) == 1;
    const std::string reason = fmt::format("{}: {}", name_of(failed->status), failed->reason);
    if (pair.pairing == Pairing::SharedWorker &&
        !(alone && failed->cause == Cause::Mismatch && failed->shared_state.empty())) {
      part_sides(pair, "after this in a shared one: " + failed->reason);
      if (failed->status != Status::Error && failed->shared_state.empty()) pair.unexplained = reason;
      return;
    }
    // It built and launched before, so this is the machine's doing or an edit's, and no verdict on the code.
    if (failed->status == Status::Error) fail({}, "{}", failed->reason);
    std::vector<Variant>& base = pair.base.variants;
    const Variant* suspect = trial[failed - results.begin()];
    const auto in_base = std::find_if(base.begin(), base.end(), [&](const Variant& each) { return &each == suspect; });
    if (in_base == base.end()) return pair.head.raise(Side::State::Broken, reason);
    pair.unexplained.clear();
    base.erase(alone ? in_base : base.begin(), alone ? in_base + 1 : base.end());
    if (base.empty()) pair.base.raise(Side::State::Broken, reason);
  }

  std::vector<Pair*> pairs_;
  const Setting& setting_;
  bool beside_programs_;
  std::optional<Supervisor> worker_;
  std::string device_;  // the worker's
  std::mt19937_64 random_{std::random_device()()};
};

}  // namespace

RoundSource spec_rounds(Comparison& comparison, const Setting& setting, bool beside_programs) {
  std::map<std::string, std::vector<Pair*>> by_gpu{{"", {}}};
  for (Pair& pair : comparison.pairs) {
    const auto is_its_gpu = [&](const DeviceInfo& device) { return device.is_gpu && device.id == pair.device; };
    const bool pooled = !pair.head.variants.empty() && !pair.head.variants[0].result.pool.empty();
    by_gpu[pooled && std::any_of(comparison.devices.begin(), comparison.devices.end(), is_its_gpu) ? pair.device : ""]
        .push_back(&pair);
  }
  // The GPUs of a pool run a round at the same time. All other devices take turns, under the first of these.
  auto all = std::make_shared<std::deque<SpecRounds>>();
  for (auto& [gpu, its] : by_gpu) all->emplace_back(std::move(its), setting, beside_programs);
  return [all](int round) {
    std::atomic<bool> ran = all->front().run(round);
    const int gpus = static_cast<int>(all->size()) - 1;
    parallel_for(
        gpus,
        [&](int64_t i) {
          if ((*all)[i + 1].run(round)) ran = true;
        },
        gpus);
    return ran.load();
  };
}

}  // namespace kgauge
