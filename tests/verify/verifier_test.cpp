// What the verifier says, beyond the verdicts that the gallery holds it to.
#include "base/process.h"
#include "base/tensor_file.h"
#include "support/cpu_project.h"
#include "verify/inputs.h"

namespace kgauge {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Verify : public CpuProject {};

std::string twice_with_fill(const std::string& fill) {
  return replace_all(kTwiceSpec, "x = \"f32[n]\"", "x = { type = 'f32[n]', fill = " + fill + " }");
}

TEST_F(Verify, ListsTheChecksThatPassed) {
  write(twice_with_fill("['normal', 'uniform(1, 2)']"), kTwiceBody);
  EXPECT_EQ(run({"run", "--samples", "6"}).at()["checks"].get<Strings>(),
            (Strings{"fill normal(0, 1)", "repeats", "timed launches", "new values", "fill uniform(1, 2)"}));
}

TEST_F(Verify, ExplainsAFailureAndGivesACommandThatRepeatsIt) {
  write(kTwiceSpec, std::string(kTwiceBody) + "y[17] += 1;");
  const std::string reason = run({"check", "--seed", "5", "--axis", "n=20"}).reason();
  EXPECT_THAT(reason, AllOf(HasSubstr("1 of 20 elements of y is wrong"),
                            ContainsRegex(R"(the worst is y\[17\] = .*, expected .* with a bound of)")));
  Strings words = split(reason.substr(reason.find("repeat with: kgauge ") + 20), ' ');
  EXPECT_EQ(project.run(words).reason(), reason);
}

TEST_F(Verify, DoesNotBlameRoundingForOneElement) {
  write(kTwiceSpec, std::string(kTwiceBody) + "y[17] *= 1.001F;");
  EXPECT_THAT(run().reason(), AllOf(HasSubstr("1 of 1000"), Not(HasSubstr("error fits"))));
}

TEST_F(Verify, TellsADroppedTermFromTruncatedOperands) {
  const std::string source = R"(#include <bit>
float cut(float x) { return std::bit_cast<float>(std::bit_cast<unsigned>(x) & ~0x1FFFU); }
void dot(const float* a, const float* b, float* c) {
  for (int i = 0; i < 64; ++i) for (int j = 0; j < 16; ++j) {
    float sum = 0;
    for (int k = 0; k < 4095; ++k) sum += a[i * 4096 + k] * b[j * 4096 + k];
    c[i * 16 + j] = sum;
  }
})";
  project.write("k.cpp", source);
  project.write("spec.toml", R"toml(inputs = { a = "f32[64, 4096]", b = "f32[16, 4096]" }
outputs = { c = "f32[64, 16]" }
reference = { formula = "c[i,j] = sum[k](a[i,k] * b[j,k])" }
kernel = [{ source = "k.cpp", entry = "dot", args = ["a", "b", "c"] }])toml");
  EXPECT_THAT(run().reason(), AllOf(HasSubstr("a dropped term"), Not(HasSubstr("error fits"))));
  project.write("k.cpp", replace_all(source, "4095; ++k) sum += a[i * 4096 + k] * b[j * 4096 + k]",
                                     "4096; ++k) sum += cut(a[i * 4096 + k]) * cut(b[j * 4096 + k])"));
  EXPECT_THAT(run().reason(), HasSubstr("error fits tf32"));
}

TEST_F(Verify, NamesF16SumsThatAreRoundedAsTensorCoresDo) {
  project.write("k.cpp", R"(template <typename Half> void dot(const Half* a, const Half* b, Half* c) {
  for (int i = 0; i < 16; ++i) for (int j = 0; j < 32; ++j) {
    float sum = 0;
    for (int k = 0; k < 512; ++k) {
      sum += float(a[i * 512 + k]) * float(b[j * 512 + k]);
      if (k % 16 == 15) sum = float(Half(sum));
    }
    c[i * 32 + j] = Half(sum);
  }
})");
  project.write("spec.toml", R"toml(inputs = { a = "f16[16, 512]", b = "f16[32, 512]" }
outputs = { c = "f16[16, 32]" }
reference = { formula = "c[i,j] = sum[k](a[i,k] * b[j,k])" }
kernel = [{ source = "k.cpp", entry = "dot", args = ["a", "b", "c"] }])toml");
  EXPECT_THAT(run().reason(), HasSubstr("error fits f16 accumulation"));
}

