#include "run/interrupt.h"

#include <csignal>
#include <initializer_list>

namespace kgauge {
namespace {

volatile std::sig_atomic_t caught_signal = 0;

void note_signal(int signal) { caught_signal = signal; }

}  // namespace

void catch_interrupts() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    // nohup asked for the hang-up to be ignored.
    if (signal == SIGHUP && ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) continue;
    action.sa_handler = note_signal;
    action.sa_flags = SA_RESTART;
    ::sigaction(signal, &action, nullptr);
  }
}

int interrupted() { return caught_signal; }

Watched run_interruptible(const Command& command, double timeout_s, const Path& named_pipe) {
  Watched watched = run_watched(
      command, timeout_s, [] { return interrupted() != 0; }, named_pipe);
  throw_if_interrupted();
  return watched;
}

}  // namespace kgauge
