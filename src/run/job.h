// A command's work: from targets to Cases, each with the worker that is to run it.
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
  Winners winners;
  bool for_search = false;  // which makes its own cases, from the job's placements
  bool in_round = false;    // of a gate, whose axes may be another target's, and which compares no references
  // If set, it is told of each spec with a mistake, which is then left out.
  std::function<void(const std::string& message)> on_mistake;
};

// What a job knows of a case, beyond the case itself.
struct CaseAssignment {
  Supervisor* supervisor = nullptr;
  std::string target, spec_digest;
  std::string pool;      // "cuda:all", if its device shares the cases with others
  int pool_number = 0;   // the workers of one pool have the same, and any other has its own
  bool in_turn = false;  // with the other cases of its benchmark
  int64_t position = 0;  // in the whole suite
  int64_t counted = 0;   // the same, without the cases that `where` excludes
};

// A spec on a device, or on the devices of a pool.
struct Placement {
  const Spec* spec;
  std::vector<Supervisor*> supervisors;
};

class Job {
 public:
  // Reads the specs, opens the devices and makes the cases. Any mistake in a spec is found here, before anything runs.
  // Each device of a pool has all of the cases until the job is split.
  Job(const Spawner& spawner, Selection selection, const RunOptions& options);

  [[nodiscard]] const std::vector<Case>& cases() const { return cases_; }
  [[nodiscard]] const std::vector<CaseAssignment>& assignments() const { return assignments_; }
  [[nodiscard]] const std::vector<Exclusion>& exclusions() const { return exclusions_; }
  [[nodiscard]] const Spawner& spawner() const { return spawner_; }
  [[nodiscard]] const Selection& selection() const { return selection_; }
  [[nodiscard]] const RunOptions& options() const { return options_; }
  [[nodiscard]] std::vector<DeviceInfo> devices();
  // Scripts have none.
  [[nodiscard]] std::vector<Placement> placements() const;
  // What the scripts' worker said of them and of the machine. Empty if no script is among the targets.
  [[nodiscard]] const Scope& script_facts() const { return script_facts_; }

  // Drops the other cases, and puts these in the order of the suite.
  void keep(const std::function<bool(const Case&, const CaseAssignment&)>& wanted);
  // They start again when they are needed.
  void stop_workers();

 private:
  // Specs that share their workers.
  struct Group {
    Strings host;  // empty for kgauge's own worker
    std::vector<Spec> specs;
    std::vector<Supervisor*> supervisors;  // a script's comes from listing it
    bool is_script = false, in_turn = false;
  };
  using Owners = std::map<Strings, const Spec*>;

  Group program_group(const std::string& target);
  Group script_group(const Strings& targets, const std::string& device);
  std::vector<Group> load_groups();
  void apply_axis(const std::string& text);
  void assign_cases();
  // `assignment` is that of the first case, and is left at the position after the last.
  void add_cases(const std::vector<Spec>& specs, CaseAssignment& assignment, Owners& owners);

  const Spawner& spawner_;
  Selection selection_;
  RunOptions options_;
  DeviceList device_list_;
  std::list<Supervisor> supervisors_;
  std::vector<Group> groups_;
  std::vector<Case> cases_;
  std::vector<CaseAssignment> assignments_;
  std::vector<Exclusion> exclusions_;
  Scope script_facts_;
};

}  // namespace kgauge
