// A Case: one Implementation, on one Problem, on one device. It is plain data, so it can be sent to a worker.
#pragma once

#include "model/implementation.h"

namespace kgauge {

// Its side in a table of the CPU against a device. On the device, it is also timed with its copies.
enum class Offload { No, Host, Device };
constexpr auto names_of(Offload /*any*/) { return std::array{"no", "host", "device"}; }

// What names a case, in a Case and in its Result.
struct CaseName {
  std::string id, benchmark, kernel, device;
  Scope axes;
  Scope variant;      // params and defines
  bool timed = true;  // false for a [check] shape
};

void fields(Archive& archive, CaseName& name);
// Values by their names, as plain JSON.
void table_fields(Archive table, Scope& scope);

// "rmsnorm/block/rows=4096,BLOCK=128", from the other parts of the name.
std::string case_id(const CaseName& name);

// A glob is matched against the id, and against the benchmark's and the kernel's names. No globs match everything.
bool matches_filters(const CaseName& name, const Strings& globs);

struct Failure {
  Cause cause = Cause::BadInput;
  std::string reason;
};
KGAUGE_FIELDS(Failure, cause, reason)

struct Case : CaseName {
  std::optional<Failure> refusal;  // why it will not be run
  // The variants at one point share it. It is null for some that are refused.
  std::shared_ptr<const Problem> problem;
  Implementation implementation;
  Offload offload = Offload::No;
};
void fields(Archive& archive, Case& c);

// The problem's tensors in the implementation's layouts, and then its scratch. Arguments index these.
std::vector<Tensor> tensors_of(const Case& c);

// Whether any of the user's code runs on the host, where it could change the process.
bool runs_on_host(const Implementation& implementation);

// Its kernel's and its reference's code in Python. With any, only a worker that is Python can run it.
std::vector<const Code*> python_codes_of(const Case& c);

// Of its fills and its expected outputs.
Strings data_files_of(const Case& c);

// The variants that `where` leaves out of a space that is too large to list them.
struct Exclusion {
  std::string benchmark, kernel, device, where;
  double cases = 0;
};

template <typename AnyArchive>
void fields(AnyArchive& archive, Exclusion& exclusion) {
  auto& [benchmark, kernel, device, where, cases] = exclusion;
  archive.all("benchmark, kernel, device, where", benchmark, kernel, device, where);
  archive.count("cases", cases);
}

}  // namespace kgauge
