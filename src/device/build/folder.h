// A place to compile in.
#pragma once

#include "device/build/dependencies.h"

namespace kgauge {

// Its path is plain, and include folders are reached through plainly named links, because nvcc hands paths to a shell
// and OpenCL splits its options at spaces.
class BuildFolder : public TempFolder {
 public:
  explicit BuildFolder(const Code& code);

  [[nodiscard]] const Code& code() const { return code_; }
  [[nodiscard]] Strings include_flags() const;
  // A path as a compiler that ran in the spec's folder names it. Nothing for the build's own files.
  [[nodiscard]] std::optional<Anchored> anchored(const std::string& path) const;
  // The same as an absolute path, which is empty for the system's files too.
  [[nodiscard]] std::string users_file(const std::string& path) const;
  // With the user's own paths, and cut to what is worth reading.
  [[nodiscard]] std::string tidied(std::string log) const;
  // Reports a failed build with the compiler's own words.
  [[noreturn]] void fail_with(const std::string& log) const;

 private:
  [[nodiscard]] std::string link_to(const Anchored& folder) const;

  const Code& code_;
};

// Whether a failed build's log says that the code needs more than the device has.
bool exceeds_device(const std::string& log);

}  // namespace kgauge
