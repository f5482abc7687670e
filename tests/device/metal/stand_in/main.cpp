// kgauge with its real Metal backend on the stand-in. It exists for the tests alone, and its times mean nothing.
#include <sys/socket.h>

#include "cli/command_line.h"
#include "device/metal/stand_in/runtime.h"

// The linker sends every call of send() here, so each case that a worker answers is checked for leaks.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" ssize_t __real_send(int socket, const char* data, size_t size, int flags);
extern "C" ssize_t __wrap_send(int socket, const char* data, size_t size, int flags) {
  using namespace kgauge;
  const std::optional<Message> message = decode_message({data, size - 1});
  if (message && (std::holds_alternative<Results>(*message) || std::holds_alternative<Probed>(*message))) {
    // The device keeps itself, its queue and the buffer that evicts the cache.
    for (const auto& [kind, count] : stand_in::live_objects()) {
      if (count > (contains(Strings{"MTLDevice", "MTLCommandQueue", "MTLBuffer"}, kind) ? 1 : 0))
        stand_in::violation(fmt::format("{} of {} outlived a case", count, kind));
    }
  }
  return __real_send(socket, data, size, flags);
}
// NOLINTEND(bugprone-reserved-identifier)

int main(int argc, char** argv) { return kgauge::command_line(argc, argv); }
