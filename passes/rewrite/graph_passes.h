// The passes from graph to graph that need no cost model. Each keeps the outputs' values and leaves no dead node.
#pragma once

#include "ir/graph.h"

namespace faltung {

/// Evaluates small constant expressions into tables, drops identities, and merges equal nodes.
Graph fold(const Graph& graph);

/// Turns a gather whose indices are a plain formula of the coordinates into a view.
Graph find_views(const Graph& graph);

/// Takes real transforms where complex ones start from real data, and only the real part of the result is used.
Graph find_real_data(const Graph& graph);

/// Takes a sum of the results of transforms or convolutions to their operands, so that there are fewer of them.
Graph move_sums(const Graph& graph);

/// Gives a padded real convolution that is written out with transforms the algorithm of `convolve`.
Graph find_convolutions(const Graph& graph);

/// Leaves scatters that Put, take a Max, or Add I64s. With `float_atomics`, one that adds F32s or C64s at indices
/// from inputs stays too, and its last bits may then differ from run to run.
Graph expand_scatters(const Graph& graph, bool float_atomics);

/// Orders the axes of each N-D transform so that it starts on the axis where the one before it ended.
Graph order_axes(const Graph& graph);

/// Removes from each transform the lines that are known to be zero or that nobody needs.
Graph trim_transforms(const Graph& graph);

/// Moves the transform that starts a loop's body to the end of the round before, where that ends on the same axis.
Graph rotate_loops(const Graph& graph);

}  // namespace faltung
