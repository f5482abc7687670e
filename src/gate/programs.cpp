#include "gate/programs.h"

#include <sys/wait.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <random>

#include "gate/outputs.h"
#include "gate/python_rounds.h"
#include "gate/variants.h"
#include "run/interrupt.h"
#include "stats/sequential.h"
#include "stats/summary.h"

namespace kgauge {
namespace {

// After a colon, if there is any.
std::string last_lines(const Watched& watched) {
  constexpr size_t kLines = 20, kMostBytes = 4000;
  const std::string_view text = trim(trim(watched.err).empty() ? watched.out : watched.err);
  Strings lines = split(text.substr(text.size() - std::min(text.size(), kMostBytes)), '\n');
  lines.erase(lines.begin(), lines.end() - static_cast<ptrdiff_t>(std::min(lines.size(), kLines)));
  return text.empty() ? "" : ":\n" + join(lines, "\n");
}

std::string round_flags(const Setting& setting) {
  // A round has only to be finer than the noise between processes.
  Strings flags{"--json=-",
                "--no-roofline",
                "--budget=0.1",
                fmt::format("--seed={}", setting.run.verify.seed),
                fmt::format("--timeout={}", setting.run.timeout_s),
                setting.run.measure.cold ? "--cache=cold" : "--cache=warm"};
  // Each side would split a pool by its own cases, so a program gets the pool's first device.
  for (const std::string& device : setting.selection.devices)
    flags.push_back("--device=" + (pool_backend(device) != nullptr ? pool_backend(device)->name : device));
  for (const std::string& filter : setting.selection.filters) flags.push_back("--filter=" + filter);
  for (const std::string& axis : setting.selection.axes) flags.push_back("--axis=" + axis);
  if (const std::string& file = setting.selection.winners.file(); !file.empty())
    flags.push_back("--winners=" + std::filesystem::absolute(file).string());
  return join(flags, "\n");
}

class ProgramRounds {
 public:
  ProgramRounds(Program program, const Setting& setting, Comparison& comparison)
      : program_(std::move(program)), setting_(setting), comparison_(comparison) {
    // Google Benchmark takes its flags from the environment too, so its programs need none. Its JSON is asked for on
    // standard output as well, for a command line that has a use of its own for --benchmark_out.
    for (const bool is_head : {false, true})
      append(program_.commands.of(is_head).variables,
             {"BENCHMARK_FORMAT=json", "BENCHMARK_OUT_FORMAT=json", "BENCHMARK_OUT=" + filed_.string(),
              fmt::format("{}={}", kRoundVariable, round_flags(setting)),
              fmt::format("{}={}", kCallsVariable, calls_.string())});
    if (program_.is_python) python_.emplace(setting.spawner.folder.path());
  }

  bool run(int round) {
    const auto any = [&](auto holds) {
      return std::any_of(pairs_.begin(), pairs_.end(), [&](const auto& entry) { return holds(*entry.second); });
    };
    const bool both = round == 0 || any([](const Pair& pair) { return pair.is_open(); });
    // With nothing to compare, head still has to be right more than once.
    if (!both && (round >= kFirstLook || !any([](const Pair& pair) { return pair.head.sound(); }))) return false;
    // Each two rounds hold both orders, so that neither side has the warmer machine more often.
    head_first_ = round % 2 == 0 ? random_() % 2 == 0 : !head_first_;
    Both<Recording> recordings;
    for (const bool is_head : {head_first_, !head_first_}) {
      setting_.on_progress(fmt::format("round {}:", round + 1), is_head == head_first_ ? 0 : 1, 2, program_.title);
      if (is_head || both) recordings.of(is_head) = record(is_head, round);
    }
    recordings.base.adopt_names(recordings.head);
    if (round == 0) first_base_ = recordings.base;
    if (!both) recordings.base = first_base_;
    enter(recordings, round);
    return true;
  }

 private:
  [[nodiscard]] Recording record(bool is_head, int round) {
    Recording recording;
    if (const Side& fate = program_.fates.of(is_head); !fate.sound()) {
      recording.programs[""] = fate;
      return recording;
    }
    std::string failure;
    try {
      std::filesystem::remove(filed_);
      std::filesystem::remove(calls_);
      const Command& command = program_.commands.of(is_head);
      const Watched watched = python_ ? python_->run(command, setting_.program_timeout_s)
                                      : run_interruptible(command, setting_.program_timeout_s, filed_);
      if (watched.cut_short) failure = fmt::format("it ran past the --timeout of {:g} s", setting_.program_timeout_s);
      if (!watched.succeeded() && !watched.cut_short)
        failure = "it " + describe_exit(watched.wait_status) + last_lines(watched);
      if (!python_)
        recording = read_recording(watched.out + "\n" + watched.err, "its output", program_.name, watched.piped);
      if (recording.names().empty() && is_file(calls_))
        recording = read_recording(read_file(calls_), "its calls", program_.name);
      const bool exited = !watched.cut_short && WIFEXITED(watched.wait_status);
      if (exited && recording.explains_exit(WEXITSTATUS(watched.wait_status))) failure.clear();
    } catch (const Error& error) {
      if (failure.empty()) failure = error.what();
    }
    if (!failure.empty())
      recording.programs[""].raise(Side::State::Broken, fmt::format("in round {}, {}", round + 1, failure));
    return recording;
  }

