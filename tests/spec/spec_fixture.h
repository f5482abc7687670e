// Reads specs from a folder of empty sources, for a device that is only described.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>

#include "spec/expand.h"
#include "support/errors.h"

namespace kgauge {

// Five lines that declare n, x and y.
inline const std::string kVectors = "axes = { n = 8 }\n[inputs]\nx = 'f32[n]'\n[outputs]\ny = 'f32[n]'\n";
// Further keys of the kernel may follow each of these.
inline const std::string kCpuKernel = "\n[[kernel]]\nsource = 'k.cpp'\nentry = 'k'\n";
inline const std::string kCudaKernel = "\n[[kernel]]\nsource = 'k.cu'\nentry = 'k'\n";
inline const std::string kMetalKernel = "\n[[kernel]]\nsource = 'k.metal'\nentry = 'k'\ngrid = [1]\nblock = [1]\n";

class SpecFixture : public testing::Test {
 protected:
  SpecFixture() {
    for (const char* name : {"k.cpp", "k.cu", "k.cl", "k.metal"}) folder.write(name, "");
  }

  // It has 4 units of 64 threads, and 1 GiB of memory, of which one buffer may take half.
  static DeviceChoice described(const Backend* backend) {
    const DeviceName name{backend};
    return {name,
            {.id = name.id(),
             .units = 4,
             .threads_per_unit = 64,
             .memory_bytes = int64_t{1} << 30,
             .largest_buffer_bytes = int64_t{1} << 29}};
  }

  static std::vector<Case> expand(const Spec& spec, const Strings& filters = {}) {
    std::vector<Case> all;
    for (const Backend& backend : backends()) append(all, expand_spec(spec, described(&backend), filters).cases);
    return all;
  }

  static Strings ids_of(const std::vector<Case>& cases) {
    Strings all;
    for (const Case& c : cases) all.push_back(c.id);
    return all;
  }

  // Each case's axes and params, with a space between cases. A [check] shape is in brackets.
  static std::string points_of(const Spec& spec) {
    Strings all;
    for (const Case& c : expand(spec))
      all.push_back(fmt::format(fmt::runtime(c.timed ? "{}" : "({})"), split(c.id, '/').back()));
    return join(all, " ");
  }

  [[nodiscard]] std::string file(const std::string& name) const { return folder.path() / name; }
  [[nodiscard]] Spec parse(const std::string& text) const { return parse_spec(text, file("s.toml")); }
  [[nodiscard]] std::vector<Case> cases(const std::string& text) const { return expand(parse(text)); }
  [[nodiscard]] Case first(const std::string& text) const { return cases(text).at(0); }
  [[nodiscard]] std::string points(const std::string& text) const { return points_of(parse(text)); }

  // The message must be "file:line: ..cause..; ..fix..", at the line that holds #!, or at line 1 if none does.
  [[nodiscard]] testing::AssertionResult refuses(const std::string& text, const std::string& cause,
                                                 const std::string& fix) const {
    const std::string before = text.substr(0, has_text(text, "#!") ? text.find("#!") : 0);
    const std::string place =
        fmt::format("{}:{}: ", display_path(file("s.toml")), 1 + std::count(before.begin(), before.end(), '\n'));
    const std::string message = error_of([&] { return cases(text); });
    if (message.starts_with(place) && message.find(fix, message.find("; ", message.find(cause))) != std::string::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "wanted " << place << cause << "; " << fix << "\n   got " << message;
  }

  TempFolder folder;
};

inline std::string skip_reason(const Case& c) { return c.refusal ? c.refusal->reason : ""; }

}  // namespace kgauge
