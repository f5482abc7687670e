#include "base/cache.h"

#include <unistd.h>
#include <fstream>
#include <map>
#include <mutex>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

#include "base/error.h"

namespace kgauge {
namespace {

// Tens of thousands of kernels, and little beside a CUDA toolkit.
constexpr uintmax_t kCacheLimitBytes = uintmax_t{2} << 30;
constexpr size_t kDigestLength = 32;

Path entries_folder() { return cache_folder() / "objects"; }

// A process that shares no folder is a run of its own.
std::mutex own_entries_mutex;
std::map<std::string, std::string> own_entries;

// An entry is a digest of its key and content, then the content.
std::optional<std::string> read_entry(const Path& folder, const std::string& key) {
  const std::optional<std::string> entry = try_read_file(folder / key);
  if (!entry || entry->size() < kDigestLength) return std::nullopt;
  std::string content = entry->substr(kDigestLength);
  if (!entry->starts_with(digest({key, content}))) return std::nullopt;
  std::error_code ignored;
  std::filesystem::last_write_time(folder / key, std::filesystem::file_time_type::clock::now(), ignored);
  return content;
}

std::string in_hexadecimal(const XXH128_hash_t& hash) { return fmt::format("{:016x}{:016x}", hash.high64, hash.low64); }

}  // namespace

std::string digest(const Strings& parts) {
  std::string hashes;
  for (const std::string& part : parts) {
    const XXH128_hash_t hash = XXH3_128bits(part.data(), part.size());
    hashes.append(reinterpret_cast<const char*>(&hash), sizeof(hash));
  }
  return in_hexadecimal(XXH3_128bits(hashes.data(), hashes.size()));
}

std::string file_digest(const Path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!is_file(path) || !file) return "";
  XXH3_state_t state;
  XXH3_128bits_reset(&state);
  for (std::vector<char> piece(size_t{64} << 10); file.read(piece.data(), std::ssize(piece)).gcount() > 0;)
    XXH3_128bits_update(&state, piece.data(), file.gcount());
  return in_hexadecimal(XXH3_128bits_digest(&state));
}

uint64_t hash64(std::string_view text, uint64_t seed) { return XXH64(text.data(), text.size(), seed); }

Path cache_folder() {
  if (const std::string chosen = environment("KGAUGE_CACHE_DIR"); !chosen.empty())
    return std::filesystem::absolute(chosen);
  const std::string home = environment("HOME");
  const std::string base = environment("XDG_CACHE_HOME", home.empty() ? "" : home + "/.cache");
  if (!base.empty()) return std::filesystem::absolute(base) / "kgauge";
  // A shared folder under a known name could be filled by another user, so this one is private and short-lived.
  if (!run_folder().empty()) return run_folder();
  static const TempFolder private_folder;
  return private_folder.path();
}

const Path& run_folder() {
  static const Path folder = environment(kRunFolderVariable);
  return folder;
}

std::optional<std::string> read_cached(const std::string& key) {
  if (const std::scoped_lock lock(own_entries_mutex); own_entries.contains(key)) return own_entries[key];
  const std::optional<std::string> content = run_folder().empty() ? std::nullopt : read_entry(run_folder(), key);
  return content ? content : read_entry(entries_folder(), key);
}

void write_cached(const std::string& key, const std::string& content, Lifetime lifetime) {
  const std::string entry = digest({key, content}) + content;
  if (lifetime == Lifetime::Run && !run_folder().empty()) return write_file(run_folder() / key, entry);
  if (lifetime == Lifetime::Run) {
    const std::scoped_lock lock(own_entries_mutex);
    own_entries[key] = content;
    return;
  }
  try {
    write_file(entries_folder() / key, entry);
  } catch (const Error&) {
    write_cached(key, content, Lifetime::Run);
  }
  cached(
      "trimmed",
      [] {
        trim_cache(kCacheLimitBytes);
        return "";
      },
      Lifetime::Run);
}

std::string cached(const std::string& key, const std::function<std::string()>& produce, Lifetime lifetime) {
  if (std::optional<std::string> content = read_cached(key)) return std::move(*content);
  std::string content = produce();
  write_cached(key, content, lifetime);
  return content;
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
