#include "ir/evaluate.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/arithmetic.h"
#include "base/double_double.h"
#include "ir/host_fft.h"
#include "ir/host_map.h"

namespace faltung {
namespace {

using Point = std::vector<int64_t>;

HostArray zeros(Type type, const Shape& shape) {
  HostArray x{type, shape};
  if (is_whole(type)) {
    x.integers.resize(element_count(shape));
  } else {
    x.numbers.resize(element_count(shape));
  }
  return x;
}

/// Calls visit(position, coordinates) for each element, in C order.
template <class Visit>
void for_each_point(const Shape& shape, Visit visit) {
  Point point(shape.size());
  for (int64_t i = 0, count = element_count(shape); i < count; ++i) {
    visit(i, point);
    for (size_t axis = shape.size(); axis-- > 0 && ++point[axis] == shape[axis];) point[axis] = 0;
  }
}

/// Element i of the result is x[source(i, coordinates)], or zero where that is negative.
template <class Source>
HostArray rearrange(const HostArray& x, const Shape& shape, Source source) {
  HostArray y = zeros(x.type, shape);
  for_each_point(shape, [&](int64_t i, const Point& point) {
    const int64_t from = source(i, point);
    if (from < 0) return;
    ensure(from < std::ssize(x.integers) + std::ssize(x.numbers), "an index is out of range");
    if (is_whole(x.type)) {
      y.integers[i] = x.integers[from];
    } else {
      y.numbers[i] = x.numbers[from];
    }
  });
  return y;
}

/// The position in C order of the element at `coordinate(axis)`.
template <class Coordinate>
int64_t position(const Shape& shape, Coordinate coordinate) {
  int64_t flat = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t i = coordinate(axis);
    ensure(0 <= i && i < shape[axis], "an index is out of range");
    flat = flat * shape[axis] + i;
  }
  return flat;
}

/// The position that `point` has in an array that is broadcast along its axes of extent 1.
int64_t broadcast_position(const Shape& shape, const Point& point) {
  return position(shape, [&](size_t axis) { return shape[axis] == 1 ? 0 : point[axis]; });
}

HostArray view(const HostArray& x, const op::View& view, const Shape& shape) {
  return rearrange(x, shape, [&](int64_t, const Point& point) -> int64_t {
    for (const Condition& condition : view.guard) {
      const int64_t i = condition.index.evaluate(point);
      if (i < 0 || i >= condition.extent) return -1;
    }
    return position(x.shape, [&](size_t axis) { return view.at[axis].evaluate(point); });
  });
}

HostArray gather(const HostArray& x, const HostArray& indices, const op::Gather& gather) {
  return rearrange(x, indices.shape, [&](int64_t i, const Point& point) {
    return position(x.shape, [&](size_t axis) {
      if (static_cast<int>(axis) != gather.axis) return gather.at[axis].evaluate(point);
      return std::clamp<int64_t>(indices.integers[i], 0, x.shape[axis] - 1);
    });
  });
}

HostArray scatter(const std::vector<const HostArray*>& operands, const op::Scatter& scatter) {
  HostArray y = *operands[0];
  const HostArray& updates = *operands[1];
  Point place(y.shape.size());
  for_each_point(updates.shape, [&](int64_t i, const Point& point) {
    for (const auto& [index, extent] : scatter.guard) {
      if (const int64_t value = index.evaluate(point); value < 0 || value >= extent) return;
    }
    for (size_t axis = 0; axis < place.size(); ++axis) place[axis] = scatter.at[axis].evaluate(point);
    for (size_t k = 2; const int axis : scatter.axes) {
      place[axis] = operands[k++]->integers[i];
      if (place[axis] < 0 || place[axis] >= y.shape[axis]) return;
    }
    const int64_t to = position(y.shape, [&](size_t axis) { return place[axis]; });
    const bool adds = scatter.combine == Combine::Add;
    if (!is_whole(y.type)) {
      y.numbers[to] = adds ? y.numbers[to] + updates.numbers[i] : updates.numbers[i];
    } else if (adds) {
      y.integers[to] = wrap_to(y.type, static_cast<uint64_t>(y.integers[to]) + updates.integers[i]);
    } else if (scatter.combine != Combine::Max || updates.integers[i] > y.integers[to]) {
      y.integers[to] = updates.integers[i];
    }
  });
  return y;
}

HostArray sum(const HostArray& x, const Shape& shape) {
  HostArray y = zeros(x.type, shape);
  std::vector<PreciseComplex> sums(y.numbers.size());
  for_each_point(x.shape, [&](int64_t i, const Point& point) {
    const int64_t to = broadcast_position(shape, point);
    if (is_whole(x.type)) {
      y.integers[to] = wrap_to(x.type, static_cast<uint64_t>(y.integers[to]) + x.integers[i]);
    } else {
      sums[to].re += x.numbers[i].real();
      sums[to].im += x.numbers[i].imag();
    }
  });
  std::ranges::transform(sums, y.numbers.begin(), [](PreciseComplex z) {
    return std::complex(static_cast<double>(z.re), static_cast<double>(z.im));
  });
  return y;
}

/// The greatest or least values, or their labels if there are any. A NaN beats every number.
HostArray extremes(const HostArray& x, bool greatest, const HostArray* labels, const Shape& shape) {
  const auto beats = [&](int64_t i, int64_t j) {
    if (is_whole(x.type)) return greatest ? x.integers[i] > x.integers[j] : x.integers[i] < x.integers[j];
    const double a = x.numbers[i].real(), b = x.numbers[j].real();
    return (greatest ? a > b : a < b) || (std::isnan(a) && !std::isnan(b));
  };
  std::vector<int64_t> best(element_count(shape), -1);
  for_each_point(x.shape, [&](int64_t i, const Point& point) {
    int64_t& j = best[broadcast_position(shape, point)];
    if (j < 0 || beats(i, j) || (labels && !beats(j, i) && labels->integers[i] < labels->integers[j])) j = i;
  });
  return rearrange(labels ? *labels : x, shape, [&](int64_t i, const Point&) { return best[i]; });
}

/// Crops, or pads with zeros, at the far end of each axis.
HostArray resize(const HostArray& x, const Shape& shape) {
  return rearrange(x, shape, [&](int64_t, const Point& point) -> int64_t {
    if (!std::ranges::equal(point, x.shape, std::less{})) return -1;
    return position(x.shape, [&](size_t axis) { return point[axis]; });
  });
}

/// Term by term, so that integers are exact and a NaN reaches only its own results.
HostArray convolve_directly(const HostArray& x, const HostArray& k, const std::vector<int>& axes,
                            const Shape& shape) {
  Shape taps(shape.size(), 1);
  for (const int axis : axes) taps[axis] = k.shape[axis];
  HostArray y = zeros(x.type, shape);
  for_each_point(taps, [&](int64_t, const Point& tap) {
    Shape reach = shape;
    for (const int axis : axes) reach[axis] = x.shape[axis];
    Point from_k(shape.size());
    for_each_point(reach, [&](int64_t, const Point& point) {
      from_k = point;
      for (const int axis : axes) from_k[axis] = tap[axis];
      const int64_t a = broadcast_position(x.shape, point), b = broadcast_position(k.shape, from_k);
      const int64_t to = position(shape, [&](size_t axis) { return point[axis] + tap[axis]; });
      if (is_whole(x.type)) {
        y.integers[to] = wrap_to(x.type, y.integers[to] + static_cast<uint64_t>(x.integers[a]) * k.integers[b]);
      } else {
        y.numbers[to] += is_real(x.type) ? x.numbers[a].real() * k.numbers[b].real() : x.numbers[a] * k.numbers[b];
      }
    });
  });
  return y;
}

HostArray convolve(const HostArray& x, const HostArray& k, const std::vector<int>& axes, const Shape& shape) {
  Shape padded = shape;
  double points = 1;
  for (const int axis : axes) {
    padded[axis] = smooth_numbers(shape[axis], 2 * shape[axis], 5).front();
    points *= static_cast<double>(padded[axis]);
  }
  const auto transform = [&](HostArray a, Basis basis) {
    for (const int axis : axes) a = host_transform(a, {basis, axis}, padded[axis]);
    return a;
  };
  const auto spectrum = [&](const HostArray& a) {
    Shape wanted = a.shape;
    for (const int axis : axes) wanted[axis] = padded[axis];
    return transform(resize(a, wanted), Basis::Forward);
  };
  const HostArray a = spectrum(x), b = spectrum(k);
  HostArray product = zeros(complex_of(x.type), padded);
  for_each_point(padded, [&](int64_t i, const Point& point) {
    product.numbers[i] =
        a.numbers[broadcast_position(a.shape, point)] * b.numbers[broadcast_position(b.shape, point)];
  });
  HostArray y = resize(transform(std::move(product), Basis::Inverse), shape);
  y.type = x.type;
  for (auto& z : y.numbers) z = (is_complex(y.type) ? z : z.real()) / points;
  return y;
}

/// Computes one node that has nothing to do with loops.
struct Compute {
  const Graph& graph;
  const HostArguments& arguments;
  const Node& node;
  std::vector<const HostArray*> operands;

