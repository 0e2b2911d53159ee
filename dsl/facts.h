// What is known of a weak value before it meets a precision.
#pragma once

#include "base/double_double.h"
#include "ir/graph.h"

namespace faltung::dsl {

/// Bounds on an integer, in a type that cannot overflow.
struct Range {
  DoubleDouble low = 0;
  DoubleDouble high = 0;

  static Range of(Type type);
  bool fits(Type type) const { return within(of(type)); }
  bool within(Range other) const { return other.low <= low && high <= other.high; }
  /// The bound that is farthest from zero, held within 64 bits.
  int64_t extreme() const;
};

/// How wide an integer is. One made from several has the latest of their widths, but see `width_of`.
enum class Width : uint8_t {
  Weak,      ///< Literals, coordinates and booleans. They are exact.
  Wrapping,  ///< An `i32` array, and what NumPy would make of it in int32.
  Short,     ///< An `i32` param, or an `i32` array plus coordinates. It is exact until it is stored as an i32.
  Long,      ///< Sums, `i64` arrays, and products that NumPy would make in int64.
};

struct Facts {
  bool data = false;      ///< It depends on an array or on a loop.
  bool known = false;     ///< It depends on no data and no param.
  bool line = false;      ///< It is known, and each step to it varies along at most one axis.
  bool foldable = false;  ///< It is such a line, and each step is short enough for a table.
  bool scalar = false;    ///< It is one number, made of params and of what is foldable.
  bool exact = false;     ///< It is a few steps of i32 arithmetic on coordinates, so it needs no table.
  unsigned varies = 0;    ///< A bit for each axis along which it may change.
  Range range;            ///< Of an integer or a boolean.
  Width width = Width::Weak;

  /// Whether an integer takes an i64 as an output, or from one round of a loop to the next.
  bool is_long() const { return !range.fits(Type::I32) && (width == Width::Weak || width == Width::Long); }
};

/// `earlier` has the facts of the node's operands, by id. The draft's Arguments are nodes of `concrete`.
/// With `formulas`, no array is short enough for a table.
Facts facts_of(const Graph& draft, const Node& node, const std::vector<Facts>& earlier, const Graph& concrete,
               bool formulas);

/// `shape`, with 1 for each axis along which nothing varies.
Shape compact_shape(Shape shape, unsigned varies);

}  // namespace faltung::dsl
