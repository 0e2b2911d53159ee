// Runs a pipeline on arrays that the device, or the host, cannot hold, a chunk at a time.
#pragma once

#include <functional>

#include "dsl/dsl.h"
#include "faltung/faltung.hpp"

namespace faltung {

int64_t port_bytes(const Program& program);

struct Stream {
  /// Holds if a run in one piece would take nearly all of the memory, of which the driver needs some too.
  bool is_needed(const Sizes& sizes) const;

  /// Arrays that have no argument come and go through `transfers`. If all have one, and no chunks fit although one
  /// piece may, it runs nothing and returns false. Otherwise it runs, or throws an Error with the reason.
  bool run(const Sizes& sizes, const Arguments& arguments, const Transfers& transfers = {}) const;

  const Pipeline& pipeline;
  const dsl::Module& module;
  const Device& device;
  std::shared_ptr<const Program> interface;  ///< The ports and params of the whole run.
  int64_t memory_bytes;
  std::function<int64_t(const Sizes&)> memory_for;  ///< Compiles, and tells what a run needs.
  std::function<int64_t()> least_memory;            ///< For the run in one piece, by a plan however slow.
};

}  // namespace faltung