  HostArray operator()(const op::Argument& argument) const {
    const std::string& name = graph.ports[argument.port].name;
    const auto found = arguments.arrays.find(name);
    if (found == arguments.arrays.end()) throw Error(Fault::Usage, fmt::format("no array is given for `{}`", name));
    HostArray x = found->second;
    const size_t count = is_whole(node.type) ? x.integers.size() : x.numbers.size();
    if (x.shape != node.shape || static_cast<int64_t>(count) != element_count(node.shape)) {
      throw Error(Fault::Usage, fmt::format("`{}` must be {}{}", name, name_of(node.type), to_string(node.shape)));
    }
    x.type = node.type;
    return x;
  }
  HostArray operator()(const op::Param& param) const {
    const double value = param_value(graph.params[param.param], arguments);
    return fill([&](const Point&) { return value; });
  }
  HostArray operator()(const op::Table& table) const {
    HostArray x = *table.values;
    x.type = node.type;
    return x;
  }
  HostArray operator()(const op::Coordinate& coordinate) const {
    return fill([&](const Point& point) { return coordinate.index.evaluate(point); });
  }
  HostArray operator()(const op::Root& root) const {
    HostArray x = zeros(node.type, node.shape);
    for_each_point(node.shape, [&](int64_t i, const Point& point) {
      x.numbers[i] =
          (is_double(x.type) ? root_of_unity : quick_root_of_unity)(root.turns.evaluate(point), root.period);
    });
    return x;
  }
  HostArray operator()(const op::Map& map) const { return host_map(map.function, operands, node.type); }
  HostArray operator()(const op::View& op) const { return view(*operands[0], op, node.shape); }
  HostArray operator()(const op::Gather& op) const { return gather(*operands[0], *operands[1], op); }
  HostArray operator()(const op::Scatter& op) const { return scatter(operands, op); }
  HostArray operator()(const op::Transform& op) const {
    return host_transform(*operands[0], op, node.shape[op.axis]);
  }
  HostArray operator()(const op::Reduce& op) const {
    if (op.reduction == Reduction::Sum) return sum(*operands[0], node.shape);
    const HostArray* labels = op.reduction == Reduction::ArgMax ? operands[1] : nullptr;
    return extremes(*operands[0], op.reduction != Reduction::Min, labels, node.shape);
  }
  HostArray operator()(const op::Convolve& op) const {
    ensure(op.summed.empty(), "the evaluator met a convolution that a pass has changed");
    const bool directly = is_whole(node.type) || op.method == op::Convolve::Method::Direct;
    return (directly ? convolve_directly : convolve)(*operands[0], *operands[1], op.axes, node.shape);
  }
  HostArray operator()(const op::Stored&) const { return *operands[0]; }
  HostArray operator()(const auto&) const { throw Bug("a part of a loop is outside it"); }

