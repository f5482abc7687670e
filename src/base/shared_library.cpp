#include "base/shared_library.h"

#include <dlfcn.h>

#include <atomic>
#include <cfenv>

#include "base/files.h"

namespace kgauge {
namespace {

// A library linked with -ffast-math switches subnormals off for the whole thread as it loads.
void* open_keeping_float_mode(const std::string& name, int flags) {
  std::fenv_t mode;
  std::fegetenv(&mode);
  void* handle = ::dlopen(name.c_str(), flags | RTLD_LOCAL);
  std::fesetenv(&mode);
  return handle;
}

}  // namespace

std::optional<SharedLibrary> SharedLibrary::find(const Strings& names) {
  for (const std::string& name : names) {
    if (void* handle = open_keeping_float_mode(name, RTLD_LAZY)) return SharedLibrary(handle, name);
  }
  return std::nullopt;
}

std::optional<SharedLibrary> SharedLibrary::loaded(const std::string& name) {
  void* handle = ::dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  return handle != nullptr ? std::optional(SharedLibrary(handle, name)) : std::nullopt;
}

SharedLibrary SharedLibrary::load_fresh(const std::string& bytes) {
  // The loader knows a library by its name, so each gets a new one. The file stays, for sanitizers to find lines in.
  static std::atomic<int> counter;
  static const TempFolder folder;
  const Path path = folder.write(fmt::format("kernel{}.so", counter++), bytes);
  void* handle = open_keeping_float_mode(path, RTLD_NOW);
  if (handle == nullptr) {
    fail({},
         "the compiled code does not load: {}; add what it needs to `link`, and check that TMPDIR may hold programs",
         replace_all(::dlerror(), path.string() + ": ", ""));
  }
  return {handle, "the compiled code"};
}

void* SharedLibrary::address_of(const char* name) const { return ::dlsym(handle_, name); }

}  // namespace kgauge
