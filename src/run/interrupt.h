// Ctrl-C, as a flag that the run loop looks at.
#pragma once

namespace kgauge {

// From now on SIGINT, SIGTERM and SIGHUP only raise the flag.
void catch_interrupts();
// The signal that came, or 0.
int interrupted();

}  // namespace kgauge
