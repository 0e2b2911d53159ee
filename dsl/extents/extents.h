// Sizes that each run chooses. With the hidden size `H.least`, the size H is an *extent*: the program is compiled
// for its value, the *capacity*, and serves every value from the least up to that.
#pragma once

#include "dsl/extents/pattern.h"
#include "dsl/generic.h"

namespace faltung::dsl {

bool has_extents(const Sizes& sizes);

/// At the capacity alone. With `formulas`, no formula along an axis becomes a table, which could follow no extent.
Elaboration elaborate_fixed(const Module& module, const Bindings& bindings, bool formulas);

/// What `elaborate` gives for sizes with extents. An extent's `least` is over what was asked if the program has
/// another form there. Throws an Error if it cannot follow the extents.
Graph elaborate_up_to(const Module& module, const Sizes& sizes);

/// Whether that graph is the program at the sizes `in_use` too, and about as quick as one for just those.
bool serves_well(const Module& module, const Sizes& sizes, const Sizes& in_use);

}  // namespace faltung::dsl
