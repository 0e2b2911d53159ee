// Chooses the sums whose every result one thread adds up in a loop.
#pragma once

#include "ir/array.h"
#include "passes/options.h"

namespace faltung {

/// Nothing if the sum is better written out, or shared by a team. Otherwise it keeps its shape, behind a new first
/// axis: the runs into which it has been cut to make more threads, or shorter loops. `source` has the elements of
/// the largest array that the terms read. With `in_pieces`, that may lie in several buffers.
std::optional<Array> sum_serially(Array sum, int64_t source, bool in_pieces, const Options& options);

}  // namespace faltung
