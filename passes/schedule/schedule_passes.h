// The passes that schedule kernels and lay out tensors, in the order in which they run.
#pragma once

#include "ir/kernel.h"
#include "passes/options.h"

namespace faltung {

/// Chooses each kernel's radices, workgroup, shared memory and order of workgroups.
void schedule_kernels(kernel::Sequence& sequence, const Options& options);

/// Schedules the phases of each ring that has been proposed to share a core, or withdraws it.
void schedule_rings(kernel::Sequence& sequence, const Options& options);

/// Bricks each temporary for the kernels on its two sides, and has setup copy the constants that are read across.
void lay_out_tensors(kernel::Sequence& sequence, const Options& options);

/// Schedules the copies that were added since `schedule_kernels`, and fits the writers of a sum's operands to their
/// new layouts.
void follow_layouts(kernel::Sequence& sequence, const Options& options);

/// Runs a kernel's workgroups against the order of the kernel that it reads from.
void alternate_directions(kernel::Sequence& sequence, const Options& options);

}  // namespace faltung
