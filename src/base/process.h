// Starts other programs, always from an argument list.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/files.h"
#include "base/handle.h"
#include "base/text.h"

namespace kgauge {

struct Command {
  Strings arguments;
  Path folder;        // the working folder; empty for ours
  Strings variables;  // NAME=value, over our environment
};

struct Finished {
  int wait_status = 0;
  std::string output;  // standard output and standard error together

  [[nodiscard]] bool succeeded() const { return wait_status == 0; }
};

// Runs a program to its end.
Finished run_program(const Command& command);

struct Watched {
  int wait_status = 0;
  bool cut_short = false;  // by the timeout, or by `should_stop`
  std::string out, err;
  std::string piped;  // what it wrote to the named pipe

  [[nodiscard]] bool succeeded() const { return wait_status == 0 && !cut_short; }
};

// The same, with its two streams kept apart. It stays in this process's group.
Watched run_attached(const Command& command);

// In a group of its own. Nothing that it started outlives the call.
// `named_pipe`, if it is given, is made for the length of the call.
Watched run_watched(const Command& command, double timeout_s, const std::function<bool()>& should_stop,
                    const Path& named_pipe = {});

// This process's variables, under the given ones.
Strings environment_with(const Strings& variables);

std::optional<Path> find_program(const std::string& name);
Path own_executable();
// By its first bytes too, because some file systems mark every file as executable.
bool is_program(const Path& file);

// "exited with code 3", "was killed by SIGSEGV (Segmentation fault)".
std::string describe_exit(int wait_status);

// Lines of text both ways over a socket.
class Channel {
 public:
  explicit Channel(int descriptor);

  // Returns false if the other end has gone.
  bool send(const std::string& line);
  // A whole line, or nothing if none came in time, a signal came, or the other end has gone.
  std::optional<std::string> receive(double timeout_s);
  [[nodiscard]] bool closed() const { return closed_; }

 private:
  Handle<int> socket_;
  std::string pending_;
  bool closed_ = false;
};

// A helper process in a process group of its own, which dies with this object. It finds its end of the channel at
// kChannelDescriptor, and its standard output is our standard error.
class Child {
 public:
  static constexpr int kChannelDescriptor = 3;

  explicit Child(const Command& command);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { stop(0); }

  Channel& channel() { return *channel_; }
  [[nodiscard]] bool has_exited() const;
  // Stops its whole group, or lets it go on.
  void suspend(bool suspended) const;
  // Waits up to `grace_s` for it to end by itself, kills its whole group, and returns its wait status.
  int stop(double grace_s);

 private:
  pid_t pid_ = -1;
  int wait_status_ = 0;
  std::optional<Channel> channel_;
};

// In a Child: ends this process and all that it started once the parent has gone, however it went.
void die_with_parent();
// The same for any process that leads its group, and shares this socket with its parent.
void die_with_peer(int socket);

// To be called after the user's code returns. A process that this code forked, and that returned too, ends here.
void end_if_forked();
// From now on, every process that this one forks is such a one.
void watch_for_forks();

}  // namespace kgauge
