// A kgauge process that a test can signal while it runs.
#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/clock.h"
#include "support/project.h"

namespace kgauge {

// Waits for something that another process brings about. The limit only keeps a failure from hanging the tests.
inline bool eventually(const std::function<bool()>& holds) {
  for (const double deadline_s = now_s() + 120; now_s() < deadline_s; sleep_s(0.01)) {
    if (holds()) return true;
  }
  return false;
}

class Running {
 public:
  // Its temporary files go to `temporary()`, and every process that it starts is known by that variable.
  Running(const Path& folder, Strings arguments) {
    arguments.insert(arguments.begin(), {"env", "TMPDIR=" + temporary().string(), kgauge_binary()});
    std::vector<char*> words;
    for (std::string& argument : arguments) words.push_back(argument.data());
    words.push_back(nullptr);
    if ((pid_ = ::fork()) != 0) return;
    if (::chdir(folder.c_str()) == 0) ::execvp(words[0], words.data());
    ::_exit(127);
  }

  [[nodiscard]] const Path& temporary() const { return temporary_.path(); }

  // Returns its wait status.
  [[nodiscard]] int end_with(int signal) const {
    int status = 0;
    ::kill(pid_, signal);
    ::waitpid(pid_, &status, 0);
    return status;
  }

  [[nodiscard]] int processes() const {
    int count = 0;
    for (const auto& process : std::filesystem::directory_iterator("/proc"))
      count += has_text(try_read_file(process.path() / "environ").value_or(""), temporary().string()) ? 1 : 0;
    return count;
  }

 private:
  TempFolder temporary_;
  pid_t pid_ = -1;
};

}  // namespace kgauge
