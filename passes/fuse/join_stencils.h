// Keeps the temporaries between stencils in shared memory, where that is quicker than a trip through memory.
#pragma once

#include <functional>
#include <map>

#include "ir/kernel.h"
#include "passes/options.h"

namespace faltung {

/// By kernel, for those without fragments: a function that writes it again with a line for each element.
using ElementWriters = std::map<int, std::function<kernel::Kernel()>>;

void join_stencils(kernel::Sequence& sequence, const ElementWriters& writers, const Options& options);

}  // namespace faltung
