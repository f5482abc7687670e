// Libraries loaded at run time. They are never unloaded: drivers and OpenMP runtimes leave threads in their code.
#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "base/text.h"

namespace kgauge {

class SharedLibrary {
 public:
  // The first of `names` that loads.
  static std::optional<SharedLibrary> find(const Strings& names);
  // Nothing unless the process has loaded it already.
  static std::optional<SharedLibrary> loaded(const std::string& name);
  // Loads a library from its bytes as a new one each time, so that its statics start clean.
  static SharedLibrary load_fresh(const std::string& bytes);

  // Null if there is no such function.
  template <typename Pointer>
  [[nodiscard]] Pointer optional(const char* name) const {
    return reinterpret_cast<Pointer>(address_of(name));
  }

  template <typename Pointer>
  [[nodiscard]] Pointer required(const char* name) const {
    if (address_of(name) == nullptr) fail({}, "{} lacks {}; install a newer version of it", name_, name);
    return optional<Pointer>(name);
  }

 private:
  SharedLibrary(void* handle, std::string name) : handle_(handle), name_(std::move(name)) {}
  [[nodiscard]] void* address_of(const char* name) const;

  void* handle_;
  std::string name_;
};

}  // namespace kgauge
