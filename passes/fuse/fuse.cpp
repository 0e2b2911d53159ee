// Writes out each group's kernel by pulling its sinks' values back through the graph, composing views on the way,
// until memory or a fragment is reached. A fragment is computed for whatever line is asked of it, so this is right
// however the groups were formed, as long as the threads of a line ask for the same one. Where they would not, the
// groups are formed again.
#include "passes/fuse/fuse.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/arithmetic.h"
#include "base/overloaded.h"
#include "passes/accesses.h"
#include "passes/costs.h"
#include "passes/fuse/expressions.h"
#include "passes/fuse/groups.h"
#include "passes/fuse/join_stencils.h"
#include "passes/fuse/pointwise.h"
#include "passes/fuse/products.h"
#include "passes/fuse/shared_work.h"
#include "passes/reduction.h"

namespace faltung {
namespace {

using kernel::Kernel;
using kernel::Sequence;

/// What the kernels of a program share while they are written.
struct Context {
  const Graph& graph;
  Grouping& grouping;
  const Options& options;
  std::vector<bool> written;  ///< By group: whether it runs before the one at hand.
  std::set<NodeId> misfits;
  int group = -1;  ///< The one at hand.
};

/// A value and, for ArgMax, its label.
using Term = std::vector<int>;

bool depends_on_values(const Index& index) {
  return !index.is_constant() && index.variables().back() >= kernel::value_id(0);
}

class KernelWriter {
 public:
  KernelWriter(Context& context, Kernel& kernel)
      : context_(context), graph_(context.graph), kernel_(kernel), add_(kernel) {}

  void write(const Sink& sink, const Cover& cover) {
    const std::vector<Indices> elements = stored_together(context_.grouping.sequence.tensors[sink.tensor]);
    for (const Solution& part : cover.parts) {
      Scope scope{part};
      std::vector<int> values(elements.size());
      for (size_t i = 0; i < values.size(); ++i) values[i] = pull(scope, sink.value, elements[i]);
      kernel_.steps.push_back(
          {kernel::Store{sink.tensor, part.apply(elements[0]), part.guard, sink.overwrites}, cover.extent, values});
    }
  }

  void write_scatter(const Sink& sink, const Cover& cover) {
    const Node& node = graph_[sink.value];
    const op::Scatter& scatter = *node.as<op::Scatter>();
    const Indices own = coordinates_of(graph_[node.operands[1]].shape);
    for (const Solution& part : cover.parts) {
      Scope scope{part};
      kernel::Store store{sink.tensor, part.apply(scatter.at), part.guard, false, scatter.combine};
      for (const Condition& condition : part.apply(scatter.guard)) require(store.guard, condition);
      std::vector<int> values{pull(scope, node.operands[1], own)};
      for (size_t k = 2; const int axis : scatter.axes) {
        // The bound leaves a place on either side for the indices that are out of range.
        const int64_t extent = node.shape[axis];
        const int index = pull(scope, node.operands[k++], own);
        const int moved = add_.map(Function::Add, {index, add_.literal(1, Type::I32)}, Type::I32);
        const Index place = variable_for(kernel::Bound{extent + 2}, {moved}, extent + 2) - 1;
        values.push_back(place.variables()[0] - kernel::value_id(0));
        require(store.guard, {place, extent});
        store.at[axis] = clamp(place, extent);
      }
      kernel_.steps.push_back({std::move(store), cover.extent, values});
    }
  }

 private:
  /// The variables of one step, and the values already pulled in them.
  struct Scope {
    const Solution& solution;
    std::map<std::pair<NodeId, Indices>, int> pulled;
  };

  int pull(Scope& scope, NodeId id, const Indices& at) {
    const auto [entry, fresh] = scope.pulled.try_emplace({id, at});
    if (fresh) entry->second = compute(scope, id, at);
    return entry->second;
  }

