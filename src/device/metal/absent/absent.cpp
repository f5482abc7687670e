// The Metal backend off a Mac. It is an object of its own, so that the tests can link the real one in its place.
#include "device/metal/backend.h"

namespace kgauge {

Backend metal_backend() { return metal_backend_outline(); }

}  // namespace kgauge
