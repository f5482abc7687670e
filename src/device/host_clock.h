// Times a device's work by the host's clock, which every device has and no driver can get wrong.
#pragma once

#include "device/device.h"

namespace kgauge {

TimerInfo host_clock_info();
// From the start of `work` until the device has finished it. The device must be idle.
Sample time_until_finished(Device& device, const std::function<void()>& work);

std::unique_ptr<Timer> make_host_clock_timer(Device& device);

}  // namespace kgauge
