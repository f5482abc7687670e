#include "base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <cstring>
#include <fstream>
#include <limits>
#include <map>
#include <thread>

#include "base/clock.h"
#include "base/error.h"

#ifdef __APPLE__
#include <crt_externs.h>
#include <mach-o/dyld.h>
#define environ (*_NSGetEnviron())
#else
extern char** environ;
#endif

namespace kgauge {
namespace {

// Tells a Child that its process group is its own.
constexpr const char* kChildMark = "KGAUGE_CHILD";

bool is_forked = false;

std::vector<char*> c_strings(Strings& strings) {
  std::vector<char*> pointers;
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// `redirections` are pairs of our descriptor and the child's. POSIX_SPAWN_SETSIGDEF among the `flags` gives it back
// SIGPIPE, which we ignore and a shell's pipelines need.
pid_t spawn(const Command& command, const std::vector<std::pair<int, int>>& redirections, short flags) {
  if (!command.folder.empty() && !is_folder(command.folder)) {
    fail({}, "cannot start '{}': '{}' is not a folder; correct the path", command.arguments.at(0),
         display_path(command.folder));
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const Handle<posix_spawn_file_actions_t*> actions_owner(&actions, posix_spawn_file_actions_destroy);
  for (const auto& [ours, theirs] : redirections) posix_spawn_file_actions_adddup2(&actions, ours, theirs);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (!command.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, command.folder.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  const Handle<posix_spawnattr_t*> attributes_owner(&attributes, posix_spawnattr_destroy);
  sigset_t restored;
  sigemptyset(&restored);
  sigaddset(&restored, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &restored);
#ifdef __APPLE__
  // No descriptor can be made with close-on-exec already set there, so another thread's pipe could be inherited.
  flags |= POSIX_SPAWN_CLOEXEC_DEFAULT;
  if (std::none_of(redirections.begin(), redirections.end(), [](auto pair) { return pair.second == STDERR_FILENO; }))
    posix_spawn_file_actions_addinherit_np(&actions, STDERR_FILENO);
#endif
  posix_spawnattr_setflags(&attributes, flags);

  Strings arguments = command.arguments;
  Strings variables = environment_with(command.variables);
  pid_t pid = -1;
  const int code = posix_spawnp(&pid, arguments.at(0).c_str(), &actions, &attributes, c_strings(arguments).data(),
                                c_strings(variables).data());
  if (code != 0) fail({}, "cannot start '{}': {}; install it, or put it on PATH", arguments[0], std::strerror(code));
  return pid;
}

int wait_for(pid_t pid) {
  int status = 0;
  while (::waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

// Appends what has arrived. Returns false at the end of the stream.
bool read_some(int descriptor, std::string& into) {
  std::array<char, 65536> buffer;
  const ssize_t count = ::read(descriptor, buffer.data(), buffer.size());
  if (count > 0) into.append(buffer.data(), static_cast<size_t>(count));
  return count > 0 || (count < 0 && errno == EINTR);
}

[[noreturn]] void fail_to_connect() {
  fail({}, "cannot connect to a child process: {}; raise the limit on open files", std::strerror(errno));
}

// Both ends are closed on exec.
std::array<int, 2> connected_pair(bool sockets) {
  std::array<int, 2> ends{};
#ifdef __APPLE__
  if ((sockets ? ::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) : ::pipe(ends.data())) != 0) fail_to_connect();
  const int on = 1;
  for (const int end : ends) {
    ::fcntl(end, F_SETFD, FD_CLOEXEC);
    if (sockets) ::setsockopt(end, SOL_SOCKET, SO_NOSIGPIPE, &on, sizeof(on));
  }
#else
  if ((sockets ? ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) : ::pipe2(ends.data(), O_CLOEXEC)) !=
      0)
    fail_to_connect();
#endif
  return ends;
}

struct Pipe {
  Pipe() {
    const std::array<int, 2> ends = connected_pair(false);
    reader = {ends[0], ::close};
    writer = {ends[1], ::close};
  }
  Handle<int> reader, writer;
};

// WNOWAIT leaves the zombie in place, so that its group's number cannot be given to anyone else before it is killed.
bool has_ended(pid_t pid) {
  siginfo_t info{};
  return ::waitid(P_PID, static_cast<id_t>(pid), &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0;
}

}  // namespace

Strings environment_with(const Strings& variables) {
  Strings all = variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string_view name = text.substr(0, text.find('=') + 1);
    if (std::none_of(variables.begin(), variables.end(), [&](const std::string& v) { return v.starts_with(name); })) {
      all.emplace_back(text);
    }
  }
  return all;
}

Watched run_attached(const Command& command) {
  Pipe out;
  Pipe err;
  const pid_t pid =
      spawn(command, {{out.writer.get(), STDOUT_FILENO}, {err.writer.get(), STDERR_FILENO}}, POSIX_SPAWN_SETSIGDEF);
  out.writer = {};
  err.writer = {};
  Watched ran;
  const auto drain = [](int descriptor, std::string* text) {
    while (read_some(descriptor, *text)) {
    }
  };
  std::thread errors(drain, err.reader.get(), &ran.err);
  drain(out.reader.get(), &ran.out);
  errors.join();
  ran.wait_status = wait_for(pid);
  return ran;
}

Finished run_program(const Command& command) {
  Pipe pipe;
  const pid_t pid =
      spawn(command, {{pipe.writer.get(), STDOUT_FILENO}, {pipe.writer.get(), STDERR_FILENO}}, POSIX_SPAWN_SETSIGDEF);
  pipe.writer = {};
  Finished finished;
  while (read_some(pipe.reader.get(), finished.output)) {
  }
  finished.wait_status = wait_for(pid);
  return finished;
}

Watched run_watched(const Command& command, double timeout_s, const std::function<bool()>& should_stop,
                    const Path& named_pipe) {
  constexpr int kLookMs = 50;
  constexpr size_t kMostKeptBytes = size_t{256} << 20;  // a program may print in an endless loop
  Pipe out;
  Pipe err;
  Handle<int> named(-1, [](int) {});
  if (!named_pipe.empty()) {
    // Open for writing too, so that it does not end when one of several writers closes it.
    const int opened = ::mkfifo(named_pipe.c_str(), 0600) == 0 ? ::open(named_pipe.c_str(), O_RDWR | O_CLOEXEC) : -1;
    if (opened < 0) fail_to_connect();
    named = {opened, ::close};
  }
  const pid_t pid = spawn(command, {{out.writer.get(), STDOUT_FILENO}, {err.writer.get(), STDERR_FILENO}},
                          POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
  out.writer = {};
  err.writer = {};
  Watched watched;
  std::array<pollfd, 3> streams{{{out.reader.get(), POLLIN}, {err.reader.get(), POLLIN}, {named.get(), POLLIN}}};
  const std::array texts{&watched.out, &watched.err, &watched.piped};
  for (const double deadline_s = now_s() + timeout_s; !watched.cut_short;) {
    const bool ended = has_ended(pid);
    if (ended) ::kill(-pid, SIGKILL);
    const bool closed = streams[0].fd < 0 && streams[1].fd < 0;
    const int ready = ::poll(streams.data(), streams.size(), ended ? 0 : closed ? 1 : kLookMs);
    if (ended && ready == 0) break;
    for (pollfd& stream : streams) {
      std::string& text = *texts.at(&stream - streams.data());
      if (ready > 0 && stream.revents != 0 && !read_some(stream.fd, text)) stream.fd = -1;
      text.resize(std::min(text.size(), kMostKeptBytes));
    }
    watched.cut_short = now_s() > deadline_s || should_stop();
  }
  ::kill(-pid, SIGKILL);
  watched.wait_status = wait_for(pid);
  return watched;
}

std::optional<Path> find_program(const std::string& name) {
  for (const std::string& folder : has_text(name, "/") ? Strings{""} : split(environment("PATH"), ':')) {
    const Path path = Path(folder) / name;
    if (is_file(path) && ::access(path.c_str(), X_OK) == 0) return std::filesystem::absolute(path);
  }
  return std::nullopt;
}

bool is_program(const Path& file) {
  std::string start(4, '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), static_cast<std::streamsize>(start.size()));
  const bool compiled = start == "\177ELF" || start == "\xCF\xFA\xED\xFE" || start == "\xCA\xFE\xBA\xBE";  // or Mach-O
  return (start.starts_with("#!") || compiled) && ::access(file.c_str(), X_OK) == 0;
}

Path own_executable() {
#ifdef __APPLE__
  uint32_t size = 0;
  _NSGetExecutablePath(nullptr, &size);
  std::string path(size, '\0');
  _NSGetExecutablePath(path.data(), &size);
  return std::filesystem::canonical(path.c_str());
#else
  return std::filesystem::read_symlink("/proc/self/exe");
#endif
}

std::string describe_exit(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return fmt::format("exited with code {}", WEXITSTATUS(wait_status));
  static const std::map<int, std::string> names{
      {SIGSEGV, "SIGSEGV"}, {SIGBUS, "SIGBUS"},   {SIGILL, "SIGILL"},   {SIGFPE, "SIGFPE"}, {SIGABRT, "SIGABRT"},
      {SIGKILL, "SIGKILL"}, {SIGTRAP, "SIGTRAP"}, {SIGTERM, "SIGTERM"}, {SIGHUP, "SIGHUP"}, {SIGINT, "SIGINT"}};
  const int signal = WTERMSIG(wait_status);
  return fmt::format("was killed by {} ({})",
                     names.contains(signal) ? names.at(signal) : fmt::format("signal {}", signal), ::strsignal(signal));
}

Channel::Channel(int descriptor) : socket_(descriptor, ::close) { ::fcntl(descriptor, F_SETFD, FD_CLOEXEC); }

bool Channel::send(const std::string& line) {
  const std::string whole = line + "\n";
  for (std::string_view rest = whole; !rest.empty();) {
    const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) rest.remove_prefix(static_cast<size_t>(sent));
  }
  return true;
}

std::optional<std::string> Channel::receive(double timeout_s) {
  const double deadline_s = now_s() + timeout_s;
  for (size_t searched = 0;;) {
    if (const size_t end = pending_.find('\n', searched); end != std::string::npos) {
      std::string line = pending_.substr(0, end);
      pending_.erase(0, end + 1);
      return line;
    }
    searched = pending_.size();
    pollfd waiting{.fd = socket_.get(), .events = POLLIN};
    constexpr double kLongestWaitMs = std::numeric_limits<int>::max();  // 24 days
    const int wait_ms = static_cast<int>(std::clamp(std::ceil((deadline_s - now_s()) * 1000), 0.0, kLongestWaitMs));
    if (closed_ || ::poll(&waiting, 1, wait_ms) <= 0) return std::nullopt;
    closed_ = !read_some(socket_.get(), pending_);
  }
}

Child::Child(const Command& command) {
  const std::array<int, 2> ends = connected_pair(true);
  channel_.emplace(ends[0]);
  const Handle<int> theirs(ends[1], ::close);
  Command marked = command;
  marked.variables.push_back(std::string(kChildMark) + "=1");
  pid_ = spawn(marked, {{ends[1], kChannelDescriptor}, {STDERR_FILENO, STDOUT_FILENO}}, POSIX_SPAWN_SETPGROUP);
}

bool Child::has_exited() const { return pid_ < 0 || has_ended(pid_); }

void Child::suspend(bool suspended) const {
  if (pid_ >= 0) ::kill(-pid_, suspended ? SIGSTOP : SIGCONT);
}

int Child::stop(double grace_s) {
  if (pid_ < 0) return wait_status_;
  for (const double deadline_s = now_s() + grace_s; now_s() < deadline_s && !has_exited();) sleep_s(0.001);
  ::kill(-pid_, SIGKILL);
  wait_status_ = wait_for(std::exchange(pid_, -1));
  return wait_status_;
}

void die_with_parent() {
  // Started by hand, it would share its group with whatever started it.
  if (environment(kChildMark).empty()) fail({}, "only kgauge itself starts this command; see kgauge --help");
  ::unsetenv(kChildMark);
  die_with_peer(Child::kChannelDescriptor);
}

void die_with_peer(int socket) {
  // Its group is in the background, where a write to the terminal could stop it.
  std::signal(SIGTTOU, SIG_IGN);
  std::thread([socket] {
#ifdef __APPLE__
    static_cast<void>(socket);
    // Its poll reports no hang-up unless it is also asked for input. An orphan's parent is launchd.
    while (::getppid() != 1) sleep_s(0.1);
#else
    pollfd hangup{.fd = socket, .events = 0};
    while (::poll(&hangup, 1, -1) < 0) {
    }
#endif
    ::kill(0, SIGKILL);
  }).detach();
}

void end_if_forked() {
  if (is_forked) ::_exit(127);
}

void watch_for_forks() {
  ::pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
}

}  // namespace kgauge
