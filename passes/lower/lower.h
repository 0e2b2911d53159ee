#pragma once

#include "compiler/kernel.h"
#include "passes/passes.h"

namespace faltung {

/// Turns scheduled kernels over allocated tensors into dispatches of scalar code. A kernel takes several dispatches
/// if it has too many workgroups, bindings or params for one.
Lowered lower(const kernel::Pipeline& pipeline, std::vector<Buffer> buffers, const Options& options);

}  // namespace faltung
