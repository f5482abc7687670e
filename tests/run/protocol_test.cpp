#include "run/protocol.h"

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

Case case_to_send() {
  Case c{{.id = "s/k",
          .axes = {{"n", int64_t{-8}}, {"eps", 0.1}, {"on", true}, {"T", DType::BF16}},
          .variant = {{"mode", std::string("fast")}},
          .timed = false}};
  c.tensors = {
      {.name = "x", .shape = {2, 3}, .fills = {{.kind = Fill::Kind::File, .path = "x.npy"}}, .layout = {1, 0}}};
  c.reference = {.kind = Reference::Kind::Formula, .formula = "t = 1\ny = t", .where = {"s.toml", 10}};
  const Argument fields{.kind = Argument::Kind::Struct,
                        .fields = {{.kind = Argument::Kind::Scalar, .bits = UINT64_MAX}}};
  c.codes = {{.defines = {{"B", "2"}}, .launches = {{.entry = "k", .grid = {4, 5}, .arguments = {fields}}}}};
  c.steps = {{1, 2}};
  c.constants = {{.name = "taps"}};
  c.precision.arithmetic = "tf32";
  c.tolerance = {0.5, 2};
  c.rotate = false;
  c.flops = 12;
  c.bytes = 24;
  c.notes = {"", "note"};
  return c;
}

TEST(WorkerProtocol, CarriesACaseAndItsOptions) {
  RunRequest sent{case_to_send()};
  sent.options.verify.seed = UINT64_MAX;
  sent.options.measure.samples = 7;
  const RunRequest got = after_round_trip(sent);
  const Case& c = got.c;
  EXPECT_EQ(c.id, "s/k");
  EXPECT_TRUE(c.axes == sent.c.axes && c.variant == sent.c.variant);
  EXPECT_FALSE(c.timed || c.rotate);
  EXPECT_EQ(c.tensors.at(0).layout, (std::vector{1, 0}));
  EXPECT_EQ(c.tensors.at(0).fill(0).path, "x.npy");
  EXPECT_EQ(c.reference.where.prefix() + c.reference.formula, "s.toml:10: t = 1\ny = t");
  EXPECT_EQ(c.codes.at(0).defines, sent.c.codes[0].defines);
  EXPECT_EQ(c.codes.at(0).launches.at(0).arguments.at(0).fields.at(0).bits, UINT64_MAX);
  EXPECT_EQ(c.steps.at(0).launch, 2);
  EXPECT_EQ(c.constants.at(0).name, "taps");
  EXPECT_EQ(c.precision.arithmetic, "tf32");
  EXPECT_EQ(c.tolerance.value().atol, 2);
  EXPECT_EQ(c.flops, 12);
  EXPECT_EQ(c.bytes, 24);
  EXPECT_EQ(c.notes, sent.c.notes);
  EXPECT_EQ(got.options.verify.seed, UINT64_MAX);
  EXPECT_EQ(got.options.measure.samples, 7);
  EXPECT_FALSE(got.options.measure.batch);
}

TEST(WorkerProtocol, CarriesAResultToTheLastBit) {
  Result sent = result_for(case_to_send(), Status::Wrong, "why");
  sent.checks = {"values"};
  sent.error = {INFINITY, NAN};
  sent.timing = {.samples_us = {0.1, 1.0 / 3, 5e-324}, .ci_us = {1, 2}, .clocks = {.throttling = {"power"}}};
  sent.launches = 3;
  sent.seed = 9;
  const Result got = after_round_trip(sent);
  EXPECT_EQ(got.status, Status::Wrong);
  EXPECT_EQ(got.reason, "why");
  EXPECT_EQ(got.checks, sent.checks);
  EXPECT_TRUE(std::isinf(got.error.value().max_abs) && std::isnan(got.error.value().of_bound));
  EXPECT_EQ(got.timing.value().samples_us, sent.timing->samples_us);
  EXPECT_EQ(got.timing.value().ci_us, sent.timing->ci_us);
  EXPECT_EQ(got.timing.value().clocks.throttling, (Strings{"power"}));
  EXPECT_EQ(got.launches, 3);
  EXPECT_EQ(got.seed, 9U);
  EXPECT_FALSE(after_round_trip(Result{}).timing);
}

TEST(WorkerProtocol, CarriesTheOtherKindsOfMessage) {
  EXPECT_EQ(after_round_trip(BuildRequest{{{}, case_to_send()}}).cases.at(1).id, "s/k");
  EXPECT_EQ(after_round_trip(Opened{{.memory_bytes = int64_t{1} << 40}}).info.memory_bytes, int64_t{1} << 40);
  EXPECT_EQ(after_round_trip(Phase::Verify), Phase::Verify);
  EXPECT_TRUE(after_round_trip(Built{}).done);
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
  const std::string line = encode_message(Built{});
  for (const std::string& damaged : {std::string("hello world"), std::string(" "), "x" + line, line + "x", line + line})
    EXPECT_FALSE(decode_message(damaged)) << damaged;
}

}  // namespace
}  // namespace kgauge
