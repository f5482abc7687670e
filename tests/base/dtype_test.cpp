#include "base/dtype.h"

#include <gtest/gtest.h>

namespace kgauge {
namespace {

TEST(DTypes, EveryNameParsesToItsOwnType) {
  const Strings names = dtype_names();
  ASSERT_EQ(names.size(), 34U);
  for (size_t i = 0; i < names.size(); ++i) EXPECT_EQ(parse_dtype(names[i]), static_cast<DType>(i)) << names[i];
  EXPECT_EQ(dtype_name(DType::Q6_K), "q6_K");
  EXPECT_EQ(dtype_name(DType::Bool), "bool");
}

TEST(DTypes, AcceptsCommonSpellings) {
  for (const char* name : {"float16", "FP16", " half ", "torch.float16"}) EXPECT_EQ(parse_dtype(name), DType::F16);
  EXPECT_EQ(parse_dtype("torch.float8_e4m3fn"), DType::F8E4M3);
  EXPECT_EQ(parse_dtype("Q4_k"), DType::Q4_K);
  for (const char* name : {"", " ", "torch.", "f17", "fp16 half"}) EXPECT_EQ(parse_dtype(name), std::nullopt) << name;
}

TEST(DTypes, SizesCountBlocks) {
  EXPECT_EQ(size_bytes(DType::BF16, {3, 5}), 30);
  EXPECT_EQ(size_bytes(DType::F64, {}), 8);
  EXPECT_EQ(size_bytes(DType::F32, {4, 0}), 0);
  EXPECT_EQ(size_bytes(DType::Q4_K, {2, 512}), 4 * 144);
  EXPECT_EQ(approximate_elements({int64_t{1} << 40, int64_t{1} << 40}), 0x1p80);
}

TEST(Shapes, StridesFollowTheOrderInMemory) {
  EXPECT_EQ(strides_of({2, 3, 4}), (Shape{12, 4, 1}));
  EXPECT_EQ(strides_of({2, 3, 4}, {2, 1, 0}), (Shape{1, 2, 6}));
  EXPECT_EQ(strides_of({2, 3, 4}, {1, 2, 0}), (Shape{1, 8, 2}));
  EXPECT_EQ(strides_of({}), Shape{});
}

TEST(Shapes, UnflattenIsRowMajor) {
  EXPECT_EQ(unflatten({2, 3, 4}, 23), (Shape{1, 2, 3}));
  EXPECT_EQ(unflatten({2, 3, 4}, 6), (Shape{0, 1, 2}));
  EXPECT_EQ(unflatten({}, 0), Shape{});
}

TEST(Shapes, FormatsAndRounds) {
  EXPECT_EQ(format_shape({2, 3}), "[2, 3]");
  EXPECT_EQ(format_shape({}), "[]");
  EXPECT_EQ(ceil_div(9, 4), 3);
  EXPECT_EQ(round_up(8, 4), 8);
  EXPECT_EQ(round_up(9, 4), 12);
}

}  // namespace
}  // namespace kgauge
