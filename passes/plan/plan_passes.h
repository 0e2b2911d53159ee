// The passes from graph to graph that choose among algorithms. Each keeps the outputs' values and leaves no dead
// node.
#pragma once

#include <algorithm>

#include "ir/graph.h"
#include "ir/plan.h"
#include "passes/options.h"
#include "passes/plan/nan_guards.h"

namespace faltung {

/// A line for the plan about each algorithm that a cost model chose.
using Choices = std::vector<std::string>;

/// Adds a line, unless it is there already.
inline void note(Choices& choices, std::string choice) {
  if (std::ranges::find(choices, choice) == choices.end()) choices.push_back(std::move(choice));
}

/// Takes the factors of a sum of products pair by pair, in the cheapest order.
Graph order_products(const Graph& graph, const Options& options);

/// Leaves out the terms of a product with a known matrix that lie outside its band.
Graph skip_zeros(const Graph& graph, const Options& options);

/// Transforms or convolves once the lines that are multiples of one another.
Graph lift_repeats(const Graph& graph, const Options& options);

/// Takes a weighted sum of the results of transforms or convolutions to their operands, where those are then fewer.
Graph move_weights(const Graph& graph, const Options& options);

/// Cuts a convolution of two long operands, of which only a few results are needed, into a sum over blocks.
Graph cut_correlations(const Graph& graph, const Options& options);

/// Shortens a transform of which only every few results are needed.
Graph alias_strides(const Graph& graph, const Options& options);

/// Joins the convolutions whose results are stacked or concatenated.
Graph stack_convolutions(const Graph& graph);

/// Replaces a Convolve of zero-stuffed data, or one whose result is strided, by a sum of the terms that count.
Graph polyphase(const Graph& graph, const Options& options, Choices& choices);

/// Replaces a Convolve whose kernel is an outer product by one along each axis, where that is quicker.
Graph separate_kernels(const Graph& graph, const Options& options, Choices& choices);

/// Replaces each Convolve by a direct sum, overlap-save tiles or one padded transform, for just the needed outputs.
Graph expand_convolutions(const Graph& graph, const Options& options, Choices& choices,
                          std::vector<ConvolutionSite>& sites, NanGuards& guards);

/// Transforms long columns as rows, between two transposing copies, where too few of them would fit a workgroup.
Graph turn_long_columns(const Graph& graph, const Options& options, Choices& choices);

/// Joins the axes of Fourier transforms into planes, and cuts them, so that they take fewer or better kernels.
Graph regroup_axes(const Graph& graph, const Options& options, Choices& choices);

/// Does the transforms of tiny planes that are cut out of an array by their matrices, where that saves kernels.
Graph join_tiny_planes(const Graph& graph, const Options& options, Choices& choices);

/// Shares a long line among a few workgroups that each read all of it, where that saves a trip through memory.
Graph prune_lines(const Graph& graph, const Options& options, Choices& choices);

/// Turns cosine and sine transforms into views and maps around Fourier transforms.
Graph expand_cosines(const Graph& graph, const Options& options);

/// Turns real Fourier transforms into complex ones.
Graph expand_real(const Graph& graph, const Options& options, Choices& choices);

/// Leaves only transforms that one workgroup can do with butterflies, by four-step, Rader and Bluestein.
Graph expand_lengths(const Graph& graph, const Options& options, Choices& choices);

/// Starts each reduction of transformed lines with a part that the transform's kernel can do.
Graph accumulate_lines(const Graph& graph, const Options& options);

/// Leaves only reductions over one axis that one workgroup can do, the first along its operand's transform.
Graph split_reductions(const Graph& graph, const Options& options);

/// Marks as held the transformed lines whose users would spend too much on reading them several times over.
Graph hold_lines(const Graph& graph);

/// Marks as Stored the constant values that runs should read from setup instead of computing.
Graph hoist_setup(const Graph& graph, const Options& options);

/// Marks as Stored the values whose users would spend too much work or code on recomputing them.
Graph store_costly(const Graph& graph, const Options& options);

/// Marks as Stored what comes out of double precision, or goes into a reduction in it, on a device that has none.
/// Each step of that takes hundreds of instructions, which no thread should repeat, and which have no place among a
/// transform's registers.
Graph store_emulated(const Graph& graph, const Limits& limits);

}  // namespace faltung
