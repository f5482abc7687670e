// A cache of build products on disk, keyed by content, that processes can share and can be killed in.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/files.h"
#include "base/text.h"

namespace kgauge {

// 128 bits in hexadecimal. The boundaries between parts count.
std::string digest(const Strings& parts);
uint64_t hash64(std::string_view text, uint64_t seed);

// KGAUGE_CACHE_DIR, or kgauge under the user's cache folder.
Path cache_folder();

// What `produce` gave for this key, now or in an earlier run. Threads that ask for one key share one call, and an
// Error from it is remembered for the life of the process. An entry that is damaged is made again; a cache that
// cannot be written is done without.
std::string cached(const std::string& key, const std::function<std::string()>& produce);

// Deletes the entries that were used longest ago until the rest fit.
void trim_cache(uintmax_t limit_bytes);

}  // namespace kgauge
