#include "device/cuda/profiling.h"

#include <cupti.h>

#include "device/cuda/machine_code.h"
#include "device/cuda/timers.h"
#include "device/cuda/toolkit.h"

namespace kgauge {
namespace {

// Each launch is a range of its own, with its own copy of all counters.
constexpr size_t kMostCountedLaunches = 256;

Strings launches_in_replay(CudaContext& context, const ProfileRequest& request) {
  const std::unique_ptr<Timer> timer = make_cupti_timer(context);
  timer->list_launches();
  request.replay(*timer);
  const std::vector<Sample> samples = timer->collect();
  Strings names;
  for (const Resources& launch : samples.at(0).launches) names.push_back(launch.name);
  return names;
}

std::vector<CompiledFunction> functions_of(const ProfileRequest& request, Strings& gaps) {
  std::vector<CompiledFunction> functions;
  const auto add = [&](const Listing& listing) {
    append(functions, listing.functions);
    if (!listing.absence.empty()) add_unique(gaps, listing.absence);
  };
  for (const LoadedCode& code : request.code) add(code.listing);
  const auto users_file = [](const std::string& path) { return is_file(path) && !is_toolkit_file(path) ? path : ""; };
  for (const std::string& image : request.images) add(disassemble_cubin(image, users_file));
  return functions;
}

// A refusal leaves the rest of the profile standing.
void attempt_or_note(Strings& gaps, const char* what, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.cause() != Cause::BadInput) throw;
    gaps.push_back(fmt::format("there are no {}: {}", what, error.what()));
  }
}

}  // namespace

double Stalls::*stall_named(std::string_view reason) {
  static const std::map<std::string_view, double Stalls::*> kMembers{
      {"selected", &Stalls::running},        {"not_selected", &Stalls::running},
      {"long_scoreboard", &Stalls::memory},  {"lg_throttle", &Stalls::memory_queue},
      {"drain", &Stalls::memory_queue},      {"tex_throttle", &Stalls::memory_queue},
      {"short_scoreboard", &Stalls::shared}, {"mio_throttle", &Stalls::shared},
      {"barrier", &Stalls::barrier},         {"math_pipe_throttle", &Stalls::pipe},
      {"wait", &Stalls::dependency}};
  return kMembers.contains(reason) ? kMembers.at(reason) : &Stalls::other;
}

void check_profiling(int result) {
  switch (result) {
    case CUPTI_SUCCESS: return;
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
      fail({},
           "the driver keeps them for administrators; run as root (in a container, with --cap-add=SYS_ADMIN), or load "
           "the nvidia module with NVreg_RestrictProfilingToAdminUsers=0");
    case CUPTI_ERROR_HARDWARE_BUSY:
      fail({}, "another profiler has them; stop it, or pause a monitor with: dcgmi profile --pause");
    default: break;
  }
  const char* text = "an unknown error";
  find_toolkit_library("cupti")->required<decltype(&cuptiGetResultString)>("cuptiGetResultString")(
      static_cast<CUptiResult>(result), &text);
  fail({}, "CUPTI gives {}; sandboxes such as gVisor, shared vGPUs and MPS have none, so use a whole GPU", text);
}

Profile profile_on_cuda(CudaContext& context, const ProfileRequest& request) {
  Profile profile;
  const std::vector<CompiledFunction> functions = functions_of(request, profile.gaps);
  const std::string obstacle = start_cupti();
  const Strings launches = obstacle.empty() ? launches_in_replay(context, request) : Strings{};
  for (const std::string& name : launches) profile.kernel(name);
  std::map<std::string, PcSamples> samples;
  if (request.counters && !obstacle.empty()) profile.gaps.push_back("there are no counters: " + obstacle);
  if (request.counters && !launches.empty()) {
    pause_tracing();
    const size_t earlier = profile.gaps.size();
    // Sampling comes first, since it finds nothing after the counters.
    if (!functions.empty())
      attempt_or_note(profile.gaps, "stalls by line", [&] { samples = sample_pcs(context, request); });
    attempt_or_note(profile.gaps, "counters", [&] {
      if (launches.size() > kMostCountedLaunches)
        fail({}, "a call has more than {} launches; explain a part of it", kMostCountedLaunches);
      for (const auto& [name, counters] : read_counters(context, request, launches))
        profile.kernel(name).counters = counters;
    });
    if (profile.gaps.size() > earlier + 1) profile.gaps.erase(profile.gaps.end() - 2);
  }
  for (const CompiledFunction& function : functions) {
    if (!launches.empty() && !contains(launches, function.name)) continue;
    std::vector<Site>& sites = profile.kernel(function.name).sites;
    if (sites.empty()) add_sites(sites, function, samples[function.name]);
  }
  return profile;
}

}  // namespace kgauge
