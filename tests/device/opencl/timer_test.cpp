#include "base/process.h"
#include "support/cpu_project.h"

namespace kgauge {
namespace {

// A library that stands in front of the loader's, and scales its profiling times.
Strings with_scaled_clock(const Project& project, const std::string& factor) {
  const Path source = project.write("scaled.c", R"(#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>
static int (*real)(void*, unsigned, size_t, void*, size_t*);
static int scaled(void* event, unsigned what, size_t size, void* value, size_t* used) {
  const int status = real(event, what, size, value, used);
  *(uint64_t*)value = *(uint64_t*)value * FACTOR;
  return status;
}
void* dlsym(void* library, const char* name) {
  void* (*find)(void*, const char*) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
  void* found = find(library, name);
  if ((real && found != real) || strcmp(name, "clGetEventProfilingInfo") != 0) return found;
  real = found;
  return scaled;
})");
  const Path library = project.path() / "scaled.so";
  EXPECT_TRUE(run_program({{"cc", "-shared", "-fPIC", "-DFACTOR=" + factor, source, "-o", library}}).succeeded());
  return {"LD_PRELOAD=" + library.string()};
}

class OpenClClock : public testing::Test {
 protected:
  void SetUp() override {
#ifndef __GLIBC__
    GTEST_SKIP() << "the clock is scaled through the GNU C library's loader";
#endif
    KGAUGE_SKIP_WITHOUT("opencl");
  }
  Ran run_scaled(const std::string& factor) {
    project.write(
        "k.cl",
        "kernel void k(global float* y) { float v = 1; for (int i = 0; i < 3000000; ++i) v = v * 0.5f + 1; *y = v; }");
    project.write(
        "spec.toml",
        "outputs.y = 'f32[]'\n[[kernel]]\nsource = 'k.cl'\nentry = 'k'\nthreads = [1]\nblock = [1]\nargs = ['y']");
    return project.run({"run", "--samples", "6", "--cache", "warm", "--no-roofline"},
                       with_scaled_clock(project, factor));
  }

  Project project;
};

// No processor takes under a millisecond for three million steps that each wait for the last.
TEST_F(OpenClClock, MayCountApplesTicks) {
  const Ran ran = run_scaled("3 / 125");
  EXPECT_EQ(ran.at()["method"]["timer"], "opencl-events") << ran.shown();
  EXPECT_GT(ran.at()["time_us"]["median"], 1000);
}

TEST_F(OpenClClock, GivesWayToTheHostsWhereItIsWrong) {
  const Ran ran = run_scaled("50");
  EXPECT_EQ(ran.at()["method"]["timer"], "synchronised-host-clock") << ran.shown();
  EXPECT_THAT(ran.notes(), testing::HasSubstr("opencl-events read"));
}

}  // namespace
}  // namespace kgauge
