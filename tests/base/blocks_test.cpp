#include "base/portable/blocks.h"

#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <random>
#include <set>

#include "base/oracles.h"

namespace kgauge {
namespace {

HostTensor block_oracle(DType type, const std::string& what) {
  return read_tensor({oracle_path("blocks/" + dtype_name(type) + "_" + what + ".npy")});
}

std::vector<DType> block_formats() {
  std::vector<DType> types;
  for (const std::string& name : dtype_names()) {
    if (const auto type = parse_dtype(name); type && kg::is_block(*type)) types.push_back(*type);
  }
  return types;
}

// A block of one repeated byte, with the given f16 fields.
std::vector<kg::u8> uniform_block(DType type, kg::u8 byte, double scale, double minimum = 0) {
  const kg::BlockLayout layout = kg::block_layout(type);
  std::vector<kg::u8> block(kg::bytes_in_block(type), byte);
  kg::store(DType::F16, &block[layout.scale.offset_bytes], 0, scale);
  if (layout.minimum.offset_bytes >= 0) kg::store(DType::F16, &block[layout.minimum.offset_bytes], 0, minimum);
  return block;
}

class BlockFormat : public testing::TestWithParam<DType> {};
INSTANTIATE_TEST_SUITE_P(Each, BlockFormat, testing::ValuesIn(block_formats()),
                         [](const auto& each) { return dtype_name(each.param); });

TEST_P(BlockFormat, SizesAgreeWithTheDTypeTableAndGguf) {
  const DType type = GetParam();
  EXPECT_EQ(kg::values_in_block(type), block_values(type));
  EXPECT_EQ(kg::bytes_in_block(type), block_bytes(type));
  EXPECT_EQ(block_oracle(type, "values").shape.at(1), block_values(type));
  EXPECT_EQ(block_oracle(type, "blocks").shape.at(1), block_bytes(type));
}

TEST_P(BlockFormat, DecodesAsGgufDoesBitForBit) {
  const std::string unaligned = " " + block_oracle(GetParam(), "blocks").bytes;
  const std::vector<double> expected = elements_of(block_oracle(GetParam(), "values"));
  ASSERT_GE(expected.size(), 1024U);
  for (int64_t i = 0; i < std::ssize(expected); ++i) {
    const kg::BlockValue got = kg::load_block(GetParam(), unaligned.data() + 1, i);
    ASSERT_EQ(std::bit_cast<uint32_t>(float(got.value)), std::bit_cast<uint32_t>(float(expected[i])))
        << "element " << i << " is " << got.value << ", not " << expected[i];
    ASSERT_GE(got.parts, std::abs(got.value)) << "element " << i;
  }
}

TEST_P(BlockFormat, RandomScalesGiveCentredValuesOfOrderOne) {
  constexpr int kBlocks = 2000;
  const DType type = GetParam();
  std::mt19937_64 random(1);
  std::vector<kg::u8> block(block_bytes(type));
  double sum = 0, squares = 0, count = 0;
  for (int b = 0; b < kBlocks; ++b) {
    for (kg::u8& byte : block) byte = static_cast<kg::u8>(random());
    kg::set_block_scales(type, block.data(), random());
    for (int64_t i = 0; i < block_values(type); i += 7, ++count) {
      const double value = kg::load_block(type, block.data(), i).value;
      ASSERT_TRUE(std::isfinite(value));
      sum += value;
      squares += value * value;
    }
  }
  EXPECT_THAT(std::sqrt(squares / count), testing::AllOf(testing::Gt(0.5), testing::Lt(2.0)));
  EXPECT_NEAR(sum / count, 0, 4 / std::sqrt(kBlocks));
}

TEST_P(BlockFormat, RandomScalesAreNormalSpanAFactorOfFourAndTouchNothingElse) {
  const DType type = GetParam();
  const kg::BlockLayout layout = kg::block_layout(type);
  std::mt19937_64 random(2);
  std::set<double> scales;
  std::set<int> touched;
  for (int round = 0; round < 200; ++round) {
    std::vector<kg::u8> block(kg::bytes_in_block(GetParam()), 0xFF);
    kg::set_block_scales(type, block.data(), random());
    for (int i = 0; i < kg::bytes_in_block(GetParam()); ++i) {
      if (block[i] != 0xFF) touched.insert(i);
    }
    scales.insert(type == DType::MXFP4 ? std::ldexp(1.0, block[0] - 127)
                                       : std::abs(kg::load(DType::F16, &block[layout.scale.offset_bytes], 0)));
  }
  std::set<int> fields{layout.scale.offset_bytes};
  if (type != DType::MXFP4) fields.insert(layout.scale.offset_bytes + 1);
  if (const int offset = layout.minimum.offset_bytes; offset >= 0) fields.insert({offset, offset + 1});
  EXPECT_EQ(touched, fields);
  EXPECT_GE(*scales.begin(), 0x1p-14);
  EXPECT_THAT(*scales.rbegin() / *scales.begin(), testing::AllOf(testing::Gt(3.5), testing::Le(4.0)));
}

TEST(Blocks, TheOracleUsesEveryIq2CodebookEntry) {
  const std::string bytes = block_oracle(DType::IQ2_XXS, "blocks").bytes;
  std::set<char> entries;
  for (size_t block = 0; block < bytes.size(); block += 66) {
    if (kg::load(DType::F16, &bytes[block], 0) == 0) continue;
    for (size_t entry = 0; entry < 32; ++entry) entries.insert(bytes[block + 2 + entry / 4 * 8 + entry % 4]);
  }
  EXPECT_EQ(entries.size(), 256U);
}

TEST(Blocks, Q2KHasItsScaleInTheLowNibbleAndItsMinimumInTheHigh) {
  std::vector<kg::u8> block = uniform_block(DType::Q2_K, 0xFF, 1, 0.5);
  block[0] = 0x25;
  const kg::BlockValue got = kg::load_block(DType::Q2_K, block.data(), 0);
  EXPECT_EQ(got.value, 5 * 3 - 0.5 * 2);
  EXPECT_EQ(got.parts, 5 * 3 + 0.5 * 2);
}

TEST(Blocks, PartsCountTermsThatCancel) {
  const auto first = [](DType type, kg::u8 byte, double scale, double minimum = 0) {
    const kg::BlockValue got = kg::load_block(type, uniform_block(type, byte, scale, minimum).data(), 0);
    return std::pair(got.value, got.parts);
  };
  EXPECT_EQ(first(DType::Q4_0, 0x88, -0.5), std::pair(0.0, 8.0));
  EXPECT_EQ(first(DType::Q5_0, 0x11, 2), std::pair(2.0, 66.0));
  EXPECT_EQ(first(DType::Q4_1, 0x33, 2, -6), std::pair(0.0, 12.0));
  EXPECT_EQ(first(DType::Q3_K, 0xFF, 1), std::pair(31.0 * 3, 31.0 * 11));
  EXPECT_EQ(first(DType::Q4_K, 0x01, 3, 2), std::pair(1.0, 5.0));
  EXPECT_EQ(first(DType::Q6_K, 0xFF, 1), std::pair(-31.0, 95.0));
  EXPECT_EQ(first(DType::Q8_0, 0xFE, 3), std::pair(-6.0, 6.0));
}

}  // namespace
}  // namespace kgauge
