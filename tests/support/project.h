// A user's folder of specs and kernels, and the kgauge binary run in it.
#pragma once

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/text.h"

namespace kgauge {

#ifdef KGAUGE_STAND_IN
constexpr bool kOnStandIn = true;
#else
constexpr bool kOnStandIn = false;
#endif

Path kgauge_binary();
// A path in the repository.
Path repository(const std::string& relative);
// Why this machine has no such device ("cpu", "cuda", "opencl"), or nothing if it has.
std::string absence_of(const std::string& device);

struct Ran {
  int code = -1;
  std::string out, err;
  nlohmann::json json;  // null if none was written

  // The one case whose id holds `part`. Throws unless there is exactly one.
  [[nodiscard]] const nlohmann::json& at(const std::string& part = "") const;
  [[nodiscard]] std::string status(const std::string& part = "") const { return at(part)["status"]; }
  [[nodiscard]] std::string reason(const std::string& part = "") const { return at(part)["reason"]; }
  [[nodiscard]] std::string notes(const std::string& part = "") const { return at(part)["notes"].dump(); }
  [[nodiscard]] int count(const std::string& status) const;
  // For the message of a failed assertion.
  [[nodiscard]] std::string shown() const { return out + err; }
};

class Project : public TempFolder {
 public:
  // Off a Mac, Metal is only in a binary that has the stand-in.
  void use_device(const std::string& device);
  // Adds --json unless the arguments have it. `variables` are NAME=value.
  Ran run(Strings arguments, const Strings& variables = {}) const;  // NOLINT(modernize-use-nodiscard)
  // Adds nothing.
  [[nodiscard]] Ran run_plain(const Strings& arguments, const Strings& variables = {}) const;

 private:
  Path binary_ = kgauge_binary();
};

}  // namespace kgauge

#define KGAUGE_SKIP_WITHOUT(device) \
  if (const std::string why = ::kgauge::absence_of(device); !why.empty()) GTEST_SKIP() << why
