// Where to cut a transform over several axes into planes.
#pragma once

#include "passes/cost/sketch.h"
#include "passes/rewrite/planes.h"

namespace faltung {

/// The rows of the first plane, or nothing if a kernel for each axis is as good. `alone` says that no transform but
/// its pair would share one of those, and that they could skip no rows.
std::optional<int64_t> plane_rows(const Volume& volume, bool outwards, bool alone, Pricer& pricer);

bool is_worth_transposing(const Volume& volume, int64_t rows);

}  // namespace faltung