  void enter(const Both<Recording>& recordings, int round) {
    std::vector<CaseName> names = names_in(recordings);
    if (names.empty() && round == 0) names.push_back({.id = program_.title, .benchmark = program_.name});
    // A filter cannot tell whether the cases that a broken program never named were among those asked for.
    const bool unnamed = recordings.base.names().empty() && recordings.head.names().empty();
    for (const CaseName& name : names) {
      if (pairs_.contains({pair_key(name), name.device}) ||
          !(unnamed || matches_filters(name, setting_.selection.filters)))
        continue;
      Pair& pair = comparison_.pairs.emplace_back(Pair{name, {}, pair_of(name, recordings).head, Pairing::Processes});
      pair.head.times_us.clear();
      pair.head.variants.clear();
      // kgauge's own output says that nothing was selected, and a program may say that it was skipped.
      pair.silent = unnamed && pair.head.state == Side::State::Absent && recordings.head.format != ResultFormat::Kgauge;
      pairs_[{pair_key(name), name.device}] = &pair;
    }
    for (const auto& [key, pair] : pairs_) {
      Pair now = pair_of(*pair, recordings);
      if (pair->difference.empty()) pair->difference = now.difference;
      if (pair->weakening.empty()) pair->weakening = now.weakening;
      for (const std::string& note : now.notes) add_unique(pair->notes, note);
      add_round(*pair, {std::move(now.base), std::move(now.head)}, round);
    }
  }

  static void add_round(Pair& pair, Both<Side> now, int round) {
    for (const bool is_head : {false, true}) {
      Side& side = now.of(is_head);
      side.variants.clear();
      // Once the pair is decided, a round counts for correctness alone.
      if (pair.change) side.times_us.clear();
      if (!side.times_us.empty()) side.times_us = {median_of(side.times_us)};
    }
    pair.base.absorb(now.base);
    // What head has left out once stays missing.
    if (pair.head.sound() && !now.head.ran())
      pair.head = {now.head.state,
                   fmt::format("in round {}{}{}", round + 1, now.head.reason.empty() ? "" : ", ", now.head.reason)};
    if (pair.head.sound() || now.head.broken()) pair.head.absorb(now.head);
    if (pair.is_open() && !now.base.times_us.empty() && !now.head.times_us.empty())
      pair.log_ratios.push_back(std::log(now.head.times_us[0] / now.base.times_us[0]));
  }

  Program program_;
  const Setting& setting_;
  Comparison& comparison_;
  // A pipe, because a script may run several programs, and each would write over a file.
  const Path filed_ = setting_.spawner.folder.path() / "benchmark.json";
  const Path calls_ = setting_.spawner.folder.path() / "calls.json";
  std::optional<PythonRounds> python_;
  Recording first_base_;                                        // stands for the base in rounds that leave it out
  std::map<std::pair<std::string, std::string>, Pair*> pairs_;  // by id and device
  std::random_device random_;
  bool head_first_ = false;
};

}  // namespace

std::set<std::string> own_programs(const Strings& titles, const Setting& setting) {
  GroupSizes groups;
  for (const std::string& title : titles) groups[title] = 1;
  return setting.sharder != nullptr ? setting.sharder->take(groups) : std::set(titles.begin(), titles.end());
}

Command shell_command(const std::string& line, const Path& folder) {
  return {{"sh", has_text(trim(line), "\n") ? "-ec" : "-c", "--", line}, folder};
}

Side build_side(const Command& command, const std::string& title, const Setting& setting) {
  setting.on_progress("building", 0, 1, title);
  try {
    const Watched watched = run_interruptible(command, INFINITY);
    if (watched.succeeded()) return {Side::State::Sound};
    return {Side::State::Broken, fmt::format("it does not build: `{}` {}{}", title, describe_exit(watched.wait_status),
                                             last_lines(watched))};
  } catch (const Error& error) {
    return {Side::State::Broken, error.what()};
  }
}

RoundSource program_rounds(Program program, const Setting& setting, Comparison& comparison) {
  return [rounds = std::make_shared<ProgramRounds>(std::move(program), setting, comparison)](int round) {
    return rounds->run(round);
  };
}

}  // namespace kgauge
