// The second IR: kernels over tensors in memory.
//
// A kernel does the same steps for every point of its space of *lines*. A step evaluates an expression at each
// *position* along the line, and then transforms, reduces or stores the values. The result of a transform or a
// reduction is a *fragment*, which stays in the registers of the line's threads. Later steps read it at any
// position: from the register where the thread already holds it, else by an exchange through shared memory.
//
// A kernel may do its steps several times over for each line, in *trips*. Running and Previous carry values from
// one trip to the next in registers, which is how results of different transforms are added up.
//
// The steps say what is computed. The Schedule says by which threads.
#pragma once

#include <array>

#include "ir/graph.h"

namespace faltung::kernel {

/// The variables of a kernel's indices: the position, one for each axis of the lines, the trip, and one for each
/// Bound and Counter.
constexpr int position_id = 64;
constexpr int line_id(int axis) { return position_id + 1 + axis; }
constexpr int trip_id = 127;
constexpr int value_id(int expression) { return trip_id + 1 + expression; }
/// The variable of a param that is an extent. Only `Tensor::in_use` and `Tensor::last_needed` have these.
constexpr int extent_id(int param) { return (1 << 23) + param; }

/// Adds (coordinate[axis] / divisor % extent) * stride to an element's place.
struct Digit {
  int axis;
  int64_t divisor;
  int64_t extent;
  int64_t stride;
  bool operator==(const Digit&) const = default;
};

using Layout = std::vector<Digit>;

Layout strided_layout(const Shape& shape, const std::vector<int64_t>& strides);

struct Tensor {
  std::string name;
  Role role = Role::Scratch;
  Storage storage = Storage::F32;
  Shape shape;
  Layout layout;
  int64_t offset = 0;                       ///< In elements.
  std::shared_ptr<const HostArray> values;  ///< Of a table, in the order of its layout.
  int shares = -1;                          ///< The tensor whose memory it takes over, if any.
  int next_of = -1;  ///< The tensor that it is copied to once that is no longer read, if any.
  int buffer = -1;
  /// For an image, whose axes are as ImageExtent says. Its storage is U8 if its values count to 255, and otherwise
  /// F32 or C64. Its layout only guides the schedule.
  std::optional<ImageFormat> image;
  /// A temporary of a Ring has room for only so many elements, and its first `batch_axes` axes wrap round in them.
  int64_t ring_elements = 0;
  int batch_axes = 0;
  Span span;  ///< The source that made a temporary's value.
  /// The shape of a port in this run, if that follows the extents. Only lowering looks past `shape` and `layout`.
  Indices in_use;
  Indices last_needed;  ///< By axis, if a run needs no element beyond these coordinates.

  /// In elements from the buffer's start.
  Index address(const Indices& at) const;
  /// From the buffer's start to the end of the last element or of the padding after it.
  int64_t bytes() const;
};

/// A dense tensor in C order.
Tensor make_tensor(std::string name, Role role, Storage storage, Shape shape);

struct Literal {
  std::complex<double> value;
  bool operator==(const Literal&) const = default;
};

/// True where the guard holds.
struct Test {
  Guard guard;
  bool operator==(const Test&) const = default;
};

/// An element of a tensor. Out of range it is some other element, which a Where must discard.
struct Load {
  int tensor;
  Indices at;
  bool operator==(const Load&) const = default;
};

/// An element of the fragment that an earlier step made. Out of range it is as for Load.
struct Read {
  int step;
  Index position;
  bool operator==(const Read&) const = default;
};

/// Its I32 operand clamped to [0, extent), for use as a variable. Expressions that use it list it as an operand.
struct Bound {
  int64_t extent;
  bool operator==(const Bound&) const = default;
};

/// The variable of a Sum, used like a Bound.
struct Counter {
  int64_t extent;
  int serial;
  bool operator==(const Counter&) const = default;
};

/// The sum of its second operand over all values of its first, a Counter. It reads no fragment.
struct Sum {
  bool operator==(const Sum&) const = default;
};

/// How a team shares out a tile of a batch of matrix products. The arrays are by side: rows, then columns.
struct ProductTile {
  int64_t items = 1;  ///< Of the batch. A thread works on one.
  std::array<int64_t, 2> threads{1, 1};
  std::array<int64_t, 2> each{1, 1};  ///< A thread's rows and columns,
  int64_t run = 1;                    ///< so many of which are neighbours.
  int64_t terms = 1;                  ///< So many pass through shared memory at a time.

