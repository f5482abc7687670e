// Two sides get one verdict, whether they are compared live or from their saved results.
#include <gtest/gtest.h>

#include <random>

#include "gate/git_project.h"

namespace kgauge {
namespace {

// What each variant does is in its MODE.
constexpr const char* kModalKernel = R"(#include <unistd.h>
void twice(const float* x, float* y, int n) {
  static_assert(MODE != 4);
  if (MODE == 1) usleep(20000);
  if (MODE == 3) __builtin_trap();
  for (int i = 0; i < n; ++i) y[i] = (MODE == 2 ? 3 : 2) * x[i];
})";

using Choices = std::array<size_t, 6>;
const std::array<Strings, 6> kOptions{{
    {"0", "1", "0, 1", "0, 2", "1, 2", "0, 3", "0, 4", "1, 4", "4", "2"},
    {"", "check.n = [7]"},
    {"'normal'", "['normal', 'ones']", "'uniform(0, 1)'"},
    {"reference.formula = 'y[i] = 2 * x[i]'", "reference.formula = 'y[i] = x[i] / 3 * 6'", ""},
    {"", "precision = 'bf16'", "where = 'n > 7'", "where = 'n < 0'"},
    {"n = 64", "n = 64, more = 1", "n = 65"},
}};

std::string modal_spec(const Choices& chosen) {
  const auto option = [&](size_t i) { return kOptions[i][chosen[i]]; };
  return fmt::format(
      "axes = {{ {} }}\n{}\ninputs.x = {{ type = 'f32[n]', fill = {} }}\noutputs.y = 'f32[n]'\n{}\n"
      "[[kernel]]\nsource = '../k.cpp'\n{}defines.MODE = [{}]\n{}\n",
      option(5), option(1), option(2), option(3), kTwiceKeys, option(0), option(4));
}

std::map<std::string, std::string> verdicts_in(const Ran& ran) {
  std::map<std::string, std::string> all;
  for (const nlohmann::json& c : ran.json.at("cases")) all[c["id"]] = c["verdict"].dump() + c["blocks"].dump();
  return all;
}

class LiveAndSaved : public testing::TestWithParam<int> {};

TEST_P(LiveAndSaved, Agree) {
  std::mt19937 random(GetParam());
  const Project project;
  project.write("k.cpp", kModalKernel);
  for (int round = 0; round < 6; ++round) {
    // Head differs in its variants or in one more choice, so that most pairs are still compared.
    Choices base{};
    for (size_t i = 0; i < base.size(); ++i) base[i] = i == 0 || random() % 3 == 0 ? random() % kOptions[i].size() : 0;
    Choices head = base;
    for (const size_t i : {size_t{0}, random() % base.size()})
      head[i] = random() % 3 == 0 ? head[i] : random() % kOptions[i].size();
    for (const auto& [side, choices] : {std::pair{"a", base}, {"b", head}}) {
      project.write(Path(side) / "s.toml", modal_spec(choices));
      project.run(
          {"run", side, "--cache", "warm", "--samples", "6", "--no-roofline", "--json", fmt::format("{}.json", side)});
    }
    // Sides take the same time, or one takes 100,000 times as long.
    const Ran live = project.run({"compare", "a", "b", "--cache", "warm", "--threshold", "2000%"});
    const Ran saved = project.run({"compare", "a.json", "b.json", "--threshold", "2000%"});
    EXPECT_EQ(verdicts_in(live), verdicts_in(saved))
        << modal_spec(base) << modal_spec(head) << live.shown() << saved.shown();
    EXPECT_EQ(live.code, saved.code);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, LiveAndSaved, testing::Range(0, 4));

}  // namespace
}  // namespace kgauge
