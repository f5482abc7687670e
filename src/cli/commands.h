// What each of the command line's commands does. Each returns the exit code.
#pragma once

#include "cli/output.h"
#include "run/split.h"

namespace kgauge {

struct Request {
  Selection selection;
  RunOptions options;
  std::string baseline;
  Destinations destinations;
  bool bare_json = false;  // --json came with no file
  std::optional<Shard> shard;
  bool resume = false, verbose = false;
};

struct NewRequest {
  std::string op, folder = ".";
  std::string device;  // empty for the best here
};

// `run`, or `check` if the options are not timed.
int run_command(const Request& request);
int list_command(const Request& request);
int report_command(const Request& request, const Strings& files);
int new_command(const NewRequest& request);
int devices_command(const Request& request);

}  // namespace kgauge
