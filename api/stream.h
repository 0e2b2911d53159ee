// Runs a pipeline on host arrays that the device cannot hold, a chunk of the batch at a time.
#pragma once

#include <functional>

#include "faltung/faltung.hpp"

namespace faltung {

struct Stream {
  /// Holds if a run in one piece would take nearly all of the memory, of which the driver needs some too.
  bool is_needed(const Sizes& sizes) const;

  /// Several chunks are under way at once, so that transfers overlap kernels. If no axis is independent, it runs
  /// nothing: it returns false if one piece may still fit, and otherwise throws an Error with the reason.
  bool run(const Sizes& sizes, const Arguments& arguments) const;

  const Pipeline& pipeline;
  const Device& device;
  const Program& interface;  ///< The ports and params of the whole run.
  int64_t memory_bytes;
  std::function<int64_t(const Sizes&)> memory_for;  ///< Compiles, and tells what a run needs.
};

}  // namespace faltung