  int compute(Scope& scope, NodeId id, const Indices& at) {
    const Node& node = graph_[id];
    const auto [tensor, group] = context_.grouping.homes[id];
    if (tensor >= 0 && !node.as<op::Table>() && (group < 0 || context_.written[group])) {
      return add_.add(kernel::Load{tensor, scope.solution.apply(at)}, {}, node.type);
    }
    const auto resolve = [&](const Index& index) { return scope.solution.apply(index.substitute(at)); };
    return std::visit(
        Overloaded{
            [&](const op::Param& param) { return add_.add(param, {}, node.type); },
            [&](const op::Table& table) { return look_up(id, table, scope.solution.apply(at)); },
            [&](const op::Coordinate& coordinate) {
              return add_.add(op::Coordinate{resolve(coordinate.index)}, {}, node.type);
            },
            [&](const op::Root& root) {
              return add_.add(op::Root{resolve(root.turns), root.period}, {}, node.type);
            },
            [&](const op::Map& map) { return pull_map(scope, node, map.function, at); },
            [&](const op::View& view) {
              const Guard guard = scope.solution.apply(substitute(view.guard, at));
              if (never(guard)) return add_.literal(0, node.type);
              return add_.guarded(guard, pull(scope, node.operands[0], substitute(view.at, at)), 0);
            },
            [&](const op::Gather& gather) { return pull_gather(scope, node, gather, at); },
            [&](const op::Transform& transform) {
              return read_fragment(id, transform.axis, scope.solution.apply(at));
            },
            [&](const op::Reduce& reduce) {
              const auto looping = context_.grouping.loopings.find(id);
              if (looping != context_.grouping.loopings.end() && looping->second.tie.group == context_.group)
                return reduce_over_trips(scope, id, looping->second, at);
              if (is_done_by_thread(graph_, node)) return reduce_serially(scope, node, reduce, at);
              return read_fragment(id, reduce.axes[0], scope.solution.apply(at));
            },
            [&](const op::Stored& stored) {
              if (!context_.grouping.held.contains(id)) return pull(scope, node.operands[0], at);
              return read_fragment(id, stored.held_along, scope.solution.apply(at));
            },
            [](const auto&) -> int { throw Bug("fusion met a node that earlier passes should have removed"); },
        },
        node.operation);
  }

  int look_up(NodeId id, const op::Table& table, const Indices& at) {
    const Node& node = graph_[id];
    if (const Index flat = flatten(at, node.shape); flat.is_constant()) {
      const HostArray& values = *table.values;
      const int64_t i = std::clamp<int64_t>(flat.offset(), 0, element_count(node.shape) - 1);
      if (!values.numbers.empty()) return add_.literal(values.numbers[i], node.type);
      if (fits_double(values.integers[i])) return add_.literal(static_cast<double>(values.integers[i]), node.type);
    }
    int& tensor = context_.grouping.homes[id].tensor;
    if (tensor < 0) {
      Sequence& sequence = context_.grouping.sequence;
      const std::string name = fmt::format("table{}", sequence.tensors.size() - sequence.ports.size());
      tensor = sequence.add(kernel::make_tensor(name, Role::Table, storage_of(node.type), node.shape));
      sequence.tensors[tensor].values = table.values;
    }
    return add_.add(kernel::Load{tensor, at}, {}, node.type);
  }

  int pull_map(Scope& scope, const Node& node, Function function, const Indices& at) {
    std::vector<int> operands;
    for (const NodeId operand : node.operands) {
      operands.push_back(pull(scope, operand, at));
      const kernel::Literal* condition = add_.as_literal(operands[0]);
      if (function == Function::Where && condition)
        return pull(scope, node.operands[condition->value != 0.0 ? 1 : 2], at);
    }
    return add_.map(function, operands, node.type);
  }

  int pull_gather(Scope& scope, const Node& node, const op::Gather& gather, const Indices& at) {
    const int64_t extent = graph_[node.operands[0]].shape[gather.axis];
    const int index = pull(scope, node.operands[1], at);
    Indices source = substitute(gather.at, at);
    if (const kernel::Literal* known = add_.as_literal(index)) {
      source[gather.axis] = clamp(static_cast<int64_t>(known->value.real()), extent);
    } else {
      source[gather.axis] = variable_for(kernel::Bound{extent}, {index}, extent);
    }
    return pull(scope, node.operands[0], source);
  }

