// Writes a chain of stencils as one kernel.
#pragma once

#include "passes/fuse/stencil_chain.h"

namespace faltung {

/// A line is a tile. Its team makes each stage's part of it, halo and all, as a patch that the next stage reads.
kernel::Kernel write_chain(const StencilChain& chain, const StencilTile& tile);

}  // namespace faltung
