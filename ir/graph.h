// The first IR: a graph of arrays of static shape. Nodes point only backwards.
#pragma once

#include <complex>
#include <memory>
#include <unordered_map>
#include <variant>

#include "base/error.h"
#include "faltung/program.hpp"
#include "ir/index.h"

namespace faltung {

/// An array on the host in C order, in the widest form of its type's kind.
struct HostArray {
  Type type = Type::F64;
  Shape shape;
  std::vector<std::complex<double>> numbers;  ///< For the real and complex types.
  std::vector<int64_t> integers;              ///< For Bool and the integer types.

  bool operator==(const HostArray&) const = default;
};

/// Pointwise functions, with NumPy's meaning. Operands have one type (but for Where's Bool condition), and so has
/// the result unless noted. Div, Pow and the functions from Floor to Atan2 take no integers; of those only Div and
/// Exp take complex values.
// clang-format off
enum class Function : uint8_t {
  Add, Sub, Mul, Div, Neg,
  FloorDiv, Mod,                     // Round down. An integer divided by zero gives 0.
  Pow, Min, Max, Sign,
  Less, LessEqual, Equal, NotEqual,  // -> Bool
  And, Or, Not, Where,
  Abs, Abs2, Real, Imag,             // complex -> real. Abs also takes reals and integers.
  Conj, Complex,                     // Complex: (real, real) -> complex
  IsNan,                             // real -> Bool
  Floor, Ceil, Round, Sqrt, Exp, Log, Log2, Log10, Sin, Cos, Sinc, Tanh, Atan2,
  Cast,                              // To the node's type. Never complex -> real. To integers: toward zero, saturating.
};
// clang-format on

/// Transforms along one axis, unnormalised: as scipy.fft's with norm="backward" for the forward, cosine and sine
/// kinds, and with norm="forward" for the inverse ones. The result's extent gives RealInverse its length.
// clang-format off
enum class Basis : uint8_t {
  Forward, Inverse,  // complex -> complex
  RealForward,       // real [n] -> complex [n / 2 + 1]
  RealInverse,       // complex [n / 2 + 1] -> real [n], ignoring the imaginary parts of the zero and Nyquist bins
  Cosine1, Cosine2, Cosine3, Cosine4, Sine1, Sine2, Sine3, Sine4,  // real -> real
};
// clang-format on

/// ArgMax takes values and I32 labels, and gives the least label among the greatest values.
enum class Reduction : uint8_t { Sum, Max, Min, ArgMax };

/// What becomes of an element and the updates that go to it.
enum class Combine : uint8_t {
  Add,
  Set,  ///< The last update in C order stays.
  Put,  ///< The same, where no two updates go to one element.
  Max,  ///< Of I32s that are never negative.
};

/// Shares a transform among several workgroups. Each reads the whole line, prunes its first butterflies to `run`
/// results, and so computes only its own part of the bins. Those are dealt out in runs, to fill sectors.
struct Pruning {
  int64_t parts = 1;
  int64_t run = 1;

  Index part_of(const Index& bin) const { return bin / run % parts; }
  /// Among the bins of its part.
  Index place_of(const Index& bin) const { return bin / (run * parts) * run + bin % run; }
  Index bin_at(const Index& part, const Index& place) const {
    return (place / run * parts + part) * run + place % run;
  }
  bool operator==(const Pruning&) const = default;
};

/// What a node does. In an Index, variable i is the coordinate along the node's own axis i.
namespace op {

/// The input or const array `Graph::ports[port]`.
struct Argument {
  int port;
  bool operator==(const Argument&) const = default;
};

/// The scalar `Graph::params[param]`, rounded to the node's type.
struct Param {
  int param;
  bool operator==(const Param&) const = default;
};

/// Values known at compile time, rounded to the node's type when they reach the device. A literal has rank 0.
struct Table {
  std::shared_ptr<const HostArray> values;
  /// Bit for bit: 0 is not -0, and a NaN is itself.
  bool operator==(const Table& other) const;
};

/// The value of an index, rounded to the node's integer or real type.
struct Coordinate {
  Index index;
  bool operator==(const Coordinate&) const = default;
};

/// exp(-2 pi i turns / period), accurate however long the period.
struct Root {
  Index turns;
  int64_t period;
  bool operator==(const Root&) const = default;
};

/// A pointwise function of operands that have the node's shape.
struct Map {
  Function function;
  bool operator==(const Map&) const = default;
};

/// operand[at] where the guard holds, and zero elsewhere. `at` is in range wherever the guard holds.
struct View {
  Indices at;
  Guard guard;
  bool operator==(const View&) const = default;
};

/// operand[at], but along `axis` the index is the second operand (I32, of the node's shape), clamped into range.
struct Gather {
  Indices at;
  int axis;
  bool operator==(const Gather&) const = default;
};

/// The first operand, combined with each element of the second where the guard holds. `at` says where that goes,
/// but along each of `axes` (ascending) the index is a further operand (I32, of the second's shape). An update
/// whose index is out of range is dropped. The variables of `at` and `guard` are the second operand's coordinates.
struct Scatter {
  Combine combine;
  Indices at;
  std::vector<int> axes;
  Guard guard;
  bool operator==(const Scatter&) const = default;
};

/// With `rows` over 1 (Fourier bases only) the axis is a flattened plane of that many rows. The result is then the
/// plane's 2-D transform, transposed. For a real basis they are the rows of the real plane, and of even length.
struct Transform {
  Basis basis;
  int axis;
  int64_t rows = 1;
  /// Has a real plane computed with its signal transposed in the fragment, and its spectrum in order. The result is
  /// the same.
  bool transposing = false;
  Pruning pruning;  ///< Only of a complex line. The result is the same.
  bool operator==(const Transform&) const = default;
};

/// Reduces over `axes` (ascending), which keep an extent of 1.
struct Reduce {
  Reduction reduction;
  std::vector<int> axes;
  /// The terms come from different lines of a transform, which one team is to do in turn. The result is the same.
  bool looped = false;
  bool serial = false;  ///< Each result of this sum is added up by one thread, in a loop.
  bool operator==(const Reduce&) const = default;
};

/// The full linear convolution along `axes` (ascending) of two operands of one rank and type. Other axes broadcast.
/// Integers that may take a transform are small enough to come out of one in F64 exactly.
struct Convolve {
  enum class Method : uint8_t { Any, Direct, Transform };

