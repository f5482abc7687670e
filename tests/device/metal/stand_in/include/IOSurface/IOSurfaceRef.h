#include <objc/runtime.h>

using IOSurfaceRef = struct IOSurface*;