  static double param_value(const Parameter& param, const HostArguments& given) {
    const auto found = given.params.find(param.name);
    return found == given.params.end() ? param.default_value : found->second;
  }

  template <class Value>
  HostArray fill(Value value) const {
    HostArray x = zeros(node.type, node.shape);
    for_each_point(node.shape, [&](int64_t i, const Point& point) {
      if (is_whole(node.type)) {
        x.integers[i] = wrap_to(node.type, static_cast<int64_t>(value(point)));
      } else {
        x.numbers[i] = static_cast<double>(value(point));
      }
    });
    return x;
  }
};

/// Runs the nodes that some roots need. Each belongs to the block of the innermost loop that it depends on.
class Evaluator {
 public:
  Evaluator(const Graph& graph, const HostArguments& arguments, const std::vector<NodeId>& roots)
      : graph_(graph), arguments_(arguments) {
    collect(roots);
    assign_blocks();
    find_last_uses();
    for (const NodeId root : roots) {
      ensure(slots_[root].block == outside, "a value inside a loop is asked for");
      slots_[root].last_use = kept;
    }
    run(outside);
  }

  HostArray& operator[](NodeId id) { return slots_.at(id).value; }

 private:
  static constexpr int outside = -1;
  static constexpr NodeId kept = INT32_MAX;

  struct Slot {
    std::set<int> loops;  ///< Those whose variables it depends on.
    int block = outside;
    NodeId last_use = -1;  ///< In its own block, where an inner loop stands for its whole body.
    HostArray value;
    std::vector<HostArray> results;  ///< A Loop's.
  };
  struct Block {
    NodeId loop = -1;
    std::vector<NodeId> nodes;
  };

