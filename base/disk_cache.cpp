// An entry is the file SHARD/HASH.entry: a Header, the whole key, and the value. Each shard keeps to its share of
// the bound, so that a store lists only a small folder.
#include "base/disk_cache.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <vector>

#include "base/drafts.h"
#include "base/system.h"

namespace faltung {
namespace {

namespace fs = std::filesystem;

constexpr int shards = 16;
constexpr std::string_view entry_extension = ".entry";

struct Header {
  uint64_t key_bytes = 0;
  uint64_t checksum = 0;  ///< Of the value.
};

uint64_t hash_of(std::string_view bytes) { return std::hash<std::string_view>{}(bytes); }

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

/// The size is the open file's, since another process may be renaming a new one to that path.
std::optional<std::string> content_of(const fs::path& path, int64_t most_bytes) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  const std::streamoff bytes = file.tellg();
  if (bytes < 0 || bytes > most_bytes) return std::nullopt;
  std::string content(bytes, '\0');
  if (!file.seekg(0).read(content.data(), bytes)) return std::nullopt;
  return content;
}

/// The clock that a write stamps a file with is too coarse to order entries by.
void mark_used(const fs::path& path) {
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
}

/// Files other than entries are not ours.
void evict(const fs::path& shard, int64_t most_bytes) {
  struct File {
    fs::file_time_type used;
    int64_t bytes;
    fs::path path;
  };
  std::vector<File> files;
  std::error_code failure;
  for (fs::directory_iterator file(shard, failure), end; !failure && file != end; file.increment(failure)) {
    std::error_code gone;
    const auto bytes = static_cast<int64_t>(file->file_size(gone));
    if (!gone && file->path().extension() == entry_extension)
      files.push_back({file->last_write_time(gone), bytes, file->path()});
  }
  std::ranges::sort(files, std::greater(), &File::used);
  int64_t total = 0;
  for (const File& file : files) {
    total += file.bytes;
    if (total > most_bytes) fs::remove(file.path, failure);
  }
}

}  // namespace

std::string cache_folder(const CacheOptions& options) {
  std::string chosen = variable("FALTUNG_CACHE");
  if (!options.enabled || chosen == "off") return {};
  if (!options.folder.empty()) return options.folder;
  if (!chosen.empty()) return chosen;
  const fs::path home = system::cache_home();
  return home.empty() ? "" : (home / "faltung").string();
}

bool replace_file(const std::string& path, std::initializer_list<std::string_view> parts) try {
  std::error_code ignored;
  fs::create_directories(fs::path(path).parent_path(), ignored);
  remove_abandoned_drafts(fs::path(path).parent_path());
  Drafts drafts;
  drafts.write(path, parts);
  drafts.commit();
  mark_used(path);
  return true;
} catch (const Error&) {
  return false;
}

DiskCache::DiskCache(const CacheOptions& options)
    : folder_(cache_folder(options)), shard_bytes_(std::max<int64_t>(options.max_bytes, 0) / shards) {}

std::string DiskCache::path_of(std::string_view key) const {
  const uint64_t hash = hash_of(key);
  return fmt::format("{}/{:x}/{:016x}{}", folder_, hash % shards, hash, entry_extension);
}

std::optional<std::string> DiskCache::find(std::string_view key) const {
  if (!enabled()) return std::nullopt;
  const fs::path path = path_of(key);
  std::optional<std::string> content = content_of(path, shard_bytes_);
  Header header;
  if (!content || content->size() < sizeof header + key.size()) return std::nullopt;
  std::memcpy(&header, content->data(), sizeof header);
  if (header.key_bytes != key.size() || content->compare(sizeof header, key.size(), key) != 0) return std::nullopt;
  content->erase(0, sizeof header + key.size());
  if (header.checksum != hash_of(*content)) return std::nullopt;
  mark_used(path);
  return content;
}

void DiskCache::store(std::string_view key, std::string_view value) const {
  const Header header{key.size(), hash_of(value)};
  if (!enabled() || static_cast<int64_t>(sizeof header + key.size() + value.size()) > shard_bytes_) return;
  const std::string path = path_of(key);
  replace_file(path, {{reinterpret_cast<const char*>(&header), sizeof header}, key, value});
  evict(fs::path(path).parent_path(), shard_bytes_);
}

}  // namespace faltung
