// metal-cpp's selectors and classes. They are an object of their own, because a user's program may define them too.
#define NS_PRIVATE_IMPLEMENTATION
#define MTL_PRIVATE_IMPLEMENTATION
#include "device/metal/api.h"
