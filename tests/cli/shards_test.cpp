// One suite over several shards and devices.
#include <set>

#include "gate/git_project.h"

namespace kgauge {
namespace {

using testing::HasSubstr;

Strings column_of(const Ran& ran, const char* key) {
  Strings values;
  for (const nlohmann::json& c : ran.json.at("cases")) values.push_back(c.at(key));
  return values;
}

Strings sorted_column(const Ran& ran, const char* key) {
  Strings values = column_of(ran, key);
  std::sort(values.begin(), values.end());
  return values;
}

class Shards : public GitProject {
 protected:
  void SetUp() override {
    GitProject::SetUp();
    write_sizes("[8, 9, 10, 11, 12, 13, 14]");
  }
  void write_sizes(const std::string& sizes, const std::string& body = kTwiceBody) {
    write(replace_all(kTwiceSpec, "1000", sizes) + "[check]\nn = 3\n", body, "params = { B = [1, 2] }");
  }
  // Saves them as 1.json, 2.json and 3.json.
  std::vector<Ran> three_shards(const Strings& command) {
    std::vector<Ran> all;
    for (const std::string index : {"1", "2", "3"}) {
      Strings words = command;
      append(words, {"--shard", index + "/3", "--json", index + ".json"});
      all.push_back(project.run(words));
      all.back().json = nlohmann::json::parse(read_file(project.path() / (index + ".json")));
    }
    return all;
  }
  Ran merged() { return project.run({"report", "3.json", "1.json", "2.json"}); }
};

TEST_F(Shards, MergeIntoTheCasesOfOneRun) {
  const Strings command{"run", "spec.toml", "--samples", "2", "--cache", "warm", "--no-roofline"};
  std::set<int64_t> seen;
  for (const Ran& shard : three_shards(command)) {
    EXPECT_EQ(shard.code, 0) << shard.shown();
    EXPECT_THAT(shard.json["cases"].size(), testing::AnyOf(4, 6));
    std::set<int64_t> sizes;
    for (const nlohmann::json& c : shard.json["cases"]) sizes.insert(c["params"]["n"].get<int64_t>());
    for (const int64_t n : sizes) EXPECT_TRUE(seen.insert(n).second) << "the variants at " << n << " were parted";
  }
  const Ran whole = project.run(command);
  const Ran report = merged();
  EXPECT_EQ(report.code, 0) << report.shown();
  for (const char* key : {"id", "status", "reference_digest"}) EXPECT_EQ(column_of(report, key), column_of(whole, key));

  const Ran short_of_one = project.run({"report", "1.json", "3.json", "--html", "page.html"});
  EXPECT_EQ(short_of_one.code, 2);
  EXPECT_THAT(short_of_one.err, HasSubstr("shard 2/3"));
  EXPECT_FALSE(is_file(project.path() / "page.html"));
}

TEST_F(Shards, SplitAlikeInAnyFolderAndOrderOfTargets) {
  const Ran here = project.run({"list", "spec.toml", "relu", "--device", "cpu", "--shard", "2/3"});
  const Project other;
  for (const std::string name : {"spec.toml", "k.cpp"}) other.write("deep/" + name, read_file(project.path() / name));
  EXPECT_EQ(sorted_column(other.run({"list", "relu", "deep", "--device", "cpu", "--shard", "2/3"}), "id"),
            sorted_column(here, "id"));
}

TEST_F(Shards, PartTheVariantsWhenThereAreTooFewPointsAndMayBeEmpty) {
  write(kTwiceSpec, kTwiceBody, "params = { B = [1, 2] }");
  const std::vector<Ran> shards = three_shards({"check", "spec.toml"});
  EXPECT_EQ(shards[0].json["cases"].size(), 1);
  EXPECT_EQ(shards[2].code, 3);
  EXPECT_EQ(merged().count("ok"), 2);
}

TEST_F(Shards, OfDifferentSourcesDoNotMerge) {
  three_shards({"check", "spec.toml"});
  write_sizes("[8, 9, 10, 11, 12, 13, 14]", std::string(kTwiceBody) + " // edited");
  project.run({"check", "spec.toml", "--shard", "2/3", "--json", "2.json"});
  EXPECT_THAT(merged().err, HasSubstr("2.json is of another"));
}

TEST_F(Shards, OfAGateKeepBothSidesTogetherThoughTheirCasesDiffer) {
  for (const char* name : {"p.sh", "q.sh"}) project.write(name, fmt::format("echo '{}: 1.0 ms PASS'\n", name));
  commit();
  write_sizes("[7, 9, 10, 11, 12, 13, 14]");
  project.write("q.sh", "echo 'q.sh: 2.0 ms PASS'\n");
  const Strings command{"gate", ".", "--base", "main", "--cache", "warm", "--run", "sh p.sh", "--run", "sh q.sh"};
  for (const Ran& shard : three_shards(command)) EXPECT_GE(shard.json["cases"].size(), 2) << shard.shown();
  const Ran report = merged();
  EXPECT_EQ(report.code, 1) << report.shown();
  EXPECT_EQ(column_of(report, "verdict"), (Strings{"NEUTRAL", "REGRESSION", "NEW", "MISSING", "UNCHANGED", "UNCHANGED",
                                                   "UNCHANGED", "UNCHANGED", "UNCHANGED", "UNCHANGED"}));
  EXPECT_EQ(project.run({"report", "1.json", "2.json", "3.json", "--bencher", "b"}).code, 2);
}

// PoCL gives as many devices as it is asked for.
class Pools : public Shards {
 protected:
  void SetUp() override {
    Shards::SetUp();
    const nlohmann::json devices = project.run({"devices"}, two_devices_).json["machine"]["devices"];
    if (std::count_if(devices.begin(), devices.end(), [](auto& d) { return d["id"] == "opencl:1" && !d["gpu"]; }) == 0)
      GTEST_SKIP() << "PoCL is not the OpenCL here";
    project.write(
        "k.cl",
        "kernel void twice(global float* x, global float* y, int n) { for (int i = 0; i < n; ++i) y[i] = 2 * x[i]; }");
    write_kernels("[8, 9, 10, 11]");
  }
  void write_kernels(const std::string& sizes) {
    std::string spec = replace_all(kTwiceSpec, "1000", sizes);
    for (const char* name : {"mine", "lib"})
      spec += fmt::format("[[kernel]]\nname = '{}'\nsource = 'k.cl'\ngrid = [1]\nblock = [1]\n{}", name, kTwiceKeys);
    project.write("spec.toml", spec);
  }
  Ran pooled(Strings words) {
    append(words, {"--device", "opencl:all"});
    return project.run(words, two_devices_);
  }

