#pragma once

#include "compiler/kernel.h"
#include "passes/options.h"

namespace faltung {

/// A temporary with shorter rows stays in C order.
constexpr int64_t shortest_tiled_row = 32;

/// The cost model's schedule for one kernel, but for its shared memory.
kernel::Schedule choose_schedule(const kernel::Kernel& kernel, const kernel::Pipeline& pipeline,
                                 const Options& options, const Preference& preference = {});

/// By kernel.
std::vector<Preference> preferences(const kernel::Pipeline& pipeline, const Tuning& tuning);

}  // namespace faltung
