// What each of the command line's commands does. Each returns the exit code.
#pragma once

#include "run/job.h"

namespace kgauge {

struct Request {
  Selection selection;
  RunOptions options;
  std::string baseline;
  std::string json_path;      // "-" for standard output
  std::string hub_json_path;  // the same, for the JSON of `kernels benchmark`
  bool bare_json = false;     // --json came with no file
};

struct NewRequest {
  std::string op, folder = ".";
  std::string device;  // empty for the best here
};

// `run`, or `check` if the options are not timed.
int run_command(const Request& request);
int list_command(const Request& request);
int new_command(const NewRequest& request);
int devices_command(const Request& request);

}  // namespace kgauge
