#include "gate/spec_rounds.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <memory>
#include <random>
#include <set>

#include "base/parallel.h"
#include "device/host_code.h"
#include "run/interrupt.h"
#include "stats/summary.h"

namespace kgauge {
namespace {

// A variant enters the rounds if its rough time leaves it a chance of being the best.
constexpr double kHopelessRatio = 2;
constexpr size_t kMostContenders = 8;
// It leaves them once it has been this far behind in each of the first few.
constexpr double kBeatenRatio = 1.1;
constexpr size_t kQualifyingRounds = 2;
// A round measures to this share of the threshold. Any finer, and the noise between processes is all that is left.
constexpr double kPrecisionShare = 0.1, kFinestPrecision = 0.0005;

std::set<std::string> digests_of(const std::vector<Contender>& contenders) {
  std::set<std::string> digests;
  for (const Contender& contender : contenders) digests.insert(contender.result.code_digest);
  return digests;
}

// The loader keeps one library of each name, so both sides would run the same one.
bool links_own_library(const Contender& contender) {
  return std::any_of(contender.c.codes.begin(), contender.c.codes.end(),
                     [](const Code& code) { return !own_libraries_digest(code).empty(); });
}

void drop_hopeless(std::vector<Contender>& contenders) {
  const double best_us = contenders[0].result.timing->min_us;
  std::erase_if(contenders, [&](const Contender& c) { return c.result.timing->min_us > kHopelessRatio * best_us; });
  contenders.resize(std::min(contenders.size(), kMostContenders));
}

// The best is the best over all rounds. The least time of each round would favour the side with more variants.
void rank_contenders(std::vector<Contender>& contenders) {
  const size_t rounds = contenders[0].times_us.size();
  std::vector<double> least_us(rounds, INFINITY);
  for (const Contender& contender : contenders) {
    for (size_t i = 0; i < rounds; ++i) least_us[i] = std::min(least_us[i], contender.times_us[i]);
  }
  const auto lags = [&](const Contender& contender) {
    std::vector<double> ratios(rounds);
    for (size_t i = 0; i < rounds; ++i) ratios[i] = contender.times_us[i] / least_us[i];
    return ratios;
  };
  std::stable_sort(contenders.begin(), contenders.end(),
                   [&](const Contender& a, const Contender& b) { return median_of(lags(a)) < median_of(lags(b)); });
  if (rounds < kQualifyingRounds) return;
  std::erase_if(contenders, [&](const Contender& contender) { return summarize(lags(contender)).min > kBeatenRatio; });
}

class SpecRounds {
 public:
  SpecRounds(std::vector<Match> matches, const Setting& setting, bool beside_programs)
      : matches_(std::move(matches)), setting_(setting), beside_programs_(beside_programs) {
    std::stable_sort(matches_.begin(), matches_.end(),
                     [](const Match& a, const Match& b) { return a.pair->device < b.pair->device; });
    for (Match& match : matches_) {
      if (!match.pair->is_open()) continue;
      note_identity(match);
      for (const bool is_head : {false, true}) drop_hopeless(match.contenders.of(is_head));
      if (links_own_library(match.contenders.base[0]) && links_own_library(match.contenders.head[0]))
        match.pair->pairing = Pairing::Processes;
    }
  }

  bool play(int round) {
    std::erase_if(matches_, [](const Match& match) { return !match.pair->is_open(); });
    for (size_t i = 0; i < matches_.size(); ++i) {
      Match& match = matches_[i];
      setting_.on_progress(fmt::format("round {}:", round + 1), i, matches_.size(), match.pair->id);
      // A failure parts the sides or costs a contender, so this ends.
      while (match.pair->is_open() && !measure(match)) {
      }
    }
    retire_worker();
    // A program may need the device to itself.
    if (worker_ && beside_programs_) worker_->stop();
    return !matches_.empty();
  }

 private:
  void retire_worker() {
    if (worker_) worker_->retire();
  }

  // Identical sides need no round, and the verdict that says so closes the pair.
  void note_identity(Match& match) const {
    Pair& pair = *match.pair;
    pair.identical |= digests_of(match.contenders.base) == digests_of(match.contenders.head);
    if (pair.identical && !setting_.gate.always_measure) pair.verdict = Verdict::Unchanged;
  }

  HeatResult run_heat_of(const std::vector<Contender*>& contenders, const std::string& device) {
    Heat heat{.precision = std::max(kPrecisionShare * setting_.gate.threshold, kFinestPrecision),
              .order_seed = random_()};
    for (const Contender* entrant : contenders) {
      const Result& result = entrant->result;
      heat.entrants.push_back({entrant->c, result.code_digest, result.checksum, result.timing->median_us});
    }
    if (std::exchange(device_, device) != device)
      worker_.emplace(Strings{setting_.program}, parse_device_name(device), setting_.run);
    std::optional<HeatResult> result = worker_->run(heat);
    throw_if_interrupted();
    return std::move(*result);
  }

