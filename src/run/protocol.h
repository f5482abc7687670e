// The messages between kgauge and its workers.
#pragma once

#include <variant>

#include "run/executor.h"
#include "spec/item.h"

// A benchmark program or a Python package may be of another build. Raise the number when a message changes its meaning.
#define KGAUGE_HANDSHAKE "kgauge " KGAUGE_VERSION ", protocol 6"

namespace kgauge {

// A worker's first line. It is plain text, so that every release can read it.
constexpr const char* kHandshake = KGAUGE_HANDSHAKE;

// To a builder, which answers with Compiled. It has a code or the source of routines.
struct BuildRequest {
  DeviceInfo device;
  bool sanitize = false;
  std::optional<Code> code;
  std::string routines;
};
KGAUGE_FIELDS(BuildRequest, device, sanitize, code, routines)

struct Compiled {
  std::string digest;  // of all that running the code depends on
  Strings inputs;      // the user's files among that
};
KGAUGE_FIELDS(Compiled, digest, inputs)

// To a device's worker, beside Tasks. A Task is answered by Phases and then its Results, Probe by Probed, Describe by
// Described, and Restart by a new worker. Quit has no answer.
enum class Order { Probe, Describe, Restart, Quit };

// From a device's worker, after its handshake.
struct Opened {
  DeviceInfo info;
  std::string absence;
  bool restarts = false;  // it can make a clean process sooner than kgauge can start one
};
KGAUGE_FIELDS(Opened, info, absence, restarts)

struct Probed {
  Ceilings ceilings;
  std::string failure;
};
KGAUGE_FIELDS(Probed, ceilings, failure)

// The benchmarks that a program or a script holds.
struct Described {
  std::vector<Item> specs;
  Scope facts;           // for the JSON of the tool that they were written for
  bool in_turn = false;  // a benchmark's kernel and its reference share a process, and are timed in turn
  std::string failure;
};
KGAUGE_FIELDS(Described, specs, facts, in_turn, failure)
KGAUGE_FIELDS(Item, kind, key, value, items, where, text_line, relined)

using Results = std::vector<Result>;
using Message = std::variant<BuildRequest, Compiled, Task, Phase, Results, Order, Opened, Probed, Described>;

// One line, without a newline.
std::string encode_message(const Message& message);
// Nothing if the line is not a message, as when a kernel has written over the worker's memory.
std::optional<Message> decode_message(const std::string& line);

}  // namespace kgauge
