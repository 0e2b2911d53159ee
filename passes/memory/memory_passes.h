// The passes that give arrays their places, and keep kernels within the limits on bindings.
#pragma once

#include "ir/kernel.h"
#include "passes/options.h"

namespace faltung {

/// Leaves only gathers and looped sums whose axis runs through few enough pieces of a buffer to bind them all.
Graph split_gathers(const Graph& graph, const Limits& limits);

/// Starts a freshly fused sequence with the kernel that sets its `all_finite`.
void make_standby(kernel::Sequence& sequence);

/// Has a run end with the standby. Both have their schedules and layouts, and no buffers yet.
void append_standby(kernel::Sequence& sequence, kernel::Sequence standby, const Options& options);

/// Starts each round of a loop that can stop early with a kernel that tells the others whether it has.
void gate_loops(kernel::Sequence& sequence, const Options& options);

/// Has the gate of a loop close those of the loops inside it, so that a kernel tests only the innermost.
void nest_gates(kernel::Sequence& sequence, const Options& options);

/// Gives the ports' tensors the caller's strides and offsets. Throws a usage Error for a placement that cannot be.
void place_ports(kernel::Sequence& sequence, const Options& options);

/// Gives the role of Setup to the temporaries that setup writes and runs read.
void keep_setup_results(kernel::Sequence& sequence, const Options& options);

/// Sends a large narrow output through a temporary, where its threads would share words and need atomics.
void pack_outputs(kernel::Sequence& sequence, const Options& options);

/// Lets a loop's variable live in the one that it starts as, if that is not read again.
void merge_variables(kernel::Sequence& sequence, const Options& options);

/// Sends a store through a temporary where it would overwrite values that are still to be read.
void protect_overwrites(kernel::Sequence& sequence, const Options& options);

/// Writes out a loop's first round, where that spares the copy of an array into a variable.
void peel_loops(kernel::Sequence& sequence, const Options& options);

/// Takes a loop's rounds in pairs, where each would end by copying a variable back.
void swap_buffers(kernel::Sequence& sequence, const Options& options);

/// Where one line reads more pieces of split arrays than a kernel can bind, first copies what each line reads
/// together.
void stage_wide_loads(kernel::Sequence& sequence, const Options& options);

/// Lists the neighbouring kernels that as phases of a ring would keep their temporaries in the cache.
void propose_rings(kernel::Sequence& sequence, const Options& options);

/// Makes those rings, where their schedules and layouts allow it.
void form_rings(kernel::Sequence& sequence, const Options& options);

/// In a program with extents: gives the ports their shapes in use, and finds how much of each tensor a run needs.
void follow_extents(kernel::Sequence& sequence, const Options& options);

/// Gives every tensor but the tables a buffer. Temporaries that are never live together share one.
std::vector<Buffer> allocate_buffers(kernel::Sequence& sequence, const Options& options);

/// Moves brief kernels up beside others that they are independent of, so that a run has fewer barriers.
void overlap_kernels(kernel::Sequence& sequence, const Options& options);

/// Makes a copy several times, for a few pieces of its source each, if slices of its lines would not keep to a few.
void split_copies(kernel::Sequence& sequence, const Options& options);

}  // namespace faltung
