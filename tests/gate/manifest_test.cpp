#include "gate/manifest.h"

#include "gate/git_project.h"
#include "support/errors.h"

namespace kgauge {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

class Select : public CpuProject {
 protected:
  void SetUp() override {
    project.write("kernels.tsv", read_file(repository("tests/fuzz/seeds/manifest/kernels.tsv")));
  }
  Ran select(Strings words) {
    words.insert(words.begin(), "select");
    return project.run_plain(words, {"SK_NUM_DEVICES=1"});
  }
};

TEST_F(Select, TakesTheRowsThatFitAndSaysWhyOthersDoNot) {
  const Ran ran = select({});
  EXPECT_EQ(ran.out, "gemm/bf16\nnorm/rms\nspecs/relu.toml\n");
  EXPECT_THAT(ran.err, HasSubstr("skipped gemm/int8: its tier is full"));
  const Ran four = select({"--devices", "4", "--tier", "fast", "--tier", "multi"});
  EXPECT_EQ(four.out, "gemm/bf16\ncomm/tree\nspecs/relu.toml\n");
  EXPECT_THAT(four.err, HasSubstr("comm/ring: it needs exactly 2 devices, and this host has 4"));
  EXPECT_EQ(select({"--tier", "multi"}).code, 3);
  EXPECT_EQ(select({"--tier", "slow"}).code, 2);
  EXPECT_EQ(select({"--quiet"}).err, "");
}

TEST_F(Select, PrintsEachKindOfList) {
  EXPECT_EQ(select({"--what", "dirs", "--tier", "fast", "--tier", "full"}).out, "gemm\nnorm\n");
  EXPECT_EQ(select({"--what", "targets"}).out, "gemm bf16\nnorm bench\n");
  EXPECT_EQ(select({"--what", "targets", "--tier", "fast", "--tier", "full"}).out, "gemm all\nnorm bench\n");
  EXPECT_EQ(select({"--what", "table", "--tier", "full"}).out, "gemm/int8\t1\t0\tfull\tall\n");
}

TEST(ManifestText, IsReadAsPeopleSaveIt) {
  const std::vector<ManifestRow> rows = parse_manifest(
      "\xEF\xBB\xBF"
      "a/b 1 0 fast t#x\r\n\r\n  c.toml\t2\t2\tmulti\r\n",
      "m");
  EXPECT_THAT(describe_rows(rows, "table"), testing::ElementsAre("a/b\t1\t0\tfast\tt", "c.toml\t2\t2\tmulti\t-"));
}

TEST(ManifestText, NamesTheLineOfAMistake) {
  for (const char* row :
       {"a/b 1 0 fast", "a/b 1 0 fast t u", "a/b x 0 fast t", "a/b 0 0 fast t", "a/b 4 2 fast t", "a/b 1 0 fsat t",
        "b 1 0 fast t", "../a/b 1 0 fast t", "a/b 1 0 fast --eval=x", "a/b 99999999999 0 fast t"})
    EXPECT_THAT(error_of([&] { parse_manifest(std::string("# first\n") + row, "m"); }), StartsWith("m:2: ")) << row;
}

class Manifests : public GitProject {
 protected:
  void SetUp() override {
    GitProject::SetUp();
    project.write("kernels/gemm/Makefile",
                  "all: one two\none: build/one\ntwo: build/two\nbuild/%: %.sh\n\tmkdir -p build\n\tinstall $< $@\n");
    write_program("one", "1");
    write_program("two", "1");
    write(kTwiceSpec, kTwiceBody);
    write_rows(kRows);
    commit();
  }
  void write_program(const std::string& name, const std::string& ms) {
    project.write("kernels/gemm/" + name + ".sh", "#!/bin/sh\necho \"args $*: " + ms + " ms PASS\"\n");
  }
  void write_rows(const std::string& rows) { project.write("benchmarks/suites/kernels.tsv", rows); }
  Ran gate_rows(const Strings& more = {}) {
    Strings words{"--manifest", "benchmarks/suites/kernels.tsv", "--devices", "1"};
    append(words, more);
    return gate(words);
  }

  static constexpr const char* kRows = "gemm/one 1 0 fast one\ngemm/two 1 0 multi all\nspec.toml 1 0 fast -\n";
};

TEST_F(Manifests, GateProgramsAndSpecsTogether) {
  write_program("one", "2");
  const Ran ran = gate_rows({"--tier", "fast", "--tier", "multi"});
  EXPECT_EQ(ran.code, 1);
  EXPECT_EQ(verdict_of(ran, "one|args 50 5"), "REGRESSION");
  EXPECT_EQ(ran.at("two")["id"], "two|args");
  EXPECT_EQ(verdict_of(ran, "two"), "NEUTRAL");
  EXPECT_EQ(verdict_of(ran, "spec"), "UNCHANGED");
  EXPECT_FALSE(std::filesystem::exists(project.path() / "kernels/gemm/build"));
}

TEST_F(Manifests, ARowThatIsDroppedOrDemotedIsMissing) {
  write_rows("gemm/one 1 0 full one\ngemm/two 1 0 fast two\n");
  const Ran ran = gate_rows();
  EXPECT_EQ(verdict_of(ran, "one|"), "MISSING");
  EXPECT_EQ(verdict_of(ran, "spec"), "MISSING");
  EXPECT_EQ(ran.code, 1);
}

TEST_F(Manifests, ARowThatNamesSomethingMissingIsAnErrorEvenUnselected) {
  EXPECT_EQ(project.run_plain({"select", "--check"}).code, 0);
  for (const char* row :
       {"gone/one 1 0 full one", "gemm/one 1 0 full gone", "gemm/gone 1 0 full all", "gone.toml 1 0 full -"}) {
    write_rows(std::string(kRows) + row);
    for (const Ran& ran : {project.run_plain({"select", "--check"}), gate_rows()}) {
      EXPECT_EQ(ran.code, 2) << row;
      EXPECT_THAT(ran.err, testing::AllOf(StartsWith("benchmarks/suites/kernels.tsv:4: "), HasSubstr("gone")));
    }
  }
  write_rows(kRows);
  for (const char* source : {"kernels/gemm/two.sh", "k.cpp"}) {
    git({"mv", source, "renamed"});
    EXPECT_EQ(project.run_plain({"select", "--check"}).code, 2) << source;
    git({"mv", "renamed", source});
  }
}

}  // namespace
}  // namespace kgauge