TEST_F(Verify, SaysWhenZerosWouldPass) {
  write(twice_with_fill("'zeros'"), kTwiceBody);
  const Ran ran = run();
  EXPECT_EQ(ran.status(), "unverified");
  EXPECT_EQ(ran.code, 3);
  EXPECT_THAT(ran.reason(), AllOf(HasSubstr("too weak"), HasSubstr("zeros would pass")));
  write(kTwiceSpec, kTwiceBody, "tolerance = { rtol = 0.2 }");
  EXPECT_THAT(run().reason(), HasSubstr("values of y that are 20% off would pass"));
  write(twice_with_fill("'normal'"), kTwiceBody, "tolerance = { atol = 100 }");
  EXPECT_THAT(run().reason(), HasSubstr("the tolerance is larger than its values"));
}

TEST_F(Verify, SaysWhenTheReferenceIsConstantOrNotFinite) {
  write(twice_with_fill("'ones'"), kTwiceBody);
  EXPECT_THAT(run().notes(), AllOf(HasSubstr("too weak"), HasSubstr("constant")));
  write(replace_all(twice_with_fill("'uniform(-2, -1)'"), "2 * x[i]", "log(x[i])"),
        "for (int i = 0; i < n; ++i) y[i] = std::log(x[i]);");
  const Ran ran = run();
  EXPECT_EQ(ran.status(), "unverified");
  EXPECT_THAT(ran.reason(), HasSubstr("not finite"));
}

TEST_F(Verify, NotesRepeatsThatDifferWithinTheBound) {
  write(kTwiceSpec, kTwiceBody);
  EXPECT_THAT(run().notes(), Not(HasSubstr("deterministic")));
  write(kTwiceSpec, std::string(kTwiceBody) + "static int calls; if (++calls % 2) y[3] = std::nextafter(y[3], 99.0F);");
  const Ran ran = run();
  EXPECT_EQ(ran.status(), "ok");
  EXPECT_THAT(ran.notes(), HasSubstr("not deterministic"));
}

TEST_F(Verify, CallsRepeatsThatDifferByMoreARace) {
  write(kTwiceSpec, std::string(kTwiceBody) + "static int calls; y[3] += calls++;");
  const Ran ran = run();
  EXPECT_EQ(ran.status(), "wrong");
  EXPECT_THAT(ran.reason(), HasSubstr("race"));
}

TEST_F(Verify, ShowsAUserSetTolerance) {
  write(kTwiceSpec, "for (int i = 0; i < n; ++i) y[i] = 2.01F * x[i];", "tolerance = { rtol = 0.01 }");
  const Ran ran = run();
  EXPECT_EQ(ran.status(), "ok");
  EXPECT_THAT(ran.out, HasSubstr("user-set tolerance: rtol 0.01"));
}

TEST_F(Verify, DumpsTheTensorsOfAFailure) {
  write(kTwiceSpec, std::string(kTwiceBody) + "y[17] = 99;");
  EXPECT_EQ(run({"check", "--dump", "my dump"}).status(), "wrong");
  const auto element = [&](const char* name) {
    return element_at(read_tensor({project.path() / "my dump/spec_twice_n=1000@cpu" / name}), 17);
  };
  EXPECT_EQ(element("y.npy"), 99);
  EXPECT_EQ(element("y.expected.npy"), 2 * element("x.npy"));
  EXPECT_THAT(element("y.bound.npy"), AllOf(testing::Gt(0), testing::Lt(1e-5)));
}

TEST_F(Verify, FindsTheLineOfAHarmlessStrayReadUnderTheSanitizer) {
  write(kTwiceSpec, kTwiceBody);
  const Ran sound = run({"check", "--sanitize"});
  if (has_text(sound.err, "no AddressSanitizer")) GTEST_SKIP() << sound.err;
  EXPECT_EQ(sound.status(), "ok") << sound.shown();
  write(kTwiceSpec, std::string(kTwiceBody) + "\nvolatile float unused = x[n];");
  EXPECT_EQ(run().status(), "ok");
  const Ran ran = run({"check", "--sanitize"});
  EXPECT_EQ(ran.code, 1);
  EXPECT_THAT(ran.err, AllOf(HasSubstr("heap-buffer-overflow"), HasSubstr("k.cpp:4")));
}

}  // namespace
}  // namespace kgauge