  // Returns false if the round has to be played again.
  bool measure(Match& match) {
    const bool apart = match.pair->pairing == Pairing::Processes;
    const bool head_first = random_() % 2 == 0;
    std::vector<std::vector<Contender*>> heats(apart ? 2 : 1);
    for (const bool is_head : {false, true}) {
      for (Contender& contender : match.contenders.of(is_head))
        heats[apart && is_head != head_first ? 1 : 0].push_back(&contender);
    }
    std::vector<std::vector<double>> times_us;
    for (const std::vector<Contender*>& heat : heats) {
      if (apart) retire_worker();
      const HeatResult result = run_heat_of(heat, match.pair->device);
      if (apart || result.times_us.empty()) retire_worker();
      if (result.times_us.empty()) {
        assign_blame(match, result, heat);
        return false;
      }
      times_us.push_back(result.times_us);
    }
    for (size_t h = 0; h < heats.size(); ++h) {
      for (size_t i = 0; i < heats[h].size(); ++i) heats[h][i]->times_us.push_back(times_us[h][i]);
    }
    update(match);
    return true;
  }

  void update(Match& match) const {
    Pair& pair = *match.pair;
    for (const bool is_head : {false, true}) {
      rank_contenders(match.contenders.of(is_head));
      represent(side_of(pair, is_head), match.contenders.of(is_head)[0]);
    }
    pair.log_ratios.clear();
    for (size_t i = 0; i < pair.head.times_us.size(); ++i)
      pair.log_ratios.push_back(std::log(pair.head.times_us[i] / pair.base.times_us[i]));
    note_identity(match);
  }

  // In one process either side may have damaged the other, so nobody is blamed until it has failed on its own.
  static void assign_blame(Match& match, const HeatResult& result, const std::vector<Contender*>& heat) {
    Pair& pair = *match.pair;
    const std::string reason = fmt::format("{}: {}", status_name(result.status), result.reason);
    const Contender* suspect = heat[result.culprit.value_or(0)];
    std::vector<Contender>& base = match.contenders.base;
    const auto in_base = std::find_if(base.begin(), base.end(), [&](const Contender& c) { return &c == suspect; });
    const bool own_wrong_answer =
        result.status == Status::Wrong && result.culprit && !may_have_damaged_worker(result.status, result.reason);
    if (pair.pairing == Pairing::SharedWorker && !own_wrong_answer) {
      pair.pairing = Pairing::Processes;
      pair.notes.push_back("the sides ran in separate processes, after this in a shared one: " + result.reason);
      if (result.status != Status::Error) pair.unexplained = reason;
      return;
    }
    // It built and launched before, so this is the machine's doing or an edit's, and no verdict on the code.
    if (result.status == Status::Error) fail({}, "{}", result.reason);
    if (in_base == base.end()) return pair.head.raise(Side::State::Broken, reason);
    pair.unexplained.clear();
    base.erase(result.culprit ? in_base : base.begin(), result.culprit ? in_base + 1 : base.end());
    if (base.empty()) pair.base.raise(Side::State::Broken, reason);
  }

  std::vector<Match> matches_;
  const Setting& setting_;
  bool beside_programs_;
  std::optional<Supervisor> worker_;
  std::string device_;  // the worker's
  std::mt19937_64 random_{std::random_device()()};
};

}  // namespace

Player spec_player(std::vector<Match> matches, const Setting& setting, const std::vector<DeviceInfo>& devices,
                   bool beside_programs) {
  std::map<std::string, std::vector<Match>> by_gpu{{"", {}}};
  for (Match& match : matches) {
    const auto is_its_gpu = [&](const DeviceInfo& device) { return device.is_gpu && device.id == match.pair->device; };
    const bool at_once = match.pooled && std::any_of(devices.begin(), devices.end(), is_its_gpu);
    by_gpu[at_once ? match.pair->device : ""].push_back(std::move(match));
  }
  // The GPUs of a pool play a round at the same time. All other devices take turns, under the first of these.
  auto all = std::make_shared<std::deque<SpecRounds>>();
  for (auto& [gpu, its] : by_gpu) all->emplace_back(std::move(its), setting, beside_programs);
  return [all](int round) {
    std::atomic<bool> played = all->front().play(round);
    const int gpus = static_cast<int>(all->size()) - 1;
    parallel_for(
        gpus,
        [&](int64_t i) {
          if ((*all)[i + 1].play(round)) played = true;
        },
        gpus);
    return played.load();
  };
}

}  // namespace kgauge
