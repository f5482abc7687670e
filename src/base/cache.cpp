#include "base/cache.h"

#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "base/error.h"

namespace kgauge {
namespace {

// Tens of thousands of kernels, and little beside a CUDA toolkit.
constexpr uintmax_t kCacheLimitBytes = uintmax_t{2} << 30;
constexpr size_t kDigestLength = 32;

Path entries_folder() { return cache_folder() / "objects"; }

// An entry is a digest of its key and content, then the content.
std::optional<std::string> read_entry(const std::string& key) {
  const Path path = entries_folder() / key;
  const std::optional<std::string> entry = try_read_file(path);
  if (!entry || entry->size() < kDigestLength) return std::nullopt;
  std::string content = entry->substr(kDigestLength);
  if (!entry->starts_with(digest({key, content}))) return std::nullopt;
  std::error_code ignored;
  std::filesystem::last_write_time(path, std::filesystem::file_time_type::clock::now(), ignored);
  return content;
}

bool write_entry(const std::string& key, const std::string& content) {
  static std::once_flag trimmed;
  std::call_once(trimmed, trim_cache, kCacheLimitBytes);
  try {
    write_file(entries_folder() / key, digest({key, content}) + content);
    return true;
  } catch (const Error&) {
    return false;
  }
}

// What this process knows of one key, beyond what is on disk.
struct KeyState {
  std::mutex producing;
  std::exception_ptr failure;
  std::optional<std::string> unsaved;
};

KeyState& state_of(const std::string& key) {
  static std::mutex mutex;
  static std::map<std::string, KeyState> states;
  const std::scoped_lock lock(mutex);
  return states[key];
}

}  // namespace

std::string digest(const Strings& parts) {
  std::string hashes;
  for (const std::string& part : parts) {
    const XXH128_hash_t hash = XXH3_128bits(part.data(), part.size());
    hashes.append(reinterpret_cast<const char*>(&hash), sizeof(hash));
  }
  const XXH128_hash_t hash = XXH3_128bits(hashes.data(), hashes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

uint64_t hash64(std::string_view text, uint64_t seed) { return XXH64(text.data(), text.size(), seed); }

Path cache_folder() {
  if (const std::string chosen = environment("KGAUGE_CACHE_DIR"); !chosen.empty())
    return std::filesystem::absolute(chosen);
  const std::string home = environment("HOME");
  const std::string base = environment("XDG_CACHE_HOME", home.empty() ? "" : home + "/.cache");
  if (!base.empty()) return std::filesystem::absolute(base) / "kgauge";
  // A shared folder under a known name could be filled by another user, so this one is private and short-lived.
  static const TempFolder private_folder;
  return private_folder.path();
}

std::string cached(const std::string& key, const std::function<std::string()>& produce) {
  KeyState& state = state_of(key);
  const std::scoped_lock lock(state.producing);
  if (state.failure) std::rethrow_exception(state.failure);
  if (state.unsaved) return *state.unsaved;
  if (std::optional<std::string> content = read_entry(key)) return std::move(*content);
  try {
    std::string content = produce();
    if (!write_entry(key, content)) state.unsaved = content;
    return content;
  } catch (const Error&) {
    state.failure = std::current_exception();
    throw;
  }
}

void trim_cache(uintmax_t limit_bytes) {
  std::vector<std::tuple<std::filesystem::file_time_type, uintmax_t, Path>> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator it(entries_folder(), error), end; !error && it != end; it.increment(error)) {
    std::error_code gone;  // another process may be trimming too
    const uintmax_t size = it->file_size(gone);
    const auto used = gone ? std::filesystem::file_time_type{} : it->last_write_time(gone);
    if (!gone) entries.emplace_back(used, size, it->path());
  }
  std::sort(entries.rbegin(), entries.rend());
  uintmax_t kept_bytes = 0;
  for (const auto& [used, size, path] : entries) {
    kept_bytes += size;
    if (kept_bytes > limit_bytes) std::filesystem::remove(path, error);
  }
}

}  // namespace kgauge
