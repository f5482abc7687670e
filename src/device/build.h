// The parts of compiling a user's source that all backends share.
#pragma once

#include <functional>

#include "base/files.h"
#include "device/code.h"
#include "device/includes.h"

namespace kgauge {

// A user's source as it stood when it was read.
class Source {
 public:
  explicit Source(const Code& code);

  [[nodiscard]] const std::string& includes_digest() const { return includes_.digest; }
  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] bool uses_openmp() const { return includes_.uses_openmp; }

  // `before`, the defines, the prelude and the source. The compiler reports the user's own files and lines.
  [[nodiscard]] std::string unit(const std::string& before) const;

  // What `produce` gives, cached under this source's content, includes and options, and `more`.
  [[nodiscard]] std::string cached_build(const Strings& more, const std::function<std::string()>& produce) const;

 private:
  [[nodiscard]] std::string key(const Strings& more) const;

  const Code& code_;
  std::string text_;
  Includes includes_;
};

// Makes the compiler report what follows as being at `where`.
std::string line_directive(const Location& where);

// For a compiler that ignores those directives, and calls the unit `name`: turns each "name:12" in its log into the
// file and line that they meant.
std::string with_users_lines(const std::string& log, const std::string& name, const std::string& unit);

// A place to compile in. Include folders are reached through plainly named links, because nvcc hands paths to a
// shell and OpenCL splits its options at spaces.
class BuildFolder : public TempFolder {
 public:
  explicit BuildFolder(const Code& code);

  [[nodiscard]] Strings include_flags() const;
  // Reports a failed build with the compiler's own words.
  [[noreturn]] void fail_with(std::string log) const;

 private:
  const Code& code_;
  Strings folders_;
};

// Several strings as one, for the cache.
std::string pack_strings(const Strings& parts);
Strings unpack_strings(std::string_view packed);

}  // namespace kgauge