 private:
  Strings two_devices_{"POCL_DEVICES=pthread pthread"};
};

TEST_F(Pools, RunEachCaseOnceAndAPointOnOneDevice) {
  const Ran checked = pooled({"check"});
  EXPECT_EQ(checked.count("ok"), 8) << checked.shown();
  EXPECT_EQ(column_of(checked, "id"), column_of(project.run({"list"}), "id"));
  const Strings devices = column_of(checked, "device");
  EXPECT_EQ(std::count(devices.begin(), devices.end(), "opencl:1"), 4);
  for (size_t i = 0; i < devices.size(); i += 2) EXPECT_EQ(devices[i], devices[i + 1]);
  EXPECT_THAT(checked.out, testing::StartsWith("spec on opencl:all"));

  const Ran timed =
      pooled({"run", "--samples", "2", "--cache", "warm", "--no-roofline", "--baseline", "lib", "--shard", "1/2"});
  EXPECT_EQ(sorted_column(timed, "device"), (Strings{"opencl:0", "opencl:0", "opencl:1", "opencl:1"}));
  for (const nlohmann::json& c : timed.json["cases"]) EXPECT_GT(c["speedup"], 0);
}

TEST_F(Pools, GiveBothSidesOfAGateTheSameDevice) {
  commit();
  write_kernels("[7, 8, 9, 10, 11]");
  const Ran ran = pooled({"gate", "--base", "main", "--cache", "warm", "--filter", "mine"});
  EXPECT_EQ(sorted_column(ran, "verdict"), (Strings{"NEW", "UNCHANGED", "UNCHANGED", "UNCHANGED", "UNCHANGED"}))
      << ran.shown();
  EXPECT_THAT(column_of(ran, "device"), testing::Contains("opencl:1"));
}

TEST_F(Shards, AllOfABackendRunsOnWhatThereIsOrIsSkipped) {
  const Ran ran = project.run({"check", "relu", "--axis", "n=64", "--axis", "T=f32", "--device", "cuda:all"});
  EXPECT_EQ(ran.code, absence_of("cuda").empty() ? 0 : 3) << ran.shown();
  EXPECT_EQ(ran.count(absence_of("cuda").empty() ? "ok" : "skipped"), ran.json["cases"].size());
}

}  // namespace
}  // namespace kgauge