  Index variable_for(kernel::Operation operation, std::vector<int> operands, int64_t extent) {
    return Index::variable(kernel::value_id(add_.add(std::move(operation), std::move(operands), Type::I32)),
                           {0, extent - 1});
  }

  Term pull_term(Scope& scope, const Node& node, const Indices& at) {
    Term term;
    for (const NodeId operand : node.operands) term.push_back(pull(scope, operand, at));
    return term;
  }

  int reduce_serially(Scope& scope, const Node& node, const op::Reduce& reduce, Indices at) {
    const int axis = reduce.axes[0];
    const int64_t length = graph_[node.operands[0]].shape[axis];
    if (reduce.serial) {
      at[axis] = variable_for(kernel::Counter{length, counters_++}, {}, length);
      const int counter = at[axis].variables()[0] - kernel::value_id(0);
      return add_.add(kernel::Sum{}, {counter, pull(scope, node.operands[0], at)}, node.type);
    }
    std::vector<Term> terms;
    for (int64_t i = 0; i < length; ++i) {
      at[axis] = i;
      terms.push_back(pull_term(scope, node, at));
    }
    return pairwise(reduce.reduction, terms).back();
  }

  /// Each term of a window is pulled for the result that is due so many trips later, which makes it a term of this
  /// trip's line.
  int reduce_over_trips(Scope& scope, NodeId id, const Looping& looping, Indices at) {
    const Node& node = graph_[id];
    const Reduction reduction = node.as<op::Reduce>()->reduction;
    const int axis = node.as<op::Reduce>()->axes[0];
    const Index trip = kernel::trip(kernel_.trips);
    if (looping.delays.empty()) {
      at[axis] = trip;
      return add_.add(kernel::Running{reduction}, {pull(scope, node.operands[0], at)}, node.type);
    }
    if (std::ranges::any_of(at, depends_on_values))
      context_.misfits.insert(looping.tie.fragments.begin(), looping.tie.fragments.end());
    std::optional<int> total;
    for (int64_t delay = looping.loop.lead; delay >= 0; --delay) {
      Solution later = scope.solution;
      for (auto& [variable, value] : later.steps) value = value.substitute(kernel::trip_id, trip + delay);
      Indices place = at;
      for (Index& index : place) index = index.substitute(kernel::trip_id, trip + delay);
      place[axis] = std::ranges::find(looping.delays, delay) - looping.delays.begin();
      Scope then{later};
      const int term = pull(then, node.operands[0], place);
      total = total ? pairwise(reduction, {{add_.add(kernel::Previous{}, {*total}, node.type)}, {term}})[0] : term;
    }
    return *total;
  }

  Term pairwise(Reduction reduction, const std::vector<Term>& terms) {
    const auto apply = [&](Function function, Type type, std::vector<int> operands) {
      return add_.map(function, std::move(operands), type);
    };
    const int no_label = reduction == Reduction::ArgMax ? add_.literal(INT32_MAX, Type::I32) : -1;
    return reduce_pairwise<int>(reduction, add_.type(terms[0][0]), terms, no_label, apply);
  }

  int read_fragment(NodeId id, int axis, Indices at) {
    // Under a guard, the index along an axis of one element need not look like 0.
    const Index bin = graph_[id].shape[axis] == 1 ? 0 : at[axis];
    const Pruning pruning = pruning_of(graph_[id]);
    at[axis] = pruning.part_of(bin);
    const auto varies = [](const Index& index) {
      return index.depends_on(kernel::position_id) || depends_on_values(index);
    };
    if (std::ranges::any_of(at, varies)) {
      context_.misfits.insert(id);
      return add_.literal(0, graph_[id].type);
    }
    auto fragment = fragments_.find({id, at});
    if (fragment == fragments_.end()) {
      kernel::Step step = graph_[id].as<op::Transform>() ? transform_step(id, at)
                          : graph_[id].as<op::Reduce>()  ? reduce_step(id, axis, at)
                                                         : hold_step(id, axis, at);
      kernel_.steps.push_back(std::move(step));
      fragment = fragments_.emplace(std::pair(id, at), kernel_.steps.size() - 1).first;
    }
    return add_.add(kernel::Read{fragment->second, pruning.place_of(bin)}, {}, graph_[id].type);
  }

