// CUPTI's hardware counters and samples of the program counter, in the process that timed the kernel.
#pragma once

#include "device/cuda/context.h"
#include "device/profile.h"

namespace kgauge {

Profile profile_on_cuda(CudaContext& context, const ProfileRequest& request);

// Each of these fails with the reason, and the way to allow it, if the driver refuses.
// By the names of kernels. It gives nothing in a process that has read counters.
std::map<std::string, PcSamples> sample_pcs(CudaContext& context, const ProfileRequest& request);
// The counters of each kernel, by its name. `launches` has the name of each launch in one replay.
std::map<std::string, Counters> read_counters(CudaContext& context, const ProfileRequest& request,
                                              const Strings& launches);

// What would be asked of a chip such as "GH100". It needs no GPU.
struct CounterPlan {
  Strings metrics, absent;
  size_t passes = 0;
};
CounterPlan plan_counters(const std::string& chip);

// The member for one of NVIDIA's reasons, such as "long_scoreboard".
double Stalls::*stall_named(std::string_view reason);

// For the results of CUPTI's profiling functions.
void check_profiling(int result);

}  // namespace kgauge
