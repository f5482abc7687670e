#include "cli/roofline_command.h"

#include <cmath>

#include "cli/output.h"
#include "cli/progress.h"
#include "report/columns.h"
#include "report/json.h"
#include "roofline/bound.h"
#include "roofline/store.h"
#include "run/ceilings.h"
#include "run/interrupt.h"

namespace kgauge {
namespace {

// "1e9", "128MB", "1.5 GiB", "2G" or "2*4096^3". `noun` may follow the prefix.
double parse_amount(const std::string& flag, const std::string& text, const Strings& nouns) {
  if (text.empty()) return 0;
  std::string number = lower_case(trim(text));
  for (const std::string& noun : nouns) number.resize(number.size() - (number.ends_with(noun) ? noun.size() : 0));
  const bool binary = number.size() > 2 && number.ends_with('i');
  const size_t prefix =
      number.size() < 2 ? std::string::npos : std::string_view("kmgtp").find(number[number.size() - (binary ? 2 : 1)]);
  if (prefix != std::string::npos) number.resize(number.size() - (binary ? 2 : 1));
  double amount = -1;
  try {
    amount = evaluate_number(parse_expression(number, {flag}), {}, {flag});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): reported below, with examples
  }
  if (prefix != std::string::npos) amount *= std::pow(binary ? 1024 : 1000, prefix + 1);
  if (!std::isfinite(amount) || amount < 0)
    fail({flag}, "'{}' will not do; give an amount of 0 or more, as in 1e9, 128M or 2*4096^3", text);
  return amount;
}

// Adds why each device that was asked for has none to `failures`.
std::vector<Ceilings> measured_ceilings(const Request& request, bool refresh, Strings& failures) {
  std::vector<DeviceName> names = list_devices(request.selection.devices).names();
  for (const Backend& backend : backends()) {
    if (request.selection.devices.empty() && !backend.probes.empty()) names.push_back({&backend});
  }
  std::vector<Ceilings> all;
  ProgressBar bar;
  for (size_t i = 0; i < names.size(); ++i) {
    bar.show("probing", i, names.size(), names[i].id());
    const Spawner spawner{own_executable()};
    Supervisor supervisor(spawner, {}, names[i], {});
    const std::string absence = supervisor.device().absence;
    if (!absence.empty() && !request.selection.devices.empty()) failures.push_back(absence);
    try {
      if (absence.empty()) all.push_back(ceilings_of(prober_in_worker(supervisor), refresh));
    } catch (const Error& error) {
      failures.push_back(fmt::format("{}: {}", names[i].id(), error.what()));
    }
    throw_if_interrupted();
  }
  return all;
}

}  // namespace

int roofline_command(const Request& request, const RooflineRequest& roofline) {
  require_destinations(request.destinations);
  const Work work{.bytes = parse_amount("--bytes", roofline.bytes, {"b"}),
                  .flops = parse_amount("--flops", roofline.flops, {"flops", "flop"}),
                  .units = blame({"--dtype"}, [&] { return units_for_dtype(roofline.dtype); }),
                  .warm = !request.options.measure.cold};
  Strings failures;
  std::vector<Ceilings> all = roofline.list ? nominal_ceilings() : std::vector<Ceilings>{};
  for (const std::string& part : roofline.parts) all.push_back(nominal_ceilings(part));
  if (all.empty()) all = measured_ceilings(request, roofline.refresh, failures);
  std::vector<CeilingsReport> reports;
  for (const Ceilings& ceilings : all) {
    if (work.flops > 0 && fastest_unit(ceilings, work.units) == nullptr)
      fail({"--dtype"}, "{} has no figure for {}; name another dtype", ceilings.device, roofline.dtype);
    const bool asked = !roofline.bytes.empty() || !roofline.flops.empty();
    reports.push_back({ceilings, asked ? std::optional(bound_of(work, ceilings)) : std::nullopt});
  }
  for (const std::string& failure : failures) print_to(stderr, printable(failure) + "\n");
  deliver(request.destinations, roofline.list ? nominal_list_text(all) : ceilings_text(reports),
          [&](auto&) { return ceilings_json(reports); });
  return all.empty() ? kNothingRan : failures.empty() ? 0 : kBadInput;
}

}  // namespace kgauge
