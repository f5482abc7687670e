#include "spec/spec_fixture.h"
#include "support/variable.h"

namespace kgauge {
namespace {

using SpecKernels = SpecFixture;

TEST_F(SpecKernels, AreNamedByTheFileAndTheEntryUnlessNamesAreGiven) {
  EXPECT_EQ(first("[[kernel]]\nsource = 'k.cpp'\nentry = 'ns::scale <float>'").id, "s/ns::scale");
  const Case c =
      first("name = 'norm'\naxes = { d = 4, T = 'bf16' }" + kCpuKernel + "name = 'loop'\nparams = { B = 2 }");
  EXPECT_EQ(c.id, "norm/loop/d=4,T=bf16,B=2");
  EXPECT_EQ((Strings{c.benchmark, c.kernel, c.device}), (Strings{"norm", "loop", "cpu"}));
}

TEST_F(SpecKernels, TakeTheirBackendFromTheSourceUnlessItIsGiven) {
  const auto backend = [&](const std::string& keys) {
    const bool cpu = has_text(lower_case(keys), "cpp") || keys.ends_with(".c'");
    return parse("[[kernel]]\nentry = 'k'\n" + keys + (cpu ? "" : "\ngrid = [1]\nblock = [1]"))
        .kernels.at(0)
        .backend->name;
  };
  for (const std::string ending : {"cu", "cuh", "ptx", "cubin", "CU"})
    EXPECT_EQ(backend("source = 'k." + ending + "'"), "cuda");
  for (const std::string ending : {"metal", "metallib"}) EXPECT_EQ(backend("source = 'k." + ending + "'"), "metal");
  for (const std::string ending : {"c", "cpp"}) EXPECT_EQ(backend("source = 'k." + ending + "'"), "cpu");
  EXPECT_EQ(backend("source = 'k.cl'"), "opencl");
  EXPECT_EQ(backend("source = 'k.cpp'\nbackend = 'CUDA'"), "cuda");
}

TEST_F(SpecKernels, MayShareANameOnlyAcrossBackends) {
  EXPECT_EQ(ids_of(cases(kCpuKernel + kCudaKernel)), (Strings{"s/k", "s/k"}));
  EXPECT_TRUE(refuses(kCpuKernel + "[[kernel]] #!\nsource = 'k.cpp'\nentry = 'k<1>'", "two cpu kernels", "`name`"));
}

TEST_F(SpecKernels, WithoutADeviceAreSkippedButStillChecked) {
  const DeviceChoice absent = absent_device({find_backend("metal")}, "not a Mac");
  const std::vector<Case> all = expand_spec(parse(kVectors + kCpuKernel + kMetalKernel), absent).cases;
  ASSERT_EQ(all.size(), 1U);
  EXPECT_EQ(skip_reason(all[0]), "no metal device: not a Mac");
  EXPECT_NE(error_of([&] { return expand_spec(parse(kMetalKernel + "args = ['z']"), absent); }), "");
}

TEST_F(SpecKernels, AreFilteredByIdBenchmarkOrKernel) {
  const Spec spec = parse("axes = { n = [1, 10] }" + kCpuKernel + kCpuKernel + "name = 'v[2]'");
  EXPECT_EQ(ids_of(expand(spec, {"k"})), (Strings{"s/k/n=1", "s/k/n=10"}));
  EXPECT_EQ(ids_of(expand(spec, {"*n=1"})), (Strings{"s/k/n=1", "s/v[2]/n=1"}));
  EXPECT_EQ(ids_of(expand(spec, {"none", "s/v[2]/n=10"})), (Strings{"s/v[2]/n=10"}));
  EXPECT_EQ(expand(spec, {"s"}).size(), 4U);
  EXPECT_TRUE(expand(spec, {"n=1"}).empty());
}

TEST_F(SpecKernels, RefuseMissingAndUnknownKeys) {
  EXPECT_TRUE(refuses("", "`kernel` is missing", "[[kernel]]"));
  EXPECT_TRUE(refuses("\nkernel = [] #!", "empty list", "[[kernel]]"));
  EXPECT_TRUE(refuses("\n[[kernel]] #!\nentry = 'k'", "`source` is missing", "source = "));
  EXPECT_TRUE(refuses("\n[[kernel]] #!\nsource = 'k.cpp'", "`entry` is missing", "entry = "));
  EXPECT_TRUE(refuses("\n[[kernels]] #!", "unknown key 'kernels'", "did you mean 'kernel'?"));
  EXPECT_TRUE(refuses("\n[Inputs] #!" + kCpuKernel, "unknown key 'Inputs'", "did you mean 'inputs'?"));
  EXPECT_TRUE(refuses(kCpuKernel + "arg = [] #!", "unknown key 'arg'", "did you mean 'args'?"));
  EXPECT_TRUE(refuses(kCpuKernel + "name = ' ' #!", "`name` is empty", "give one"));
  EXPECT_TRUE(refuses(kCpuKernel + "backend = 'opnecl' #!", "unknown backend", "did you mean 'opencl'?"));
  EXPECT_TRUE(refuses("[[kernel]]\nentry = 'k'\nsource = 'k.txt' #!", "does not tell the backend", "backend = "));
  EXPECT_TRUE(refuses("[[kernel]]\nentry = 'k'\nsource = 'kk.cpp' #!", "there is no file", "did you mean 'k.cpp'?"));
}

TEST_F(SpecKernels, SayWhereAKeyBelongsIfItStandsInTheWrongPlace) {
  EXPECT_TRUE(refuses(kCpuKernel + "op = 'gemm' #!", "belongs to the [[kernel]]", "top of the spec"));
  EXPECT_TRUE(refuses(kVectors + kCpuKernel + "[kernel.scratch]\nargs = ['x'] #!", "would be a tensor",
                      "under its [[kernel]]"));
}

using SpecText = SpecFixture;

TEST_F(SpecText, ReadsTheSameWithABomCrlfOrTabs) {
  const std::string plain = kVectors + "[reference]\nformula = '''\nt[i] = 2 * x[i]\ny[i] = t[i] + 1\n'''" + kCpuKernel;
  for (const std::string& text :
       {"\xEF\xBB\xBF" + plain, replace_all(plain, "\n", "\r\n"), replace_all(plain, " ", "\t")}) {
    EXPECT_EQ(first(text).id, "s/k/n=8");
    EXPECT_EQ(first(text).problem->flops, 16);
  }
}

TEST_F(SpecText, FindsPathsWithSpacesAccentsAndBackslashes) {
  const Path source = folder.write("mes noyaux/données é.cpp", "");
  const auto found = [&](const std::string& path, const std::string& spec) {
    return expand(parse_spec("[[kernel]]\nentry = 'k'\nsource = '" + path + "'", file(spec)))
        .at(0)
        .implementation.codes.at(0)
        .source;
  };
  EXPECT_EQ(found("mes noyaux/données é.cpp", "s.toml"), source);
  EXPECT_EQ(found("mes noyaux\\données é.cpp", "s.toml"), source);
  EXPECT_EQ(found(source, "elsewhere/s.toml"), source);
  EXPECT_TRUE(std::filesystem::equivalent(found("../k.cpp", "mes noyaux/été.toml"), file("k.cpp")));
}

TEST_F(SpecText, AdvisesOnWhatIsNotToml) {
  EXPECT_TRUE(refuses("[axes]\nT = f32 #!", "not valid TOML", "in quotes"));
  for (const std::string letter : {"é", "Љ", "あ", "\uFEA0"})
    EXPECT_TRUE(refuses("name = " + letter + "'a' #!", "not valid TOML", "in quotes"));
  EXPECT_TRUE(refuses("[axes]\nT = “f32” #!", "not valid TOML", "curly quotes"));
  EXPECT_TRUE(refuses("[axes]\nn\xC2\xA0= 4 #!", "not valid TOML", "no-break spaces"));
  EXPECT_TRUE(refuses("[[kernel]]\nsource = \"src\\k.cpp\" #!", "not valid TOML", "write paths with /"));
  EXPECT_TRUE(refuses("[axes]\rn = 4\r", "not valid TOML", "LF or CRLF"));
  EXPECT_TRUE(refuses("```toml" + kCpuKernel + "```", "not valid TOML", "code fence"));
  EXPECT_TRUE(refuses("[kernel]\n[kernel] #!", "not valid TOML", "[[kernel]]"));
  EXPECT_TRUE(refuses("name = 'a'\n\n# caf\xE9 #!\n", "not valid TOML", "as UTF-8"));
  EXPECT_TRUE(refuses(std::string("\xFF\xFEn\0", 4), "UTF-16", "UTF-8"));
  EXPECT_TRUE(refuses("\nname = 2024-01-02 #!", "a date", "in quotes"));
  EXPECT_TRUE(refuses("\naxes = 4 #!", "must be a table", "[axes]"));
}

class SpecLimits : public SpecFixture {
 protected:
  // `pattern`, once for each number below `count`.
  static std::string numbered(const std::string& pattern, int count) {
    std::string text;
    for (int i = 0; i < count; ++i) text += replace_all(pattern, "@", std::to_string(i));
    return text;
  }
};

TEST_F(SpecLimits, BoundTheFilesSize) { EXPECT_TRUE(refuses(std::string((1 << 20) + 1, '#'), "1.0 MiB", ".npy")); }

TEST_F(SpecLimits, BoundNestingButIgnoreStringsAndComments) {
  const std::string open(10'000, '[');
  EXPECT_TRUE(refuses("\na = " + open + " #!", "more than 32 deep", "never closed"));
  EXPECT_TRUE(refuses("\n" + numbered("a.", 10'000) + "a = 1 #!", "more than 32 deep", "never closed"));
  EXPECT_TRUE(refuses(kCpuKernel + "where = '" + std::string(1000, '(') + "' #!", "nests too deeply", "name a part"));
  EXPECT_EQ(first("# " + open + kCpuKernel + "prelude = '''" + open + "'''").implementation.codes.at(0).prelude, open);
}

TEST_F(SpecLimits, BoundTheNumberOfNamesAndEntries) {
  EXPECT_EQ(first("[axes]\n" + numbered("a@ = 1\n", 256) + kCpuKernel).axes.size(), 256U);
  EXPECT_TRUE(refuses("[axes]\n" + numbered("a@ = 1\n", 256) + "z = 1 #!" + kCpuKernel, "more than 256", "source"));
  EXPECT_TRUE(refuses("\n[inputs] #!\n" + numbered("x@ = 'u8[1]'\n", 1025) + kCpuKernel, "1025 entries", "split"));
}

TEST_F(SpecLimits, BoundTheNumberOfCasesBeforeAnyIsMade) {
  const std::string hundred = "[" + numbered("@, ", 100) + "]\n";
  EXPECT_TRUE(refuses("\n[axes] #!\n" + numbered("a@ = " + hundred, 3) + kCpuKernel, "1000000 cases", "shorten"));
  EXPECT_TRUE(refuses("\n[axes] #!\n" + numbered("a@ = " + hundred, 200) + kCpuKernel, "limit is 100000", "shorten"));
  EXPECT_TRUE(refuses(kCpuKernel + "[kernel.params]\n" + numbered("p@ = " + hundred, 3), "1000000 cases", "shorten"));
}

TEST_F(SpecLimits, BoundTextThatGrowsBySubstitution) {
  std::string params = "[kernel.params]\np0 = 'text'\n";
  for (int i = 0; i < 60; ++i) params += fmt::format("p{0} = '{{p{1}}}{{p{1}}}'\n", i + 1, i);
  EXPECT_TRUE(refuses("\n[[kernel]] #!\nsource = 'k.cpp'\nentry = 'k'\n" + params, "grow by more than", "source"));
}

class SpecTargets : public SpecFixture {
 protected:
  static Strings names_at(const std::string& target) {
    Strings names;
    for (const Spec& spec : load_target(target)) names.push_back(spec.name);
    return names;
  }
  [[nodiscard]] std::string error(const std::string& name) const {
    return replace_all(error_of([&] { return load_target(file(name)); }), file(""), "");
  }
};

TEST_F(SpecTargets, AreASpecOrEverySpecUnderAFolder) {
  for (const char* name : {"b.toml", "a.TOML", "sub folder/é.toml"}) folder.write(name, kCpuKernel);
  for (const char* name : {"pyproject.toml", "Cargo.toml", "._b.toml", ".git/c.toml", "b.toml~"})
    folder.write(name, "[x");
  EXPECT_EQ(names_at(file("b.toml")), (Strings{"b"}));
  EXPECT_EQ(names_at(folder.path()), (Strings{"a", "b", "é"}));
}

TEST_F(SpecTargets, MayBeABuiltInSuite) {
  const ScopedVariable cache("KGAUGE_CACHE_DIR", file("cache"));
  const Spec spec = load_target("gemm").at(0);
  EXPECT_EQ(spec.target, "gemm");
  EXPECT_TRUE(is_file(expand(spec).at(0).implementation.codes.at(0).source));
}

TEST_F(SpecTargets, MayBeOneOpOfASuite) {
  EXPECT_EQ(names_at("quant"), (Strings{"dequantize", "quant_matvec"}));
  EXPECT_EQ(names_at("softmax"), (Strings{"softmax"}));
}

TEST_F(SpecTargets, ThatAreNoSpecGetAdvice) {
  EXPECT_TRUE(error("").starts_with(": this folder holds no .toml spec; name a spec")) << error("");
  EXPECT_TRUE(error("k.cu").starts_with("k.cu: this is a kernel's source; write a .toml spec"));
  folder.write("norm.toml", kCpuKernel);
  EXPECT_EQ(error("nrom.toml"),
            "nrom.toml: there is no such file, folder or built-in suite; did you mean 'norm.toml'?");
}

}  // namespace
}  // namespace kgauge
