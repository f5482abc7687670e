#include "device/cuda/clocks.h"

#include <array>

#include "base/shared_library.h"

namespace kgauge {

// NVML's header is not part of every toolkit, and these few calls have not changed in a decade.
std::function<Clocks()> open_clock_reader(const std::string& pci_bus_id) {
  constexpr int kMultiprocessorClock = 1;
  constexpr int kMemoryClock = 2;
  // Bit 0, an idle GPU, is left out: it says nothing of the time during which the kernel ran.
  static constexpr std::array<std::pair<unsigned, const char*>, 7> kReasons{{{0x2, "clock setting"},
                                                                             {0x4, "power cap"},
                                                                             {0x8, "hardware slowdown"},
                                                                             {0x10, "sync boost"},
                                                                             {0x20, "temperature"},
                                                                             {0x40, "hardware temperature limit"},
                                                                             {0x80, "power brake"}}};
  const auto unknown = [] { return Clocks{}; };
  const auto library = SharedLibrary::find({"libnvidia-ml.so.1"});
  if (!library) return unknown;
  const auto start = library->optional<int (*)()>("nvmlInit_v2");
  const auto find = library->optional<int (*)(const char*, void**)>("nvmlDeviceGetHandleByPciBusId_v2");
  const auto clock = library->optional<int (*)(void*, int, int*)>("nvmlDeviceGetClockInfo");
  const auto reasons =
      library->optional<int (*)(void*, unsigned long long*)>("nvmlDeviceGetCurrentClocksThrottleReasons");
  void* device = nullptr;
  if (start == nullptr || find == nullptr || clock == nullptr || start() != 0 || find(pci_bus_id.c_str(), &device) != 0)
    return unknown;
  return [=] {
    Clocks clocks;
    clock(device, kMultiprocessorClock, &clocks.core_mhz);
    clock(device, kMemoryClock, &clocks.memory_mhz);
    unsigned long long bits = 0;
    clocks.throttling_known = reasons != nullptr && reasons(device, &bits) == 0;
    for (const auto& [bit, name] : kReasons) {
      if ((bits & bit) != 0) clocks.throttling.emplace_back(name);
    }
    return clocks;
  };
}

}  // namespace kgauge
