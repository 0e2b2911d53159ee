// What work costs and what fits a workgroup. Costs are counted in one thread's instructions.
#pragma once

#include "ir/graph.h"
#include "passes/options.h"

namespace faltung {

/// No schedule has less.
constexpr int64_t least_shared_bytes = 1024;

/// An innermost axis this short is taken for interleaved channels.
constexpr int64_t most_channels = 4;

/// What it costs to read a value from the nearest cache or from shared memory.
constexpr double load_instructions = 6;

/// Reductions up to this length are written out term by term.
constexpr int64_t short_reduction = 32;
/// One thread adds up no more terms in a loop, to keep rounding errors small.
constexpr int64_t longest_serial_sum = 1024;

int element_bytes(Type type);
double function_cost(Function function, Type type);

/// The most complex numbers of a type that a workgroup holds, in half of a core's registers.
int64_t fragment_capacity(Type type, const Options& options);
/// How many fragments of so many bytes a workgroup holds, as a power of two.
int64_t fragments_in_a_workgroup(int64_t fragment_bytes, const Options& options);
/// Short axes inside this one, such as colour channels, leave a line as good as contiguous.
bool is_contiguous(const Shape& shape, int axis);
/// The longest line that is best done in one kernel. Lines across memory are read several abreast, so they are
/// shorter.
int64_t longest_line(Type type, bool contiguous, const Options& options);
/// The longest contiguous line that a workgroup can hold, if it holds nothing else.
int64_t longest_single_line(Type type, const Options& options);
/// The shared memory that the workgroups of a core have between them.
inline int64_t core_shared_bytes(const Options& options) {
  return std::max(options.machine.shared_bytes, options.limits.shared_bytes);
}
/// The workgroups that a core has room for, if each has so much shared memory and few registers.
int64_t resident_groups(int64_t threads, int64_t shared_bytes, const Options& options);
/// Whether its butterflies are all small enough to leave registers for a fragment that fills a workgroup.
bool has_small_radices(int64_t length);
/// The largest prime that gets a butterfly of its own.
int64_t largest_radix(Type type);

/// For one element of a butterfly,
double butterfly_cost(int64_t radix);
/// and roughly for one of a line that one kernel transforms. `Pricer` knows better.
double transform_cost(int64_t length, Type type);
/// The number of kernels that a transform of a length without large primes takes.
int pass_count(int64_t length, Type type, bool contiguous, const Options& options);

/// Whether it is a Reduce that is written out term by term.
bool is_short_reduction(const Graph& graph, const Node& node);
/// Whether one thread adds up each result of this Reduce, written out or in a loop.
bool is_serial_reduction(const Graph& graph, const Node& node);

}  // namespace faltung
