// Writes down each variant that a search has screened, so that --resume can go on after any kind of end.
#pragma once

#include <fstream>

#include "run/builders.h"
#include "run/fingerprint.h"
#include "tune/options.h"
#include "tune/subject.h"

namespace kgauge {

class SearchLog {
 public:
  // It lies in the cache. One that cannot be written is done without.
  SearchLog(const Subject& subject, const SearchLimits& limits);

  // What the earlier run tried, in its order.
  [[nodiscard]] const std::vector<Choice>& earlier_choices() const { return earlier_choices_; }
  // Its result, if nothing that this rests on has changed since.
  std::optional<Result> earlier(const Case& c, const Builds& builds);
  void add(const Choice& choice, const Case& c, const Builds& builds, Result result);

 private:
  std::string fingerprint_of(Case c, const Builds& builds);

  Fingerprinter fingerprinter_;
  CaseAssignment assignment_;
  std::ofstream file_;
  std::vector<Choice> earlier_choices_;
  std::map<std::string, Result> earlier_;  // by fingerprint
};

}  // namespace kgauge