  /// Along the transform's axis, `at` names the part.
  kernel::Step transform_step(NodeId id, Indices at) {
    const Node& node = graph_[id];
    const op::Transform& transform = *node.as<op::Transform>();
    const int64_t length = node.shape[transform.axis] / transform.pruning.parts;
    kernel::Step step{
        kernel::Transform{transform.basis == Basis::Inverse, transform.rows, transform.pruning, at[transform.axis]},
        length};
    const Solution none;
    Scope scope{none};
    for (int64_t start = 0; start < node.shape[transform.axis]; start += length) {
      at[transform.axis] = kernel::position(length) + start;
      step.values.push_back(pull(scope, node.operands[0], at));
    }
    return step;
  }

  kernel::Step hold_step(NodeId id, int axis, Indices at) {
    const int64_t length = graph_[id].shape[axis];
    at[axis] = kernel::position(length);
    const Solution none;
    Scope scope{none};
    return {kernel::Hold{}, length, {pull(scope, graph_[id].operands[0], at)}};
  }

  kernel::Step reduce_step(NodeId id, int axis, Indices at) {
    const Node& node = graph_[id];
    const Reduction reduction = node.as<op::Reduce>()->reduction;
    const int64_t length = graph_[node.operands[0]].shape[axis];
    at[axis] = coordinates_of({length})[0];
    const std::optional<Tie>& join = context_.grouping.joins[id];
    const Cover cover =
        join ? cover_axis(length, join->through(at).position, join->length) : cover_axis(length, {}, 1);
    std::vector<Term> terms;
    for (const Solution& part : cover.parts) {
      Scope scope{part};
      Term term = pull_term(scope, node, at);
      term[0] = add_.guarded(part.guard, term[0], identity_of(reduction, add_.type(term[0])));
      if (term.size() > 1) term[1] = add_.guarded(part.guard, term[1], INT32_MAX);
      terms.push_back(term);
    }
    return {kernel::Reduce{reduction}, cover.extent, pairwise(reduction, terms)};
  }

