// A folder of values by key, bounded in size, that any number of threads and processes may share.
#pragma once

#include <optional>
#include <string_view>

#include "faltung/cache.hpp"

namespace faltung {

/// Never fails: an entry that is damaged is missing, and one that cannot be written is left out.
class DiskCache {
 public:
  /// Reads the environment now, and touches no file yet.
  explicit DiskCache(const CacheOptions& options);

  bool enabled() const { return !folder_.empty(); }
  std::optional<std::string> find(std::string_view key) const;
  void store(std::string_view key, std::string_view value) const;

 private:
  std::string path_of(std::string_view key) const;

  std::string folder_;
  int64_t shard_bytes_;
};

}  // namespace faltung
