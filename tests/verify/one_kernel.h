// A spec with one C++ kernel, written in a few lines.
#pragma once

#include "support/cpu_project.h"
#include "verify/portable/judge.h"

namespace kgauge {

class OneKernel : public testing::Test {
 protected:
  // `tensors` is like "x = 'f32[n]' -> y = 'f32[n]'". The kernel gets them in that order, by name, and then n. A
  // `reference` that starts with "for" is the body of a C++ function.
  void given(int64_t n, const std::string& tensors, const std::string& reference) {
    const size_t arrow = tensors.find("->");
    spec_ = fmt::format("axes = {{ n = {} }}\ninputs = {{ {} }}\noutputs = {{ {} }}\n", n, tensors.substr(0, arrow),
                        tensors.substr(arrow + 2));
    if (!reference.starts_with("for")) {
      spec_ += fmt::format("reference.formula = '''{}'''\n", reference);
      return;
    }
    spec_ += "reference = { source = 'r.cpp', entry = 'r' }\n";
    project.write("r.cpp", fmt::format("#include <math.h>\nvoid r(const double* x, double* y, long n) {{ double s = 0; "
                                       "{} }}",
                                       reference));
  }

  // `arguments` are as in a spec, and `parameters` as in C++.
  void taking(const std::string& arguments, const std::string& parameters) {
    arguments_ = arguments;
    parameters_ = parameters;
  }

  Ran check(const std::string& body, const std::string& keys = "", const Strings& flags = {}) {
    project.write("k.cpp",
                  fmt::format("#include <math.h>\n#include <string.h>\nvoid k({}, int n) {{ double s = 0; {} }}",
                              parameters_, replace_all(body, "EACH", "for (int i = 0; i < n; ++i)")));
    project.write("spec.toml", fmt::format("{}[[kernel]]\nsource = 'k.cpp'\nentry = 'k'\nargs = [{}, 'i32(n)']\n{}\n",
                                           spec_, arguments_, keys));
    Strings words{"check", "spec.toml"};
    append(words, flags);
    return project.run(words);
  }
  std::string status(const std::string& body, const std::string& keys = "") {
    const Ran ran = check(body, keys);
    return ran.status() == "error" ? ran.reason() : ran.status();
  }

  Project project;

 private:
  std::string spec_, arguments_ = "'x', 'y'", parameters_ = "const float* x, float* y";
};

constexpr const char* kVectorToVector = "x = 'f32[n]' -> y = 'f32[n]'";
constexpr const char* kVectorToScalar = "x = 'f32[n]' -> y = 'f32[]'";

}  // namespace kgauge