  void collect(std::vector<NodeId> pending) {
    while (!pending.empty()) {
      const NodeId id = pending.back();
      pending.pop_back();
      if (!slots_.try_emplace(id).second) continue;
      pending.insert(pending.end(), graph_[id].operands.begin(), graph_[id].operands.end());
    }
  }

  void assign_blocks() {
    for (auto& [id, slot] : slots_) {
      const Node& node = graph_[id];
      for (const NodeId operand : node.operands) {
        slot.loops.insert(slots_[operand].loops.begin(), slots_[operand].loops.end());
      }
      if (const auto* carried = node.as<op::Carried>()) slot.loops.insert(carried->loop);
      if (const auto* loop = node.as<op::Loop>()) {
        slot.loops.erase(loop->loop);
        blocks_[loop->loop].loop = id;
      }
      if (!slot.loops.empty()) slot.block = *slot.loops.rbegin();
      blocks_[slot.block].nodes.push_back(id);
    }
  }

  void find_last_uses() {
    for (const auto& [id, slot] : slots_) {
      for (const NodeId operand : graph_[id].operands) {
        Slot& used = slots_[operand];
        NodeId user = id;
        while (user >= 0 && slots_[user].block > used.block) user = blocks_[slots_[user].block].loop;
        ensure(user >= 0, "a value inside a loop is asked for");
        // A Loop reads its operands after the last node of its block.
        used.last_use = std::max(used.last_use, slots_[user].block == used.block ? user : kept);
      }
    }
    for (const auto& [id, slot] : slots_) dying_[slot.last_use].push_back(id);
  }

  void run(int block) {
    for (const NodeId id : blocks_[block].nodes) {
      run_node(graph_[id], slots_[id]);
      for (const NodeId dead : dying_[id]) {
        if (slots_[dead].last_use == id) slots_[dead] = {.block = block, .last_use = id};
      }
    }
  }

  void run_node(const Node& node, Slot& slot) {
    if (node.as<op::Carried>()) return;
    if (const auto* loop = node.as<op::Loop>()) {
      slot.results = run_loop(*loop, node.operands);
    } else if (const auto* result = node.as<op::Result>()) {
      slot.value = slots_[node.operands[0]].results[result->slot];
    } else {
      Compute compute{graph_, arguments_, node, {}};
      for (const NodeId operand : node.operands) compute.operands.push_back(&slots_[operand].value);
      slot.value = std::visit(compute, node.operation);
    }
  }

  std::vector<HostArray> run_loop(const op::Loop& loop, const std::vector<NodeId>& operands) {
    int64_t rounds = loop.count.fixed;
    if (loop.count.param >= 0) {
      rounds = static_cast<int64_t>(Compute::param_value(graph_.params[loop.count.param], arguments_));
    }
    std::vector<HostArray> variables(operands.size() / 2);
    const size_t count = variables.size();
    for (size_t i = 0; i < count; ++i) variables[i] = slots_[graph_[operands[i]].operands[0]].value;
    for (int64_t round = 0; round < rounds; ++round) {
      for (size_t i = 0; i < count; ++i) slots_[operands[i]].value = std::move(variables[i]);
      run(loop.loop);
      for (size_t i = 0; i < count; ++i) variables[i] = slots_[operands[count + i]].value;
      if (loop.until >= 0 && variables[loop.until].integers[0] != 0) break;
    }
    for (const NodeId id : blocks_[loop.loop].nodes) slots_[id].value = {};
    return variables;
  }

  const Graph& graph_;
  const HostArguments& arguments_;
  std::map<NodeId, Slot> slots_;
  std::map<int, Block> blocks_;
  std::map<NodeId, std::vector<NodeId>> dying_;  ///< By last use.
};

}  // namespace

HostArray evaluate(const Graph& graph, NodeId node, const HostArguments& arguments) {
  return std::move(Evaluator(graph, arguments, {node})[node]);
}

std::map<std::string, HostArray> evaluate_outputs(const Graph& graph, const HostArguments& arguments) {
  std::vector<NodeId> roots(graph.outputs.size());
  std::ranges::transform(graph.outputs, roots.begin(), &Output::value);
  Evaluator evaluator(graph, arguments, roots);
  std::map<std::string, HostArray> outputs;
  for (const Output& output : graph.outputs) outputs[graph.ports[output.port].name] = evaluator[output.value];
  return outputs;
}

}  // namespace faltung
