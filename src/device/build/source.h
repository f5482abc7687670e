// A user's source, and its builds in the cache.
#pragma once

#include <functional>

#include "device/build/artifact.h"
#include "device/build/dependencies.h"

namespace kgauge {

// What a compiler has just made.
struct Built {
  std::string binary, log;
  Dependencies dependencies;
  CodeFacts facts;
};

// A user's source as it stood when it was read.
class Source {
 public:
  // Is shown the artifact and all of the files that were read for it, once in a run.
  using Inspect = std::function<void(Artifact&, const Strings& read)>;

  explicit Source(const Code& code);

  [[nodiscard]] const std::string& text() const { return text_; }
  // `before`, the defines, the prelude and the source. The compiler reports the user's own files and lines.
  [[nodiscard]] std::string unit(const std::string& before) const;
  // What `produce` gives, or gave earlier for this source, its options and `more`, if all that it read then is as it
  // was. Within one command the first answer stands, a failure too, so that all of its workers run the same code.
  [[nodiscard]] Artifact cached_build(const Strings& more, const std::function<Built()>& produce,
                                      const Inspect& inspect = {}) const;

 private:
  const Code& code_;
  std::string text_;
};

// For code that needs no compiler.
Artifact given_artifact(const Code& code, std::string binary);

// One that a package manager keeps, and that nobody edits.
bool is_system_file(const Path& path);

// Makes the compiler report what follows as being at `where`.
std::string line_directive(const Location& where);

// For a compiler that ignores those directives, and calls the unit `name`: turns each "name:12" in its log into the
// file and line that they meant.
std::string with_users_lines(const std::string& log, const std::string& name, const std::string& unit);

}  // namespace kgauge
