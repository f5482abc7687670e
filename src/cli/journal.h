// Writes each result down as it comes, so that --resume can go on after any kind of end.
#pragma once

#include <fstream>

#include "run/run_job.h"

namespace kgauge {

class Journal {
 public:
  // It lies beside the JSON file, or without one in the cache. One that cannot be written is done without.
  Journal(const Job& job, const std::string& json_path, bool resume);

  // The cases that an earlier run finished, and that nothing has changed for since.
  [[nodiscard]] size_t carried() const { return carried_.size(); }
  // The earlier run's other results.
  [[nodiscard]] size_t dropped() const { return dropped_; }

  void attach(RunHooks& hooks);
  // Once the results are safe elsewhere. Those of an interrupted run are only if there is a JSON file.
  void finish(bool whole);

 private:
  [[nodiscard]] std::vector<Result> read_earlier(const std::string& json_path) const;

  Strings fingerprints_;
  bool beside_json_;
  Path path_;
  std::ofstream file_;
  std::map<size_t, Result> carried_;  // by their cases' places
  size_t dropped_ = 0;
};

}  // namespace kgauge