  int64_t team() const { return items * threads[0] * threads[1]; }
  int64_t extent(int side) const { return threads[side] * each[side]; }
  bool operator==(const ProductTile&) const = default;
};

/// A Sum of the product of two factors, where the line is a tile of the result. The team computes each factor's
/// values once between them. The operands are the Counters of the term, the item, the row and the column, and then
/// the factor that the column does not change and the one that the row does not.
struct Product {
  ProductTile tile;
  bool operator==(const Product&) const = default;
};

/// The reduction of its operand at this position, over this trip and all before it. It is in no Sum.
struct Running {
  Reduction reduction;
  bool operator==(const Running&) const = default;
};

/// Its operand at this position in the trip before, or zero in the first. It is in no Sum.
struct Previous {
  bool operator==(const Previous&) const = default;
};

using Operation = std::variant<Literal, op::Param, op::Coordinate, op::Root, op::Map, Test, Load, Read, Bound,
                               Counter, Sum, Product, Running, Previous>;

/// The indices that an operation holds.
Indices indices_of(const Operation& operation);

struct Expression {
  Operation operation;
  std::vector<int> operands;  ///< Earlier expressions.
  Type type = Type::F32;

  template <class Op>
  const Op* as() const {
    return std::get_if<Op>(&operation);
  }
  bool operator==(const Expression&) const = default;
};

/// As op::Transform. If it is pruned, the fragment is one part of the result. The step then has as many values as
/// there are parts, which make up the line end to end, and its first radix is the length of a run.
struct Transform {
  bool inverse = false;
  int64_t rows = 1;
  Pruning pruning;
  Index part;  ///< The same for all the threads of a line.
  bool operator==(const Transform&) const = default;
};

/// Makes a fragment of one element. The step has two values for ArgMax.
struct Reduce {
  Reduction reduction;
  bool operator==(const Reduce&) const = default;
};

/// A part of an array that lies in shared memory, for the stencil that follows. The step's values have `length`
/// places each, one after another, and are read by place.
struct Patch {
  Index place;  ///< Of the element at each position,
  Guard guard;  ///< if it has one.
  int64_t length = 1;
  int team = 1;  ///< The kernel's positions give each of so many threads a block of neighbours.
  bool operator==(const Patch&) const = default;
};

/// Makes a fragment of the values as they are, so that each is computed once however often it is read.
struct Hold {
  std::optional<Patch> patch;
  bool operator==(const Hold&) const = default;
};

/// A texel is stored whole: the step of a store to an image has a value for each channel, and `at` names the first.
struct Store {
  int tensor;
  Indices at;
  Guard guard;
  bool overwrites =
      false;  ///< The tensor's memory holds values that kernels of this run, or this round, still read.
  /// For a scatter. The step's later values are then the Bounds that `at` and `guard` use.
  std::optional<Combine> combine;
  bool operator==(const Store&) const = default;
};

struct Step {
  std::variant<Transform, Reduce, Hold, Store> action;
  int64_t extent = 1;  ///< The number of positions.
  std::vector<int> values;

