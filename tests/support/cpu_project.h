// A project with one spec whose kernels are C++ functions.
#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/on_backend.h"

namespace kgauge {

class CpuProject : public testing::Test {
 protected:
  // The kernel is `body` with x, y and n in scope. `keys` are further keys of the kernel.
  void write(const std::string& spec, const std::string& body, const std::string& keys = "") {
    project.write("k.cpp",
                  fmt::format("#include <cmath>\nvoid twice(const float* x, float* y, int n) {{\n{}\n}}\n", body));
    project.write("spec.toml", fmt::format("{}\n[[kernel]]\nsource = 'k.cpp'\n{}{}\n", spec, kTwiceKeys, keys));
  }
  Ran run(Strings words = {"check"}) {
    words.insert(words.begin() + 1, "spec.toml");
    return project.run(words);
  }

  Project project;
};

constexpr const char* kTwiceBody = "for (int i = 0; i < n; ++i) y[i] = 2 * x[i];";

}  // namespace kgauge
