#include "base/tensor_file.h"

#include <gmock/gmock.h>

#include <numeric>
#include <random>
#include <sstream>

#include "base/oracles.h"
#include "base/tensor_formats.h"
#include "support/errors.h"

namespace kgauge {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

Path tensor_oracle(const std::string& name) { return oracle_path("tensors/" + name); }

HostTensor tensor_in(const std::string& bytes, const std::string& name = "", TensorPart part = TensorPart::Whole) {
  std::istringstream stream(bytes);
  return read_tensor_from(stream, {"x.bin", name}, part);
}

std::string refusal_of(const std::string& bytes) {
  return error_of([&] { tensor_in(bytes); });
}

std::string little_endian(uint64_t number, size_t count) { return {reinterpret_cast<const char*>(&number), count}; }

std::string npy_with(const std::string& header, const std::string& data = "") {
  return "\x93NUMPY" + little_endian(1, 2) + little_endian(header.size(), 2) + header + data;
}

std::string npy_shaped(const std::string& shape) {
  return npy_with("{'descr': '<f4', 'fortran_order': False, 'shape': " + shape + "}");
}

std::string safetensors_with(const std::string& header, const std::string& data = "") {
  return little_endian(header.size(), 8) + header + data;
}

// The oracles hold 0, 1, 2 and so on, in row-major order.
void expect_counting(const HostTensor& tensor, DType dtype, const Shape& shape) {
  EXPECT_EQ(dtype_name(tensor.dtype), dtype_name(dtype));
  EXPECT_EQ(tensor.shape, shape);
  ASSERT_EQ(std::ssize(tensor.bytes), size_bytes(dtype, shape));
  std::vector<double> expected(element_count(shape), 1);
  if (dtype != DType::Bool) std::iota(expected.begin(), expected.end(), 0);
  if (!expected.empty()) expected[0] = 0;
  EXPECT_EQ(elements_of(tensor), expected);
}

TEST(TensorFile, ReadsEveryNumPyTypeFromBothFormats) {
  const std::vector<std::pair<std::string, DType>> types{{"f8", DType::F64}, {"f4", DType::F32}, {"f2", DType::F16},
                                                         {"i1", DType::I8},  {"u1", DType::U8},  {"i2", DType::I16},
                                                         {"u2", DType::U16}, {"i4", DType::I32}, {"u4", DType::U32},
                                                         {"i8", DType::I64}, {"u8", DType::U64}, {"b1", DType::Bool}};
  for (const auto& [code, dtype] : types) {
    SCOPED_TRACE(code);
    expect_counting(read_tensor({tensor_oracle(code + ".npy")}), dtype, {2, 3});
    expect_counting(read_tensor({tensor_oracle("many.safetensors"), code}), dtype, {2, 3});
  }
}

TEST(TensorFile, GoesByContentWhateverTheName) {
  const TempFolder folder;
  for (const char* original : {"f4.npy", "one.safetensors"}) {
    for (const char* name : {"données d'été/X Y.NPY", "w.SafeTensors", "plain"}) {
      expect_counting(read_tensor({folder.write(name, read_file(tensor_oracle(original)))}), DType::F32, {2, 3});
    }
  }
}

TEST(TensorFile, HeaderAloneHasNoBytesYetNoticesTruncation) {
  const HostTensor header = read_tensor_header({tensor_oracle("u2.npy")});
  EXPECT_EQ(header.dtype, DType::U16);
  EXPECT_EQ(header.shape, (Shape{2, 3}));
  EXPECT_EQ(header.bytes, "");
  EXPECT_EQ(
      error_of([] { tensor_in(npy_shaped("(1000000, 1000000)"), "", TensorPart::Header); }),
      "'x.bin' is cut short: it has 79 bytes, and should have 4000000000000 from byte 79 on; copy or save it again");
}

TEST(TensorFile, RefusalsNameTheFileAndTheFixAndHaveNoLocation) {
  const std::vector<std::pair<std::string, std::string>> refusals{
      {"bfloat16.npy", "save the array as f32 (x.astype(numpy.float32)), or use safetensors"},
      {"float8.npy", "or use safetensors"},
      {"objects.npy", "pickled Python objects"},
      {"records.npy", "save one field"},
      {"rank9.npy", "9 dimensions; reshape it to 8 or fewer"},
      {"archive.npz", "is a .npz archive; unzip it"},
      {"list.pkl", "is a pickle"},
      {"missing.npy", "check that the file exists"},
      {"", "cannot read"}};
  for (const auto& refusal : refusals) {
    const auto read = [&] { return read_tensor({tensor_oracle(refusal.first)}); };
    EXPECT_THAT(error_of([&] {
                  blame({"spec.toml", 7}, read);
                }),
                AllOf(StartsWith("spec.toml:7: "), HasSubstr(refusal.first + "'"), HasSubstr(refusal.second)));
  }
}

TEST(TensorFile, RecognisesTheUsualWrongFiles) {
  EXPECT_EQ(refusal_of(""), "'x.bin' is empty; save the tensor again");
  EXPECT_THAT(refusal_of("version https://git-lfs.github.com/spec/v1\noid sha256:00\n"), HasSubstr("`git lfs pull`"));
  EXPECT_THAT(refusal_of("PK\x03\x04" + std::string(26, '\0') + "model/data.pkl"), HasSubstr("PyTorch checkpoint"));
  EXPECT_THAT(refusal_of("1.0,2.0,3.0\n"), HasSubstr("neither a .npy nor a .safetensors file"));
}

TEST(TensorFile, EveryTruncationIsRefused) {
  for (const char* name : {"f4.npy", "version2.npy", "one.safetensors"}) {
    const std::string whole = read_file(tensor_oracle(name));
    for (size_t length = 0; length < whole.size(); ++length) {
      ASSERT_THAT(refusal_of(whole.substr(0, length)), StartsWith("'x.bin' ")) << name << " cut to " << length;
    }
  }
}

TEST(TensorFile, DamageGivesAConsistentTensorOrAnError) {
  std::mt19937_64 random(3);
  for (const char* name : {"fortran.npy", "big_endian_fortran_u2.npy", "version3.npy", "one.safetensors"}) {
    const std::string whole = read_file(tensor_oracle(name));
    int refused = 0;
    constexpr int kRounds = 500;
    for (int round = 0; round < kRounds; ++round) {
      std::string bytes = whole;
      for (int flip = 0; flip <= round % 3; ++flip) bytes[random() % bytes.size()] ^= char(1 << random() % 8);
      const std::string message = error_of([&] {
        const HostTensor tensor = tensor_in(bytes);
        EXPECT_EQ(std::ssize(tensor.bytes), size_bytes(tensor.dtype, tensor.shape));
      });
      refused += message.empty() ? 0 : 1;
    }
    EXPECT_THAT(refused, AllOf(testing::Gt(0), testing::Lt(kRounds))) << name;
  }
}

TEST(Npy, ReadsEveryVersionOrderAndRank) {
  expect_counting(read_tensor({tensor_oracle("version2.npy")}), DType::F32, {2, 3});
  expect_counting(read_tensor({tensor_oracle("version3.npy")}), DType::F32, {2, 3});
  expect_counting(read_tensor({tensor_oracle("fortran.npy")}), DType::F32, {2, 3, 4});
  expect_counting(read_tensor({tensor_oracle("big_endian.npy")}), DType::F64, {2, 3});
  expect_counting(read_tensor({tensor_oracle("big_endian_fortran_u2.npy")}), DType::U16, {2, 3});
  expect_counting(read_tensor({tensor_oracle("vector.npy")}), DType::I32, {3});
  expect_counting(read_tensor({tensor_oracle("no_elements.npy")}), DType::F32, {0, 3});
  const HostTensor scalar = read_tensor({tensor_oracle("scalar.npy")});
  EXPECT_EQ(scalar.shape, Shape{});
  EXPECT_THAT(elements_of(scalar), testing::ElementsAre(2.5));
}

TEST(Npy, ReadsHeadersThatOtherWritersMake) {
  for (const char* header : {"{'descr': '|u1', 'fortran_order': False, 'shape': (1L, 2L), }  \n",
                             R"({"shape":(1,2,),"fortran_order":False,"descr":"u1"})",
                             "{ u'fortran_order' : True ,\n u'descr' : u'=u1' , u'shape' : ( 1 , 2 ) }"}) {
    expect_counting(tensor_in(npy_with(header, {0, 1})), DType::U8, {1, 2});
  }
}

TEST(Npy, ValuesSurviveConversion) {
  const auto values = [](const std::string& descr, const std::string& data) {
    return elements_of(tensor_in(npy_with("{'descr':'" + descr + "','fortran_order':False,'shape':(1,)}", data)));
  };
  EXPECT_THAT(values("<u2", "\xFF\xFF"), testing::ElementsAre(65535));
  EXPECT_THAT(values(">i2", "\xFF\xFE"), testing::ElementsAre(-2));
  EXPECT_THAT(values("|b1", "\x07"), testing::ElementsAre(1));
}

TEST(Npy, RefusesAbsurdHeaders) {
  EXPECT_THAT(refusal_of(npy_shaped("(4294967296, 4294967296)")), HasSubstr("impossible shape"));
  EXPECT_THAT(refusal_of(npy_shaped("(4294967296, 4294967296, 0)")), HasSubstr("impossible shape"));
  EXPECT_THAT(refusal_of(npy_shaped("(99999999999999999999,)")), HasSubstr("where a size should be"));
  EXPECT_THAT(refusal_of(npy_shaped("(-1,)")), HasSubstr("where a size should be"));
  EXPECT_THAT(refusal_of(npy_with("{'descr': '<f4'}")), HasSubstr("it lacks one of"));
  EXPECT_THAT(refusal_of(npy_with("{'\xFF\n': 1}")), HasSubstr("the key '?"
                                                               "?' is unknown"));
  EXPECT_THAT(refusal_of("\x93NUMPY" + little_endian(2, 2) + "\xFF\xFF\xFF\xFF"), HasSubstr("4294967295 bytes"));
  EXPECT_THAT(refusal_of("\x93NUMPY" + little_endian(4, 8)), HasSubstr("version 4"));
}

TEST(Npy, WritesTheSameBytesAsNumPy) {
  const TempFolder folder;
  for (const std::string name :
       {"f8", "f4", "f2", "i1", "u1", "i2", "i4", "u4", "i8", "b1", "scalar", "vector", "no_elements"}) {
    write_npy(folder.path() / name, read_tensor({tensor_oracle(name + ".npy")}));
    EXPECT_EQ(read_file(folder.path() / name), read_file(tensor_oracle(name + ".npy"))) << name;
  }
}

TEST(Npy, RandomTensorsRoundTripWithNarrowFloatsWidened) {
  const TempFolder folder;
  std::mt19937_64 random(4);
  for (int round = 0; round < 210; ++round) {
    HostTensor tensor{static_cast<DType>(round % static_cast<int>(DType::Q4_0)), Shape(random() % (kMaxRank + 1))};
    if (!is_scalar_type(tensor.dtype)) continue;
    for (int64_t& extent : tensor.shape) extent = 1 + static_cast<int64_t>(random() % 3);
    tensor.bytes.resize(size_bytes(tensor.dtype, tensor.shape));
    for (char& byte : tensor.bytes) byte = static_cast<char>(random() % (tensor.dtype == DType::Bool ? 2 : 256));
    write_npy(folder.path() / "t.npy", tensor);
    const HostTensor back = read_tensor({folder.path() / "t.npy"});
    ASSERT_EQ(back.shape, tensor.shape);
    if (tensor.dtype >= DType::BF16 && kg::is_float(tensor.dtype)) {
      ASSERT_EQ(back.dtype, DType::F32);
      ASSERT_THAT(elements_of(back), testing::Pointwise(testing::NanSensitiveDoubleEq(), elements_of(tensor)));
    } else {
      ASSERT_EQ(back.dtype, tensor.dtype);
      ASSERT_EQ(back.bytes, tensor.bytes);
    }
  }
}

TEST(Npy, WillNotWriteBlocksOrTooFewBytes) {
  const TempFolder folder;
  const Path path = folder.path() / "t.npy";
  EXPECT_THAT(error_of([&] { write_npy(path, {DType::Q4_0, {32}, std::string(18, 'x')}); }), HasSubstr("q4_0 blocks"));
  EXPECT_THAT(error_of([&] { write_npy(path, {DType::BF16, {4}, "xx"}); }), HasSubstr("2 bytes do not make bf16[4]"));
  EXPECT_FALSE(is_file(path));
}

TEST(Safetensors, ReadsNarrowFloatsAndScalars) {
  const Path path = tensor_oracle("many.safetensors");
  for (const DType type : {DType::BF16, DType::F8E4M3, DType::F8E5M2}) {
    expect_counting(read_tensor({path, dtype_name(type)}), type, {2, 3});
  }
  EXPECT_THAT(elements_of(read_tensor({path, "scalar"})), testing::ElementsAre(2.5));
}

TEST(TensorFile, ReadsComplexNumbersAsPairsAndAllOfU64) {
  for (const TensorSource& source :
       {TensorSource{tensor_oracle("complex.npy")}, {tensor_oracle("many.safetensors"), "complex"}}) {
    const HostTensor tensor = read_tensor(source);
    EXPECT_EQ(tensor.shape, (Shape{2, 3, 2}));
    EXPECT_THAT(elements_of(tensor), testing::ElementsAre(0, 0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 0));
  }
  EXPECT_THAT(elements_of(read_tensor({tensor_oracle("huge_u8.npy")})), testing::ElementsAre(1, 0x1p63));
}

TEST(Safetensors, PicksByNameOrTakesTheOnlyTensor) {
  const Path one = tensor_oracle("one.safetensors"), many = tensor_oracle("many.safetensors");
  expect_counting(read_tensor({one, "w"}), DType::F32, {2, 3});
  EXPECT_THAT(error_of([&] {
                read_tensor({one, "layer.wieght", false});
              }),
              testing::EndsWith("has no tensor named 'layer.wieght'; did you mean 'layer.weight'?"));
  EXPECT_THAT(error_of([&] { read_tensor({many, "__metadata__"}); }), HasSubstr("use one of: b1, bf16, complex,"));
}

TEST(Safetensors, AHeaderLengthMayLookLikeAPickle) {
  std::string header = R"({"x":{"dtype":"U8","shape":[2],"data_offsets":[0,2]}})";
  header.resize(0x80, ' ');
  expect_counting(tensor_in(safetensors_with(header, {0, 1})), DType::U8, {2});
}

TEST(Safetensors, ReadsOnlyTheWantedTensor) {
  const TempFolder folder;
  const std::string start =
      safetensors_with(R"({"big":{"dtype":"U8","shape":[8589934592],"data_offsets":[0,8589934592]},
      "small":{"dtype":"U8","shape":[2],"data_offsets":[8589934592,8589934594]}})",
                       "xx");
  const Path path = folder.write("sparse.safetensors", start);
  std::filesystem::resize_file(path, start.size() + (uintmax_t{8} << 30));
  EXPECT_EQ(read_tensor({path, "small"}).bytes, std::string(2, '\0'));
  EXPECT_EQ(read_tensor_header({path, "big"}).shape, Shape{int64_t{8} << 30});
}