  template <class Action>
  const Action* as() const {
    return std::get_if<Action>(&action);
  }
  bool operator==(const Step&) const = default;
};

/// `count` workgroups that are neighbours along one axis of the lines, or with a count of 0 all that remain.
struct GridDigit {
  int axis;
  int64_t count;
};

struct Schedule {
  int team = 1;                           ///< The threads that share a line.
  std::vector<std::vector<int>> radices;  ///< By step.
  Shape block;                            ///< The lines of a workgroup, along each axis.
  std::vector<int> order;       ///< The axes of the lines, from the one that varies fastest in a workgroup.
  int abreast = 1;              ///< This many lines take turns thread by thread, to read across memory.
  std::vector<GridDigit> grid;  ///< The order of workgroups, fastest first. An axis may come twice.
  bool backwards = false;       ///< That order is reversed.
  int shared_width = 1;         ///< The words of an element that one round of an exchange moves.
  int64_t shared_words = 0;     ///< An exchange that needs more takes more rounds.
  bool preloads_twiddles =
      false;  ///< The first that a stage needs are loaded before the exchange that leads to it.
  bool preloads_operands = false;  ///< So are some of the values that will meet a transform's result.

  int lines() const { return static_cast<int>(element_count(block)); }
  int threads() const { return team * lines(); }
};

/// The length of a transform with these stages.
int64_t length_of(const std::vector<int>& radices);

struct Kernel {
  Shape lines;
  std::vector<Expression> expressions;
  std::vector<Step> steps;
  Schedule schedule;
  int place = -1;  ///< Among the kernels of a run, as a tuning counts them. Negative in setup, and for a late copy.
  int64_t trips = 1;

  Index line(int axis) const { return Index::variable(line_id(axis), {0, lines[axis] - 1}); }
  /// The expressions that `roots` use, themselves included, ascending.
  std::vector<int> reachable(const std::vector<int>& roots) const;
  /// Null unless it has a Product. It then has only stores, and one schedule: a workgroup is that tile's team.
  const ProductTile* product_tile() const;
  /// Null unless its first step holds one. All its fragments are then patches, and a workgroup is their team.
  const Patch* patch() const;
};

inline Index position(int64_t extent) { return Index::variable(position_id, {0, extent - 1}); }
inline Index trip(int64_t trips) { return Index::variable(trip_id, {0, trips - 1}); }

/// Kernels that follow one another, as the *phases* of one dispatch. Each works through the items of a batch, `lag`
/// items behind the one before, so that the temporaries between them are still in the cache when they are read.
struct Ring {
  std::vector<int> kernels;
  int64_t items = 1;  ///< In each kernel's order of workgroups, an item's come together.
  int64_t lag = 1;
  int64_t slots = 1;  ///< The items that the temporaries have room for.
  /// A tensor of I32s that starts as zeros: the workgroups that have started, and then by phase and item those that
  /// have ended.
  int counters = -1;
};

/// A kernel, or a loop if `kernel` is negative.
struct Statement {
  int kernel = -1;
  Count count;
  std::vector<Statement> body;
  /// A tensor of one I32, if the loop can stop early. Fusion names the loop's variable. `gate_loops` names a copy,
  /// which the first kernel of a round makes: all the others do nothing if that is not 0.
  int until = -1;
};

/// The first tensors are those of the ports, in order.
struct Sequence {
  std::vector<Port> ports;
  std::vector<Parameter> params;
  std::vector<Tensor> tensors;
  std::vector<Kernel> kernels;
  std::vector<Statement> setup;
  std::vector<Statement> run;
  std::vector<Ring> rings;
  /// A tensor of one I32, if the run ends with a standby: a loop of one round that has it as its `until`. The run's
  /// first kernel sets it, and any transform that makes a NaN or an infinity clears it.
  int all_finite = -1;

  int add(Tensor tensor);
  /// Returns a statement that runs the kernel.
  Statement add(Kernel kernel);
  /// The tensor that owns the memory.
  int owner(int tensor) const;
  /// Null if the kernel is in none.
  const Ring* ring_of(int kernel) const;
};

/// The kernels in the order in which they first run.
std::vector<int> kernels_in(const std::vector<Statement>& statements);

std::string to_string(const Schedule& schedule);
std::string to_string(const Sequence& sequence);
/// Throws a Bug if a kernel breaks a rule stated above.
void verify(const Sequence& sequence);

}  // namespace faltung::kernel
