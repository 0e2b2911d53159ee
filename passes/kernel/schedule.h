#pragma once

#include "compiler/kernel.h"
#include "passes/options.h"

namespace faltung {

/// A temporary with shorter rows stays in C order.
constexpr int64_t shortest_tiled_row = 32;

/// The cost model's schedule for one kernel, but for its shared memory.
kernel::Schedule choose_schedule(const kernel::Kernel& kernel, const kernel::Pipeline& pipeline,
                                 const Limits& limits, const Preference& preference = {});

/// Whether a kernel has several transforms, and so is bound by arithmetic as much as by memory.
bool is_busy(const kernel::Kernel& kernel);

/// As a real transform does, which then holds both what it computed and what it fetched.
bool reads_tile_twice(const kernel::Kernel& kernel);

/// The words that one position takes in all the transforms' tiles that are live together.
int64_t live_words(const kernel::Kernel& kernel);

/// The words of those tiles that a thread holds in its fullest stage.
int64_t words_per_thread(const kernel::Kernel& kernel);

/// About how many workgroups of so many lines have room in a multiprocessor's registers.
int64_t fitting_groups(const kernel::Kernel& kernel, int64_t lines);

/// By kernel.
std::vector<Preference> preferences(const kernel::Pipeline& pipeline, const Tuning& tuning);

}  // namespace faltung
