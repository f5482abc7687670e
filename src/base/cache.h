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

// The kgauge process of a command names a temporary folder in this variable, for its workers to share.
constexpr const char* kRunFolderVariable = "KGAUGE_RUN_FOLDER";
// Empty outside a worker.
const Path& run_folder();

// An entry for the run is gone with the command. A lasting one becomes that too if the cache cannot be written.
enum class Lifetime { Lasting, Run };

// Nothing if it is absent or damaged.
std::optional<std::string> read_cached(const std::string& key);
void write_cached(const std::string& key, const std::string& content, Lifetime lifetime = Lifetime::Lasting);

// What `produce` gave for this key, now or in an earlier run.
std::string cached(const std::string& key, const std::function<std::string()>& produce,
                   Lifetime lifetime = Lifetime::Lasting);

// Of a file of any size. Empty if it cannot be read.
std::string file_digest(const Path& path);

// Deletes the entries that were used longest ago until the rest fit.
void trim_cache(uintmax_t limit_bytes);

}  // namespace kgauge
