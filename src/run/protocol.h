// The messages between kgauge and its workers. Both ends are the same release, so the encoding has no version.
#pragma once

#include <variant>

#include "device/facts.h"
#include "run/heat.h"
#include "spec/item.h"

namespace kgauge {

// To the worker.
struct BuildRequest {
  std::vector<Case> cases;
};
struct RunRequest {
  Case c;
  RunOptions options;
};
struct HeatRequest {
  Heat heat;
  RunOptions options;
};
struct ProbeRequest {
  bool wanted = true;
};
struct DescribeRequest {
  bool wanted = true;
};

// From the worker. A build is answered by a Phase for each step done and then by Built, a run by Phases and a
// Result, a heat by Phases and a HeatResult, a ProbeRequest by Probed, and a DescribeRequest by Described.
struct Opened {
  DeviceInfo info;
  std::string absence;
};
struct Built {
  bool done = true;
};
struct Probed {
  Ceilings ceilings;
  std::string failure;
};
// The benchmarks that a program or a script holds.
struct Described {
  std::vector<Item> specs;
  Scope facts;  // for `hub_json`
  std::string failure;
};

using Message = std::variant<BuildRequest, RunRequest, Opened, Phase, Built, Result, HeatRequest, HeatResult,
                             ProbeRequest, Probed, DescribeRequest, Described>;

// One line, without a newline.
std::string encode_message(const Message& message);
// Nothing if the line is not a message, as when a kernel has written over the worker's memory.
std::optional<Message> decode_message(const std::string& line);

}  // namespace kgauge
