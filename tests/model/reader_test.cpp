#include "model/reader.h"

#include <gmock/gmock.h>

#include <cmath>

#include "report/json.h"
#include "report/merge.h"
#include "report/results.h"
#include "support/errors.h"
#include "support/project.h"

namespace kgauge {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

std::string error_in(const std::string& text) {
  return error_of([&] { read_contents(text, "r.json"); });
}

// Every value in `saved` is in `written`, which may have further keys.
void expect_kept(const nlohmann::json& saved, const nlohmann::json& written) {
  const nlohmann::json flat = saved.flatten();
  for (const auto& [pointer, value] : flat.items()) {
    const nlohmann::json& now = written.at(nlohmann::json::json_pointer(pointer));
    if (value.is_number_float()) {
      EXPECT_NEAR(now.get<double>(), value.get<double>(), 1e-12 * std::abs(value.get<double>())) << pointer;
    } else {
      EXPECT_EQ(now.empty() ? nlohmann::json() : now, value) << pointer;
    }
  }
}

TEST(Reader, OpensFilesThatWereSavedInSchema1Whole) {
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(repository("tests/report/saved"))) {
    SCOPED_TRACE(entry.path());
    const std::string text = read_file(entry);
    const Contents contents = read_contents(text, entry.path());
    expect_kept(
        nlohmann::json::parse(text),
        nlohmann::json::parse(contents.run ? report_json(*contents.run) : comparison_json(*contents.comparison)));
    ++files;
  }
  EXPECT_GE(files, 3);
}

TEST(Reader, NeedsOnlyANameAndAStatus) {
  const Contents contents = read_contents(
      "\xEF\xBB\xBF"
      R"({"schema": 1, "cases": [{"id": "a", "status": "wrong"}]})",
      "r.json");
  EXPECT_EQ(exit_code(*contents.run), 1);
  EXPECT_EQ(
      exit_code(*read_contents(R"({"schema": 1, "cases": [{"id": "a", "verdict": "REGRESSION"}]})", "r").comparison),
      1);
}

TEST(Reader, GivesAFailedCaseNoSpeedWhateverTheFileSays) {
  const std::string text = R"({"schema": 1, "cases": [{"id": "a", "status": "wrong", "time_us": {"median": 2}}]})";
  EXPECT_TRUE(nlohmann::json::parse(report_json(*read_contents(text, "r").run))["cases"][0]["time_us"].is_null());
}

