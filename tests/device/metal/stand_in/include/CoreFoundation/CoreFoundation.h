#include <objc/runtime.h>

using CFTimeInterval = double;