  std::vector<int> axes;
  Method method = Method::Any;
  std::vector<int>
      summed;            ///< Other axes, along which both operands vary and the result is their sum. Passes set it.
  bool varying = false;  ///< A run may use only the start of its axes, so small tiles save work.
  bool operator==(const Convolve&) const = default;
};

/// Its operand, held in memory instead of being recomputed by each user.
struct Stored {
  int held_along = -1;  ///< If it is an axis, a team may hold each line along it instead, as a fragment.
  bool operator==(const Stored&) const = default;
};

/// A loop variable: its operand in the first round, then its next value from the round before.
/// A node is inside a loop when it depends on one of the loop's variables, so invariants are outside by
/// construction. An inner loop has a greater number than the loops around it.
struct Carried {
  int loop;
  int slot;
  bool operator==(const Carried&) const = default;
};

/// Ends a loop. Its operands are the Carried nodes by slot, then their next values. It has no value of its own.
struct Loop {
  int loop;
  Count count;
  int until = -1;  ///< The slot, if any, of an I32 scalar that starts as 0. No round starts once it is not 0.
  bool operator==(const Loop&) const = default;
};

/// A variable of the Loop that is its operand, after the last round.
struct Result {
  int slot;
  bool operator==(const Result&) const = default;
};

}  // namespace op

using Operation = std::variant<op::Argument, op::Param, op::Table, op::Coordinate, op::Root, op::Map, op::View,
                               op::Gather, op::Scatter, op::Transform, op::Reduce, op::Convolve, op::Stored,
                               op::Carried, op::Loop, op::Result>;

using NodeId = int;

struct Node {
  Operation operation;
  std::vector<NodeId> operands;
  Type type = Type::F32;
  Shape shape;
  Span span;  ///< The source that asked for it.

  template <class Op>
  const Op* as() const {
    return std::get_if<Op>(&operation);
  }
  int rank() const { return static_cast<int>(shape.size()); }
};

/// One part, unless the node is a pruned transform.
inline Pruning pruning_of(const Node& node) {
  const auto* transform = node.as<op::Transform>();
  return transform != nullptr ? transform->pruning : Pruning();
}

/// `Graph::ports[port]` receives the node's value, converted to the port's storage.
struct Output {
  int port;
  NodeId value;
};

class Graph {
 public:
  std::shared_ptr<const Source> source;
  std::vector<Port> ports;
  std::vector<Parameter> params;
  std::vector<Output> outputs;
  /// The program asks for double precision. One that does not may still have such nodes, for scalars and phases.
  bool names_f64 = false;
  Span cursor;  ///< The span that new nodes get.

  /// With the same source, ports and params, and no nodes or outputs.
  Graph blank() const;
  /// Returns the equal node if there is one. References to nodes do not outlive this call.
  NodeId add(Operation operation, std::vector<NodeId> operands, Type type, Shape shape);
  const Node& operator[](NodeId id) const { return nodes_[id]; }
  int size() const { return static_cast<int>(nodes_.size()); }

 private:
  std::vector<Node> nodes_;
  std::unordered_multimap<size_t, NodeId> by_hash_;
};

std::string_view name_of(Function function);
std::string_view name_of(Combine combine);
std::string_view name_of(Basis basis);
std::string_view name_of(Reduction reduction);

/// One node a line.
std::string to_string(const Graph& graph);
/// Throws a Bug if a node breaks a rule stated above.
void verify(const Graph& graph);

}  // namespace faltung
