// The axes along which an array only repeats.
#pragma once

#include <set>

#include "ir/array.h"

namespace faltung {

/// Bit i stands for axis i.
using AxisSet = uint64_t;

inline AxisSet axis_bit(int axis) { return AxisSet{1} << axis; }
AxisSet axis_set(const std::vector<int>& axes);
/// Ascending.
std::vector<int> axes_in(AxisSet axes);
/// The elements along these axes.
int64_t count_along(const Shape& shape, AxisSet axes);

/// The axes of more than one element, but for those that a view repeats its operand along.
AxisSet varying_axes(const Node& node);

/// With an extent of 1 along all other axes, but for those that are to stay `whole`.
Array without_repeats(Array x, AxisSet whole = 0);

/// Those of a product of smaller arrays, each without repeats. Any other array is its own.
std::vector<Array> factors_of(Array x);

/// The strides at which an index cuts a variable into digits, as a reshape does: 8 for i / 8 and for i % 8. Nothing
/// if it divides anything else that has the variable.
std::optional<std::set<int64_t>> digit_strides(const Index& index, int variable);

/// The sum over these axes, which keep an extent of 1.
Array sum_over(Array x, AxisSet axes);

inline bool is_map(const Node& node, Function function) { return node.operation == Operation(op::Map{function}); }

}  // namespace faltung