  Context& context_;
  const Graph& graph_;
  Kernel& kernel_;
  Expressions add_;
  std::map<std::pair<NodeId, Indices>, int> fragments_;
  int counters_ = 0;
};

Kernel write_pointwise(Context& context, const Group& group, const PointwisePlan& plan) {
  Kernel kernel{plan.lines};
  KernelWriter writer(context, kernel);
  for (const Sink& sink : group.sinks) writer.write(sink, plan.cover);
  return kernel;
}

bool touches_pieces(const Kernel& kernel, const Context& context) {
  return std::ranges::any_of(accesses_of(kernel), [&](const Access& access) {
    return pieces_of(context.grouping.sequence, access.tensor, context.options).size() > 1;
  });
}

/// What the first attempt turns out to contain decides whether blocks are worth a second.
Kernel write_pointwise(Context& context, const Group& group) {
  const Shape& shape = group.space.extents;
  int narrowest = 16;
  for (const Sink& sink : group.sinks) {
    narrowest = std::min(narrowest, stored_bytes(context.grouping.sequence.tensors[sink.tensor]));
  }
  Kernel kernel = write_pointwise(context, group, plan_elements(shape, narrowest));
  // Emulated arithmetic is long, so a thread does as few elements as fill a word.
  if (!context.options.limits.f64 && std::ranges::any_of(kernel.expressions, is_double, &kernel::Expression::type))
    return write_pointwise(context, group, plan_elements(shape, narrowest < 4 ? narrowest : 16));
  // Elements of a thread that are far apart could lie in more pieces than a kernel binds.
  const bool compact = touches_pieces(kernel, context);
  std::optional<Block> block;
  if (!compact && (has_sums(kernel) || std::ssize(accesses_of(kernel)) > 2 * most_channels)) {
    const Kernel elements = write_pointwise(context, group, plan_blocks(shape, {1, 1}));
    if (auto tiled = tile_products(elements, context.grouping.sequence, context.options)) return std::move(*tiled);
    if (const std::optional<PointwisePlan> digits = plan_digits(elements)) {
      const Kernel finer = write_pointwise(context, group, *digits);
      if (auto tiled = tile_products(finer, context.grouping.sequence, context.options)) return std::move(*tiled);
    }
    block = block_for_shared_work(elements, narrowest, context.options.machine);
  }
  if (!block) block = better_block(kernel, context.grouping.sequence, shape, narrowest, compact);
  if (!block) {
    const bool coalesces = !compact && is_better_apart(kernel, shape, narrowest);
    return coalesces
               ? write_pointwise(context, group, plan_elements(shape, narrowest, context.options.machine.lanes))
               : kernel;
  }
  if (has_sums(kernel) || block->row_axis < 0)
    block = shrink_to_fill(*block, shape, narrowest, context.options.machine);
  return write_pointwise(context, group, plan_blocks(shape, *block));
}

/// Neighbouring threads take neighbouring updates, so that a warp's atomics tend to share cache lines.
Kernel write_scatter(Context& context, const Group& group) {
  const PointwisePlan plan = plan_elements(group.space.extents, 4, context.options.machine.lanes);
  Kernel kernel{plan.lines};
  KernelWriter(context, kernel).write_scatter(group.sinks[0], plan.cover);
  return kernel;
}

Kernel write_tied(Context& context, const Group& group) {
  Kernel kernel{group.space.spread()};
  if (const std::optional<LineLoop>& loop = group.space.loop) {
    kernel.lines = loop->spread(kernel.lines);
    kernel.trips = loop->trips;
  }
  KernelWriter writer(context, kernel);
  for (const Sink& sink : group.sinks) {
    // Axes unrolled since the sink was added give it more parts than it had then.
    constexpr int64_t most_parts = 64;
    const kernel::Tensor& tensor = context.grouping.sequence.tensors[sink.tensor];
    if (const auto parts = cover(tensor, *sink.tie, group.space, most_parts, context.options)) {
      writer.write(sink, *parts);
    } else {
      context.misfits.insert(sink.tie->fragments.begin(), sink.tie->fragments.end());
    }
  }
  if (!context.misfits.empty() || !has_sums(kernel) || touches_pieces(kernel, context)) return kernel;
  return tile_products(kernel, context.grouping.sequence, context.options).value_or(kernel);
}

void write_kernels(Context& context, std::vector<kernel::Statement>& statements, ElementWriters& writers) {
  std::erase_if(statements, [&](const auto& statement) {
    return statement.kernel >= 0 && context.grouping.groups[statement.kernel].sinks.empty();
  });
  for (kernel::Statement& statement : statements) {
    write_kernels(context, statement.body, writers);
    if (statement.kernel < 0) continue;
    const Group& group = context.grouping.groups[statement.kernel];
    context.group = statement.kernel;
    Kernel kernel = group.sinks[0].scatters ? write_scatter(context, group)
                    : group.sinks[0].tie    ? write_tied(context, group)
                                            : write_pointwise(context, group);
    if (!group.sinks[0].scatters && !group.sinks[0].tie) {
      writers[static_cast<int>(context.grouping.sequence.kernels.size())] = [context, &group]() mutable {
        return write_pointwise(context, group, plan_blocks(group.space.extents, {1, 1}));
      };
    }
    context.written[statement.kernel] = true;
    statement = context.grouping.sequence.add(std::move(kernel));
  }
}

}  // namespace

Sequence fuse(const Graph& graph, const Options& options) {
  for (std::set<NodeId> apart;;) {
    Grouping grouping = form_groups(graph, options, apart);
    Context context{graph, grouping, options, std::vector<bool>(grouping.groups.size()), {}};
    ElementWriters writers;
    write_kernels(context, grouping.sequence.setup, writers);
    write_kernels(context, grouping.sequence.run, writers);
    if (context.misfits.empty()) {
      join_stencils(grouping.sequence, writers, options);
      return std::move(grouping.sequence);
    }
    const size_t known = apart.size();
    apart.merge(context.misfits);
    ensure(apart.size() > known, "a transform does not fit even a kernel of its own");
  }
}

}  // namespace faltung