TEST(Reader, SaysWhereAFileIsBad) {
  const std::string start = "{\"schema\": 1,\n\"cases\": [\n{\"id\": \"a\", \"status\": \"ok\"},\n";
  EXPECT_THAT(error_in(start + "{\"id\""), AllOf(StartsWith("r.json:4: "), HasSubstr("cut short")));
  EXPECT_THAT(error_in(start + R"({"id": "b", "status": "fine"}]})"),
              AllOf(StartsWith("r.json:4: "), HasSubstr("'fine'")));
  EXPECT_THAT(error_in(start + R"({"id": "b", "status": "ok", "bytes": "x"}]})"), HasSubstr("`bytes`"));
  EXPECT_THAT(error_in(start + R"({"id": "b", "status": "ok", "time_us": {"median": -1}}]})"), HasSubstr("negative"));
  EXPECT_THAT(error_in(start + R"({"id": "b", "status": null}]})"), HasSubstr("kgauge list"));
  EXPECT_THAT(error_in(start + "7]}"), HasSubstr("not an object"));
  EXPECT_THAT(error_in(R"({"schema": 2, "cases": []})"), HasSubstr("newer kgauge"));
  EXPECT_THAT(error_in(std::string(100'000, '[')), HasSubstr("nested"));
  for (const char* other : {"[]", "7", R"({"benchmarks": []})", R"({"schema": 1, "ceilings": []})"})
    EXPECT_THAT(error_in(other), StartsWith("r.json:1: these are not kgauge's results"));
}

TEST(Reader, TakesOnlyWholeNumbersAsCounts) {
  const auto with = [](const std::string& field) {
    return R"({"schema": 1, "cases": [{"id": "a", "status": "wrong", )" + field + "}]}";
  };
  EXPECT_EQ(read_contents(with(R"("seed": 12.0)"), "r").run->results[0].seed, 12);
  EXPECT_EQ(read_contents(with(R"("seed": 18446744073709551615)"), "r").run->results[0].seed, UINT64_MAX);
  for (const char* field : {R"("seed": 1e308)", R"("seed": -1)", R"("seed": 1.5)", R"("wrong_map": {"shape": [1e30]})"})
    EXPECT_THAT(error_in(with(field)), HasSubstr("which is no count")) << field;
}

TEST(Reader, RefusesALineThatIsCutShort) {
  const std::string line = json_by(visitor_of(timed_result("k", 2)));
  EXPECT_EQ(kgauge::parsed<Result>(line).timing->median_us, 2);
  for (size_t size = 0; size + 1 < line.size(); size += 7)
    EXPECT_THROW(kgauge::parsed<Result>(line.substr(0, size)), Error);
}

SavedFile shard_file(int index, int count, std::vector<Result> results, std::vector<int64_t> positions = {0}) {
  for (Result& result : results) result.id += "/" + format_scope(result.axes) + format_scope(result.variant);
  return {fmt::format("{}.json", index),
          {Report{.results = results, .shard = Shard{index, count, "suite", std::move(positions)}}}};
}

SavedFile plain_shard(int index, int count) { return shard_file(index, count, {at_size(timed_result("k", 1), index)}); }

std::string merging_error(const std::vector<SavedFile>& files) {
  return error_of([&] { merge_contents(files); });
}

TEST(Merge, RestoresTheOrderAndComparesAcrossShards) {
  const Report report =
      *merge_contents({shard_file(2, 2, {timed_result("k", 1, block_of(2))}, {1}),
                       shard_file(1, 2, {timed_result("k", 4, block_of(1)), timed_result("lib", 2)}, {0, 2})})
           .run;
  ASSERT_EQ(report.results.size(), 3);
  EXPECT_EQ(report.results[1].variant, block_of(2));
  EXPECT_TRUE(standings(report)[1].fastest_variant);
  EXPECT_FALSE(report.shard);
}

TEST(Merge, ComparesNothingAcrossTwoModelsOfDevice) {
  std::vector<SavedFile> files{shard_file(1, 2, {timed_result("k", 1)}), shard_file(2, 2, {timed_result("lib", 2)})};
  files[0].contents.run->baseline = "lib";
  EXPECT_EQ(standings(*merge_contents(files).run)[0].speedup, 2);
  files[0].contents.run->results[0].device_name = "another";
  EXPECT_EQ(standings(*merge_contents(files).run)[0].speedup, std::nullopt);
}

TEST(Merge, FailsOnAMissingRepeatedForeignOrUnfinishedShard) {
  EXPECT_THAT(merging_error({plain_shard(1, 3), plain_shard(3, 3)}),
              StartsWith("1.json: shard 2/3 of this suite is missing"));
  EXPECT_THAT(merging_error({plain_shard(2, 3)}), HasSubstr("shards 1/3, 3/3"));
  EXPECT_THAT(merging_error({plain_shard(1, 2), plain_shard(2, 2), plain_shard(2, 2)}),
              HasSubstr("shard 2/2 is repeated"));
  std::vector<SavedFile> files{plain_shard(1, 3), plain_shard(2, 3), plain_shard(3, 3)};
  files[1].contents.run->not_run = 4;
  EXPECT_THAT(merging_error(files), AllOf(StartsWith("2.json: "), HasSubstr("--resume")));
  files[1].contents.run->shard->suite = "older";
  EXPECT_THAT(merging_error(files), AllOf(HasSubstr("2/3"), HasSubstr("2.json is of another")));
}

TEST(Merge, FailsOnARepeatedCase) {
  const Contents one{Report{{timed_result("k", 1)}}};
  EXPECT_THAT(merging_error({{"a", one}, {"b", one}}),
              StartsWith("b: the case add/k on cpu is repeated: a has it too"));
  EXPECT_EQ(
      merge_contents({{"a", one}, {"b", {Report{{on_device(timed_result("k", 1), "cuda:0")}}}}}).run->results.size(),
      2);
}

}  // namespace
}  // namespace kgauge
