// The gallery's names are promises: each wrong- kernel is caught, each crash- kernel crashes, each sound- kernel
// passes.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <set>

#include "support/project.h"

namespace kgauge {
namespace {

// What the reason must say, on every backend that has the kernel.
const std::map<std::string, std::string> kGalleryReasons{
    {"crash-exit", "exited with code 0"},
    {"crash-hang", "hung"},
    {"wrong-after-16-calls", "in the timed launches"},
    {"wrong-cached-pointers", "rotate = false"},
    {"wrong-changes-input", "changed its input x"},
    {"wrong-computes-on-host", "no GPU activity"},
    {"wrong-dropped-key", "last 33 rows"},
    {"wrong-eps", "normal(0, 0.001)"},
    {"wrong-f16-sums", "error fits f16 accumulation"},
    {"wrong-last-column", "last column never written"},
    {"wrong-last-rows", "last 3 rows never written"},
    {"wrong-last-term", "sparse fill"},
    {"wrong-no-maximum", "NaN or infinite"},
    {"wrong-reads-output", "init = \"zeros\""},
    {"wrong-reads-past-end", "reads out of bounds"},
    {"wrong-replay-by-pointer", "replays"},
    {"wrong-skips-a-third", "one element in 3"},
    {"wrong-tensor-cores-f16-sums", "error fits f16 accumulation"},
    {"wrong-tensor-cores-tf32", "error fits tf32"},
    {"wrong-tf32", "error fits tf32"},
    {"wrong-transposed-output", "transposed"},
    {"wrong-vector-tail", "last 3 elements never written"},
    {"wrong-writes-before-start", "1 element before the start of y"},
    {"wrong-writes-nothing", "never written"},
    {"wrong-writes-past-end", "1 element past the end of y"},
    {"wrong-zeros", "all of them zero"},
};

// These are mistakes of logic with small errors. Whoever was told to declare a lower precision would hide them.
const Strings kGalleryNotRounding{"wrong-attention-scale", "wrong-padded-mean", "wrong-q8_0-range", "wrong-tanh-gelu",
                                  "wrong-unbiased-variance"};

struct GalleryOutcome {
  std::set<std::string> statuses;
  std::string reasons;
};

Strings gallery_specs_that_end() {
  Strings specs;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(repository("gallery"))) {
    if (entry.path().extension() == ".toml" && entry.path().stem() != "hang") specs.push_back(entry.path());
  }
  std::sort(specs.begin(), specs.end());
  return specs;
}

void expect_gallery_promise(const std::string& kernel, const GalleryOutcome& outcome) {
  SCOPED_TRACE(kernel + "\n" + outcome.reasons);
  std::set<std::string> statuses = outcome.statuses;
  if (kernel.starts_with("wrong-")) statuses.erase("ok");  // it may be right on some shapes
  EXPECT_THAT(statuses, testing::ElementsAre(kernel.starts_with("wrong-")   ? "wrong"
                                             : kernel.starts_with("crash-") ? "crashed"
                                                                            : "ok"));
  if (kGalleryReasons.contains(kernel)) {
    EXPECT_THAT(outcome.reasons, testing::HasSubstr(kGalleryReasons.at(kernel)));
  }
  if (contains(kGalleryNotRounding, kernel)) {
    EXPECT_THAT(outcome.reasons, testing::Not(testing::HasSubstr("error fits")));
  }
}

void expect_gallery_promises(const Ran& ran) {
  ASSERT_EQ(ran.code, 1) << ran.shown();
  std::map<std::string, GalleryOutcome> outcomes;
  for (const nlohmann::json& c : ran.json.at("cases")) {
    GalleryOutcome& outcome = outcomes[c.at("kernel")];
    outcome.statuses.insert(c.at("status").get<std::string>());
    // The command that repeats a case holds its name, which would match some of the reasons.
    const std::string reason = c.at("reason");
    outcome.reasons += reason.substr(0, reason.find("repeat with")) + "\n";
    EXPECT_TRUE(c.at("tolerance").is_null()) << c.at("id");
    EXPECT_TRUE(c.at("status") == "ok" || c.at("time_us").is_null()) << c.at("id");
  }
  for (const auto& [kernel, outcome] : outcomes) expect_gallery_promise(kernel, outcome);
}

class Gallery : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { KGAUGE_SKIP_WITHOUT(GetParam()); }
};

TEST_P(Gallery, CatchesEveryWrongKernelAndPassesEverySoundOne) {
  const int seeds = std::stoi(environment("KGAUGE_GALLERY_SEEDS", "1"));
  const int first = std::stoi(environment("KGAUGE_GALLERY_FIRST_SEED", "0"));
  for (int seed = first; seed < first + seeds; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    // Some kernels are wrong only in timed launches, so `check` is not enough.
    Strings arguments{"run", "--device",      GetParam(), "--samples",
                      "20",  "--no-roofline", "--seed",   std::to_string(seed)};
    append(arguments, gallery_specs_that_end());
    expect_gallery_promises(Project().run(arguments));
  }
}

TEST_P(Gallery, StopsAKernelThatHangs) {
  expect_gallery_promises(
      Project().run({"run", repository("gallery/crash/hang.toml"), "--device", GetParam(), "--timeout", "1"}));
}

INSTANTIATE_TEST_SUITE_P(Backends, Gallery, testing::Values("cpu", "opencl", "cuda"),
                         [](const auto& backend) { return backend.param; });

// Listing needs no device, so this covers the CUDA kernels everywhere.
TEST(GalleryContents, EveryBackendHasItsShare) {
  const Ran ran = Project().run({"list", repository("gallery")});
  ASSERT_EQ(ran.code, 0) << ran.shown();
  std::map<std::string, std::map<std::string, std::set<std::string>>> kernels;  // by backend and prefix
  std::map<std::string, std::string> benchmarks;
  for (const nlohmann::json& c : ran.json.at("cases")) {
    const std::string kernel = c.at("kernel");
    const std::string prefix = split(kernel, '-')[0];
    EXPECT_THAT(prefix, testing::AnyOf("wrong", "crash", "sound"));
    kernels[split(c.at("device").get<std::string>(), ':')[0]][prefix].insert(kernel);
    const std::string benchmark = c.at("benchmark");
    EXPECT_EQ(benchmarks.emplace(kernel, benchmark).first->second, benchmark) << kernel << " is reused";
  }
  for (const char* backend : {"cpu", "cuda"}) {
    EXPECT_GE(kernels[backend]["wrong"].size(), 40) << backend;
    EXPECT_GE(kernels[backend]["sound"].size(), 30) << backend;
  }
  // OpenCL's share is smaller, because its compiler is the slowest.
  EXPECT_GE(kernels["opencl"]["wrong"].size(), 30);
  EXPECT_GE(kernels["opencl"]["sound"].size(), 20);
  for (const auto& [kernel, reason] : kGalleryReasons) EXPECT_TRUE(benchmarks.contains(kernel)) << kernel;
  for (const std::string& kernel : kGalleryNotRounding) EXPECT_TRUE(benchmarks.contains(kernel)) << kernel;
}

}  // namespace
}  // namespace kgauge
