// Why a case is not `ok`. Code decides on these, and never on the words of a message.
#pragma once

#include <array>

namespace kgauge {

enum class Cause {
  // Skipped. A variant that does not fit is an error unless another one runs.
  NoDevice,
  Unsupported,  // it needs a feature that its device lacks
  Excluded,
  CutOff,  // by a search, as far slower than its best
  DoesNotFit,
  // Unverified.
  NoReference,
  WeakCheck,
  Differs,    // from a baseline, which may itself be the wrong one
  EarlyRead,  // of an input, before the kernel in front has finished
  TimersDisagree,
  QuickCheck,  // in a search, which gives only its finalists the full one
  // Wrong.
  Mismatch,
  OutOfBounds,
  InputChanged,
  NoDeviceWork,
  Race,
  Uninitialised,
  WrongShape,
  WrongDtype,
  Tampering,  // with the reference, the timers or the meaning of a result
  Replay,
  // Crashed.
  Fault,
  Exception,
  Exit,
  Timeout,
  Killed,  // from outside, as by a job scheduler
  // Errors.
  BadInput,
  Build,
  Launch,
  Reference,
  OutOfMemory,
  Driver,
};

constexpr auto names_of(Cause /*any*/) {
  return std::array{"no-device",     "unsupported",   "excluded",      "cut-off",       "does-not-fit",
                    "no-reference",  "weak-check",    "differs",       "early-read",    "timers-disagree",
                    "quick-check",   "mismatch",      "out-of-bounds", "input-changed", "no-device-work",
                    "race",          "uninitialised", "wrong-shape",   "wrong-dtype",   "tampering",
                    "replay",        "fault",         "exception",     "exit",          "timeout",
                    "killed",        "bad-input",     "build",         "launch",        "reference",
                    "out-of-memory", "driver"};
}

}  // namespace kgauge
