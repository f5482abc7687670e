#include "base/shared_library.h"

#include <dlfcn.h>
#ifdef __linux__
#include <elf.h>
#endif

#include <atomic>
#include <cfenv>
#include <span>

#include "base/files.h"
#include "base/process.h"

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

// The loader keeps one of each "unique" symbol for the whole process, and g++ gives that binding to the statics of
// exported inline functions and templates. Weak ones belong to their own load.
std::string without_unique_symbols(std::string bytes) {
#ifdef __linux__
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(bytes.data());
  if (!bytes.starts_with(ELFMAG)) return bytes;
  for (const Elf64_Shdr& section :
       std::span(reinterpret_cast<const Elf64_Shdr*>(&bytes.at(header->e_shoff)), header->e_shnum)) {
    if (section.sh_type != SHT_DYNSYM) continue;
    for (Elf64_Sym& symbol :
         std::span(reinterpret_cast<Elf64_Sym*>(&bytes.at(section.sh_offset)), section.sh_size / sizeof(Elf64_Sym))) {
      if (ELF64_ST_BIND(symbol.st_info) == STB_GNU_UNIQUE)
        symbol.st_info = ELF64_ST_INFO(STB_WEAK, ELF64_ST_TYPE(symbol.st_info));
    }
  }
#endif
  return bytes;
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
  const Path path = folder.write(fmt::format("kernel{}.so", counter++), without_unique_symbols(bytes));
  void* handle = open_keeping_float_mode(path, RTLD_NOW);
  end_if_forked();
  if (handle == nullptr) {
    fail_as(Cause::Build, {},
            "the compiled code does not load: {}; add what it needs to `link`, and check that TMPDIR may hold programs",
            replace_all(::dlerror(), path.string() + ": ", ""));
  }
  return {handle, "the compiled code"};
}

void* SharedLibrary::address_of(const char* name) const { return ::dlsym(handle_, name); }

}  // namespace kgauge
