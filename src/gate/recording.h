// A Recording: one side's results, as kgauge found them, as a benchmark program printed them, or as a file holds them.
#pragma once

#include "gate/setting.h"

namespace kgauge {

enum class ResultFormat { None, Kgauge, GoogleBenchmark, Nvbench, Lines };
constexpr auto names_of(ResultFormat /*any*/) {
  return std::array{"none", "kgauge's JSON", "Google Benchmark's JSON", "nvbench's JSON", "a SyclKittens log"};
}

// Equal for the two sides of one case. The order of the axes does not count.
std::string pair_key(const CaseName& name);

class Recording {
 public:
  ResultFormat format = ResultFormat::None;
  Facts facts;  // of the device and the method
  bool names_device = false;
  // What became of a whole program, by its name, if it broke or was skipped. "" stands for all that are here.
  std::map<std::string, Side> programs;

  // Trials of a case that is already here are added to it.
  void add(const CaseName& name, const Side& side);
  void add(Variant variant);
  [[nodiscard]] const std::vector<CaseName>& names() const { return names_; }
  [[nodiscard]] bool has(const CaseName& name) const { return sides_.contains({pair_key(name), name.device}); }
  // A case shares the fate of its program.
  [[nodiscard]] Side side_of(const CaseName& name) const;
  // A program that has named its failing case and then says so by its exit code has not failed in the others.
  [[nodiscard]] bool explains_exit(double code) const;
  void rename(const std::function<void(CaseName&)>& change);
  // Gives a case that head lacks the name of a new one of head's, if that has the same kernel and the same problem.
  void adopt_names(const Recording& head);

 private:
  std::vector<CaseName> names_;
  std::map<std::pair<std::string, std::string>, Side> sides_;  // by key and device
};

// The cases of either side, the head's first, and a stand-in for each program that broke or was skipped before it
// named one.
std::vector<CaseName> names_in(const Both<Recording>& recordings);

// The case's two sides, assessed.
Pair pair_of(const CaseName& name, const Both<Recording>& recordings);

}  // namespace kgauge
