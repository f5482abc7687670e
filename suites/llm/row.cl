// Passes over a row of d elements, by one work-group. Those after the first find the row in the cache.
#pragma once

#include "../common/element.cl"
#include "../common/group.cl"

#define EACH(j) for (int j = 8 * get_local_id(0); j < d; j += 8 * THREADS)