TEST(Safetensors, RefusesAbsurdHeaders) {
  const std::vector<std::pair<std::string, std::string>> refusals{
      {"{}", "holds no tensor"},
      {R"({"x":)", "not valid JSON"},
      {R"({"x":)" + std::string(100000, '['), "nests too deeply"},
      {R"({"x":3})", "'dtype' is not a name"},
      {R"({"x":{"dtype":"U8","shape":[-1],"data_offsets":[0,1]}})", "'shape' is not a list of sizes"},
      {R"({"x":{"dtype":"U8","shape":[1.5],"data_offsets":[0,1]}})", "'shape' is not a list of sizes"},
      {R"({"x":{"dtype":"U8","shape":[4294967296,4294967296],"data_offsets":[0,0]}})", "impossible shape"},
      {R"({"x":{"dtype":"U8","shape":[1],"data_offsets":[18446744073709551615,0]}})", "not a list of sizes"},
      {R"({"x":{"dtype":"F32","shape":[1],"data_offsets":[0,2]}})", "do not span the 4 bytes"},
      {R"({"x":{"dtype":"U8","shape":[1],"data_offsets":[900,901]}})", "is cut short"}};
  for (const auto& [header, cause] : refusals) {
    EXPECT_THAT(refusal_of(safetensors_with(header, "data")), HasSubstr(cause));
  }
  EXPECT_THAT(refusal_of(std::string(8, '\xFF') + "{}"), HasSubstr("more than safetensors allows"));
}

}  // namespace
}  // namespace kgauge
