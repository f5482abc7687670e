// A whole command's work: from targets to Cases, and from Cases to Results.
#pragma once

#include <list>
#include <map>

#include "run/hosts.h"
#include "run/supervisor.h"

namespace kgauge {

// Which cases a command is about.
struct Selection {
  Strings targets;
  Strings devices;  // empty for the first device of each backend that the targets have kernels for
  Strings filters;
  Strings axes;  // "n=512,1024"
  HubKernel hub;
  bool in_round = false;  // of a gate, whose axes may be another target's, and which compares no references
  // If set, it is told of each spec with a mistake, which is then left out.
  std::function<void(const std::string& message)> on_mistake;
};

// Is told how far a stage has come, and what is being worked on.
using OnProgress = std::function<void(std::string_view stage, size_t done, size_t total, const std::string& item)>;

class Job {
 public:
  // Reads the specs, opens the devices and makes the cases. Any mistake in a spec is found here, before anything runs.
  Job(const Path& program, Selection selection, const RunOptions& options);

  [[nodiscard]] const std::vector<Case>& cases() const { return cases_; }
  [[nodiscard]] std::vector<DeviceInfo> devices();

  // In the order of the cases. After Ctrl-C, those that were finished.
  std::vector<Result> run(const OnProgress& on_progress);
  // Of the devices on which the run timed something.
  [[nodiscard]] const std::vector<Ceilings>& ceilings() const { return ceilings_; }
  // What the scripts' worker said of them and of the machine. Empty if no script is among the targets.
  [[nodiscard]] const Scope& script_facts() const { return script_facts_; }

 private:
  // Specs that share their workers.
  struct Group {
    Strings program;
    std::vector<Spec> specs;
    std::vector<Supervisor*> supervisors;  // a script's comes from listing it
  };

  Group program_group(const std::string& target);
  Group script_group(const Strings& targets, const std::string& device);
  std::vector<Group> load_groups(const Path& program);
  void add_cases(const std::vector<Spec>& specs, Supervisor& supervisor, std::map<Strings, const Spec*>& owners);
  [[nodiscard]] std::string repeat_command(size_t index) const;

  Selection selection_;
  RunOptions options_;
  std::list<Supervisor> supervisors_;
  std::vector<std::pair<Supervisor*, size_t>> shares_;  // each with the end of its cases
  std::vector<Case> cases_;
  Strings targets_;  // of each case
  std::vector<Ceilings> ceilings_;
  Scope script_facts_;
};

}  // namespace kgauge
