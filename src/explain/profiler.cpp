#include "explain/profiler.h"

#include <algorithm>

#include "base/files.h"

namespace kgauge {
namespace {

// From a little before the first line that has code to the last. Lines far from any such are left out.
void add_sources(Profile& profile) {
  constexpr int kContext = 2, kLongestGap = 12;
  constexpr size_t kLongestLine = 400;
  std::map<std::string, std::vector<int>> numbers;
  for (const KernelProfile& kernel : profile.kernels) {
    for (const Site& site : kernel.sites) numbers[site.file].push_back(site.line);
  }
  for (auto& [file, used] : numbers) {
    const Strings lines = split(without_bom(try_read_file(file).value_or("")), '\n');
    std::sort(used.begin(), used.end());
    int reached = -kLongestGap - kContext;
    for (const int number : file.empty() ? std::vector<int>{} : used) {
      if (number < 1 || number > std::ssize(lines)) continue;
      if (number - kContext > reached + kLongestGap) {
        reached = std::max(number - kContext, 1) - 1;
        profile.sources.push_back({file, reached + 1});
      }
      for (; reached < std::min<int64_t>(number + 1, std::ssize(lines)); ++reached)
        profile.sources.back().lines.push_back(replace_all(lines[reached].substr(0, kLongestLine), "\r", ""));
    }
  }
}

void show_paths(Profile& profile) {
  const auto show = [](std::string& file) { file = file.empty() ? "" : display_path(file); };
  for (KernelProfile& kernel : profile.kernels) {
    for (Site& site : kernel.sites) show(site.file);
  }
  for (Remark& remark : profile.remarks) show(remark.where.file);
  for (SourceText& source : profile.sources) show(source.file);
}

}  // namespace

Profile profile_kernel(const Case& c, Device& device, const Kernel& kernel, Measurement& measurement, size_t place,
                       double call_us, bool counters) {
  ProfileRequest request{.replay = [&](Timer& timer) { measurement.replay(timer, place); },
                         .calls = measurement.calls_in_sample(),
                         .call_us = call_us,
                         .code = kernel.loaded_code(),
                         .counters = counters};
  if (Callable* callable = kernel.callable())
    request.images = callable->machine_code([&] { request.replay_within([](const auto& work) { work(); }); });
  Profile profile = device.profile(request);
  device.finish();
  const std::vector<Resources> launched =
      c.implementation.has_host_code() ? std::vector<Resources>{} : kernel.resources();
  for (const Step& step : launched.size() == 1 ? c.implementation.steps : std::vector<Step>{})
    profile.kernel(launched[0].name).launch = c.implementation.codes[step.code].launches[step.launch].grid_where;
  // Without a trace, a listing also holds the kernels of the file that are never launched.
  std::erase_if(profile.kernels, [&](const KernelProfile& each) {
    return !launched.empty() &&
           std::none_of(launched.begin(), launched.end(), [&](const Resources& own) { return own.name == each.name; });
  });
  // A processor's samples are of the call as a whole.
  for (KernelProfile& each : profile.kernels) each.name = each.name.empty() ? c.kernel : each.name;
  add_sources(profile);
  show_paths(profile);
  return profile;
}

}  // namespace kgauge
