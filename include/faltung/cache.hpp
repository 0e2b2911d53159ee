// Where compiled programs and the driver's pipelines are kept between processes.
#pragma once

#include <cstdint>
#include <string>

namespace faltung {

struct CacheOptions {
  /// The environment turns every cache off with FALTUNG_CACHE=off.
  bool enabled = true;
  /// If empty: $FALTUNG_CACHE, or else $XDG_CACHE_HOME/faltung, or else $HOME/.cache/faltung.
  std::string folder;
  /// Beyond this, the entries that have been unused the longest go.
  int64_t max_bytes = int64_t{256} << 20;
};

}  // namespace faltung
