// Builds and calls host functions: CPU kernels, CUDA launchers and C++ references.
#pragma once

#include "base/shared_library.h"
#include "device/build/source.h"
#include "device/device.h"

namespace kgauge {

struct CallerStyle {
  std::string (*type_name)(DType);
  bool plain_c = false;
  std::string stream_type = "void*";
  std::string failure = "0";  // an expression that gives a message if the call failed, and otherwise null
};

// The code that calls each of the launches. The compiler checks the arguments, and reports the spec's lines.
std::string generate_callers(const Code& code, const CallerStyle& style, bool with_lines = true);

// The linker's arguments for `link`, with `rpath(folder)` for each folder that holds a library of the user's.
Strings link_arguments(const Code& code, const std::function<Strings(const std::string&)>& rpath);
class HostModule : public Module {
 public:
  HostModule(Code code, const std::string& library_bytes, uintptr_t stream);
  Call bind(size_t launch, const std::vector<Span>& tensors) override;
  [[nodiscard]] uintptr_t address() const override;

 protected:
  [[nodiscard]] const Code& code() const { return code_; }
  [[nodiscard]] const SharedLibrary& library() const { return library_; }
  // The caller's `failure` expression gave a message.
  virtual Cause cause_of_failure() { return Cause::Launch; }

 private:
  [[noreturn]] void on_failure(const Launch& launch, const char* message);

  Code code_;
  SharedLibrary library_;
  uintptr_t stream_;
};

}  // namespace kgauge
