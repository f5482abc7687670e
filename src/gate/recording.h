// A Recording: the results that a benchmark program printed, or that a file holds.
#pragma once

#include "gate/setting.h"

namespace kgauge {

class Recording {
 public:
  std::string format;  // empty if the text held no result
  Facts facts;         // of the device and the method
  bool names_device = false;
  // What became of a whole program, by its name, if it broke or was skipped. "" stands for all that are here.
  std::map<std::string, Side> programs;

  // Trials of a case that is already here are added to it.
  void add(const CaseName& name, const Side& side);
  [[nodiscard]] const std::vector<CaseName>& names() const { return names_; }
  // A case shares the fate of its program.
  [[nodiscard]] Side side_of(const CaseName& name) const;
  // A program that has named its failing case and then says so by its exit code has not failed in the others.
  [[nodiscard]] bool explains_exit(double code) const;
  // For a comparison across devices.
  void move_to(const std::string& device);

 private:
  std::vector<CaseName> names_;
  std::map<std::pair<std::string, std::string>, Side> sides_;  // by id and device
};

// Reads SyclKittens' lines, or JSON from Google Benchmark, nvbench or kgauge, amid any other text. Several JSON
// documents are several trials. `program` names the lines that come before any SK_TRIAL.
Recording read_recording(std::string_view text, const std::string& file, const std::string& program = "");

// The two halves of that.
void read_json_results(std::string_view text, const std::string& file, Recording& recording);
void read_measurement_lines(std::string_view text, const std::string& program, Recording& recording);

// The cases of either side, the head's first, and a stand-in for each program that broke or was skipped before it
// named one.
std::vector<CaseName> names_in(const Both<Recording>& recordings);

}  // namespace kgauge
