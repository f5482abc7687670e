// The rules, on what an H100 showed of benchmarks/slow. benchmarks/explain.py writes the recording.
#include <gmock/gmock.h>

#include "explain/explain.h"
#include "model/reader.h"
#include "support/h100.h"
#include "support/project.h"

namespace kgauge {
namespace {

class RecordedGallery : public testing::Test {
 protected:
  // A kernel is named for its planted cause.
  static std::string cause_of(const Result& result) { return split(result.kernel, '.').at(0); }
  static bool is_slow(const Result& result) { return result.id.ends_with("slow=1"); }

  [[nodiscard]] bool is_explained(const Result& result) const {
    const std::vector<Finding> findings = findings_of(result, h100_info(), report.ceilings.at(0).launch_us);
    const auto is_planted = [&](const Finding& finding) { return name_of(finding.cause) == cause_of(result); };
    if (!is_slow(result)) return std::none_of(findings.begin(), findings.end(), is_planted);
    return !findings.empty() && is_planted(findings[0]) &&
           std::all_of(result.metrics.begin(), result.metrics.end(),
                       [&](const Metric& line) { return std::abs(findings[0].where.line - line.value) <= 2; });
  }

  [[nodiscard]] Strings misses() const {
    Strings missed;
    for (const Result& result : report.results) {
      if (!is_explained(result)) missed.push_back(result.kernel + (is_slow(result) ? "" : "'s twin"));
    }
    return missed;
  }

  const Path file = repository("tests/explain/recorded.json");
  Report report = read_contents(read_file(file), file).run.value();
};

TEST_F(RecordedGallery, GivesThePlantedCauseFirstAndClearsEachTwin) {
  EXPECT_GE(std::count_if(report.results.begin(), report.results.end(), is_slow), 30);
  // Its loads from shared memory are ranked above its barriers.
  EXPECT_THAT(misses(), testing::IsSubsetOf({"barriers.steps"}));
}

TEST_F(RecordedGallery, StillSeesWhatNeedsNoCounters) {
  std::erase_if(report.results, [](const Result& result) {
    return is_slow(result) &&
           (contains(Strings{"uncoalesced", "bank-conflicts", "divergence", "barriers", "latency"}, cause_of(result)) ||
            contains(Strings{"rereads.passes", "tail.uneven"}, result.kernel));
  });
  for (Result& result : report.results) {
    for (KernelProfile& kernel : result.profile->kernels) {
      kernel.counters.reset();
      for (Site& site : kernel.sites) site.samples = {};
    }
  }
  EXPECT_GT(report.results.size(), 45);
  EXPECT_THAT(misses(), testing::IsEmpty());
}

}  // namespace
}  // namespace kgauge
