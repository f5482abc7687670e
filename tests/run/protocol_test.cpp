#include "run/protocol.h"
#include "model/reader.h"
#include "report/json.h"
#include "run/worker_process.h"
#include "support/errors.h"
#include "support/members.h"

#include <gtest/gtest.h>

#include <cmath>

namespace kgauge {
namespace {

template <typename Kind>
Kind after_round_trip(const Kind& message) {
  return std::get<Kind>(decode_message(encode_message(message)).value());
}

std::string every_byte() {
  std::string bytes = "\\n\\\\\n";
  for (int byte = 0; byte < 256; ++byte) bytes.push_back(static_cast<char>(byte));
  return bytes + "\\";
}

// Shows `leaf` each number, flag and text in a value. With `filling`, every list and option gets one element first.
template <typename T, typename Leaf>
void walk(T& value, bool filling, const Leaf& leaf, int depth = 0) {
  constexpr int kDeepest = 12;  // an argument holds arguments
  const auto each = [&](auto&... parts) { (walk(parts, filling, leaf, depth + 1), ...); };
  if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, std::string>) {
    leaf(value);
  } else if constexpr (std::is_same_v<T, std::shared_ptr<const Problem>>) {
    if (filling) value = std::make_shared<Problem>();
    if (value) each(const_cast<Problem&>(*value));
  } else if constexpr (requires { value.use_count(); }) {  // a callable does not travel
  } else if constexpr (requires { value.has_value(); }) {
    if (filling) value.emplace();
    if (value) each(*value);
  } else if constexpr (requires { value.begin(); }) {
    if constexpr (requires { value.resize(1); }) value.resize(filling && depth < kDeepest ? 1 : value.size());
    for (auto& element : value) each(element);
  } else if constexpr (requires { value.second; }) {
    each(value.first, value.second);
  } else if constexpr (requires { value.valueless_by_exception(); }) {
    std::visit(each, value);
  } else if constexpr (std::is_same_v<T, Result>) {
    static_assert(sizeof(Result) == sizeof(CaseName) + sizeof(Outcome), "a result's members belong in Outcome");
    each(static_cast<CaseName&>(value), static_cast<Outcome&>(value));
  } else if constexpr (std::is_same_v<T, Case>) {
    static_assert(member_count<Case>() == 5);
    each(static_cast<CaseName&>(value), value.refusal, value.problem, value.implementation, value.offload);
  } else {
    with_members(value, each);
  }
}

// No two numbers or texts in it are alike, and each flag is the opposite of its default.
template <typename T>
T filled() {
  T value{};
  int next = 1;
  walk(value, true, [&]<typename Leaf>(Leaf& leaf) {
    if constexpr (std::is_same_v<Leaf, std::string>) {
      leaf = fmt::format("text {}", ++next);
    } else if constexpr (std::is_same_v<Leaf, bool>) {
      leaf = !leaf;
    } else if constexpr (std::is_enum_v<Leaf>) {
      leaf = static_cast<Leaf>(static_cast<int>(leaf) == 2 ? 1 : 2);
    } else {
      leaf = static_cast<Leaf>(++next + (std::is_floating_point_v<Leaf> ? 1.0 / 3 : 0));
    }
  });
  return value;
}

template <typename T>
Strings leaves_of(T value) {
  Strings all;
  walk(value, false, [&]<typename Leaf>(Leaf& leaf) {
    if constexpr (std::is_enum_v<Leaf>) {
      all.push_back(std::to_string(static_cast<int>(leaf)));
    } else {
      all.push_back(fmt::format("{}", leaf));
    }
  });
  return all;
}

template <typename... Kinds>
void expect_all_carried(std::variant<Kinds...>* /*message*/) {
  const auto expect_carried = [](const auto& sent) { EXPECT_EQ(leaves_of(after_round_trip(sent)), leaves_of(sent)); };
  (expect_carried(filled<Kinds>()), ...);
}

TEST(WorkerProtocol, CarriesEveryFieldOfEveryMessage) {
  EXPECT_GT(leaves_of(filled<Task>()).size(), 150);
  expect_all_carried(static_cast<Message*>(nullptr));
}

TEST(Serialisation, KeepsEveryFieldOfAResultInAFileAndInTheJournal) {
  Result result = filled<Result>();
  EXPECT_GT(leaves_of(result).size(), 75);
  EXPECT_EQ(leaves_of(parsed<Result>(json_by(visitor_of(result)))), leaves_of(result));

  // A file has a time only for a sound case, and a map only for a wrong one.
  Report report = filled<Report>();
  report.shard->index = 1;
  report.machines.push_back(report.machines[0]);
  report.shard->positions.push_back(0);
  report.results = {result, result};
  report.results[0].status = Status::Ok;
  report.results[0].offload = Offload::Host;
  report.results[0].wrong_map.reset();
  report.results[1].status = Status::Wrong;
  report.results[1].timing.reset();
  report.results[1].roofline.reset();
  EXPECT_EQ(leaves_of(read_contents(report_json(report), "file").run.value()), leaves_of(report));
}

TEST(WorkerProtocol, KeepsTheLastBitOfANumberAndTheKindOfAValue) {
  Result sent;
  sent.timing = {.samples_us = {0.1, 1.0 / 3, 5e-324}};
  sent.seed = sent.checksum = UINT64_MAX;
  const Result got = after_round_trip(Results{sent}).at(0);
  EXPECT_EQ(got.timing.value().samples_us, sent.timing->samples_us);
  EXPECT_TRUE(got.seed == UINT64_MAX && got.checksum == UINT64_MAX);
  EXPECT_FALSE(after_round_trip(Results(1)).at(0).timing);
  const Scope scope{
      {"n", int64_t{-8}}, {"eps", INFINITY}, {"on", true}, {"T", DType::BF16}, {"mode", std::string("bf16")}};
  EXPECT_TRUE(after_round_trip(Described{.facts = scope}).facts == scope);
}

TEST(WorkerProtocol, RefusesAWorkerOfAnotherRelease) {
  for (const char* first_line : {"kgauge 9.0.0, protocol 9", "0123abcd the bytes of an earlier one"}) {
    WorkerProcess worker({{"sh", "-c", R"(echo "$0" >&3)", first_line}}, {});
    EXPECT_TRUE(has_text(error_of([&] { worker.shake_hands(60); }), "rebuild or reinstall it"));
  }
}

TEST(WorkerProtocol, KeepsAnyTextOnOneLine) {
  const Opened sent{.absence = every_byte()};
  EXPECT_FALSE(has_text(encode_message(sent), "\n"));
  EXPECT_EQ(after_round_trip(sent).absence, sent.absence);
}

TEST(WorkerProtocol, RefusesALineThatIsCutOrHasAnyBitFlipped) {
  const std::string line = encode_message(Opened{{.id = "cpu"}, "a\n\\b"});
  for (size_t at = 0; at < line.size(); ++at) {
    ASSERT_FALSE(decode_message(line.substr(0, at))) << at;
    for (int bit = 0; bit < 8; ++bit) {
      std::string damaged = line;
      damaged[at] = static_cast<char>(damaged[at] ^ (1 << bit));
      ASSERT_FALSE(decode_message(damaged)) << "byte " << at << ", bit " << bit;
    }
  }
}

TEST(WorkerProtocol, RefusesWhatAKernelPrinted) {
  const std::string line = encode_message(Phase::Time);
  for (const std::string& damaged : {std::string("hello world"), std::string(" "), "x" + line, line + "x", line + line})
    EXPECT_FALSE(decode_message(damaged)) << damaged;
}

}  // namespace
}  // namespace kgauge
