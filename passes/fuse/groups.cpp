// One sweep over the graph. A value stays tied to the kernel of the transform or reduction before it for as long as
// each of its elements needs only one line. Values tied to no kernel are recomputed by whoever uses them.
#include "passes/fuse/groups.h"

#include <algorithm>

#include "base/overloaded.h"
#include "passes/accesses.h"
#include "passes/costs.h"
#include "passes/fuse/port_tensor.h"
#include "passes/fuse/takeover.h"
#include "passes/fuse/values.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

class Grouper {
 public:
  Grouper(const Graph& graph, const Options& options) : graph_(graph), options_(options) {
    result_.homes.resize(graph.size());
    result_.joins.resize(graph.size());
    result_.sequence.ports = graph.ports;
    result_.sequence.params = graph.params;
    for (const Port& port : graph.ports) result_.sequence.add(port_tensor(port, options));
  }

  Grouping run(const std::set<NodeId>& apart) && {
    std::multimap<NodeId, int> outputs;
    for (const auto& [port, value] : graph_.outputs) outputs.emplace(value, port);
    for (NodeId id = 0; id < graph_.size(); ++id) {
      values_[id] = derive(id);
      for (auto [output, end] = outputs.equal_range(id); output != end; ++output) add_output(id, output->second);
      if ((graph_[id].as<op::Stored>() && held_axis(graph_[id]) < 0) || apart.contains(id))
        values_.keep_in_memory(id);
    }
    for (auto& [id, looping] : result_.loopings) looping.tie.group = roster_.find(looping.tie.group);
    std::move(roster_).finish(result_);
    return std::move(result_);
  }

 private:
  Needs derive(NodeId id) {
    const Node& node = graph_[id];
    return std::visit(Overloaded{
                          [&](const op::Argument& argument) { return values_.in_memory(id, argument.port); },
                          [&](const op::Param&) { return Needs{.reads = {id}}; },
                          [&](const op::Table&) {
                            const bool pooled =
                                bytes_in(graph_[id]) <= static_cast<double>(largest_pooled(options_.limits));
                            return pooled ? Needs{} : Needs{.reads = {id}};
                          },
                          [&](const op::View& view) {
                            return values_.combine(id, {{node.operands[0], view.at}});
                          },
                          [&](const op::Gather& gather) { return derive_gather(id, gather); },
                          [&](const op::Scatter&) { return derive_scatter(id); },
                          [&](const op::Transform& transform) { return derive_fragment(id, transform.axis); },
                          [&](const op::Reduce& reduce) {
                            if (const std::optional<Needs> needs = derive_looping(id)) return *needs;
                            return is_done_by_thread(graph_, node) ? derive_serial(id, reduce.axes[0])
                                                                   : derive_fragment(id, reduce.axes[0]);
                          },
                          [&](const op::Stored& stored) { return derive_stored(id, stored.held_along); },
                          [&](const op::Carried&) { return values_.in_memory(id, home_of_variable(id)); },
                          [&](const op::Loop& loop) { return Needs{.after = close_loop(id, loop)}; },
                          [&](const op::Result& result) {
                            Needs needs = values_.in_memory(
                                id, result_.homes[graph_[node.operands[0]].operands[result.slot]].tensor);
                            needs.after = values_[node.operands[0]].after;
                            return needs;
                          },
                          [&](const auto&) { return values_.combine(id, plain_uses(node)); },
                      },
                      node.operation);
  }

  static std::vector<Use> plain_uses(const Node& node) {
    std::vector<Use> uses;
    uses.reserve(node.operands.size());
    for (const NodeId operand : node.operands) uses.push_back({operand});
    return uses;
  }

  Needs derive_gather(NodeId id, const op::Gather& gather) {
    const Node& node = graph_[id];
    const auto& tie = values_[node.operands[0]].tie;
    if (tie && tie->uses(gather.axis)) values_.cut(node.operands[0]);
    if (room_.is_too_wide_to_gather(node.operands[0], values_[node.operands[0]].reads))
      values_.keep_in_memory(node.operands[0]);
    Needs needs = values_.combine(id, {{node.operands[0], gather.at}, {node.operands[1]}});
    if (needs.tie) needs.tie->position.reset();
    return needs;
  }

  /// One kernel fills a tensor with the base, unless its own can be taken over, and the next sends the updates.
  Needs derive_scatter(NodeId id) {
    const std::vector<NodeId>& operands = graph_[id].operands;
    const std::span<const NodeId> sent = std::span(operands).subspan(1);
    const Phase phase = values_.phase_of(id);
    const Takeover takeover = takeover_by(graph_, values_.phases(), id);
    for (const NodeId reader : takeover.readers) values_[reader] = values_.store(reader);
    std::set<NodeId> reads;
    for (const NodeId operand : sent) {
      std::set<NodeId> more = reads;
      more.merge(values_.seen_from(phase, operand, false).reads);
      if (!room_.fits_bindings(more)) values_.keep_in_memory(operand);
      reads.merge(values_.seen_from(phase, operand, false).reads);
    }
    const int tensor = takeover.possible ? result_.homes[operands[0]].tensor : values_.add_temporary(id);
    if (!takeover.possible) roster_.seal(values_.add_sink(operands[0], tensor, phase, values_.component_of(id)));
    const int group = roster_.open(phase, values_.component_of(id), graph_[operands[1]].shape);
    roster_[group].sinks.push_back({.value = id, .tensor = tensor, .scatters = true});
    Needs needs = values_.in_memory(id, tensor);
    needs.after = roster_.seal(group);
    return needs;
  }

  /// A short line is held even if that takes a kernel of its own.
  Needs derive_stored(NodeId id, int axis) {
    Needs needs = values_.combine(id, plain_uses(graph_[id]));
    if (axis < 0) return needs;
    const bool is_short = graph_[id].shape[axis] * element_bytes(graph_[id].type) <= least_shared_bytes;
    if (!is_short && !(needs.tie && joins_.can_join(id, axis, *needs.tie))) return needs;
    result_.held.insert(id);
    return derive_fragment(id, axis);
  }

  /// Nothing unless the reduction can take its terms from the trips of a loop.
  std::optional<Needs> derive_looping(NodeId id) {
    const NodeId terms = graph_[id].operands[0];
    const bool may_loop = graph_[id].as<op::Reduce>()->looped || has_few_terms(graph_, graph_[id]);
    if (!may_loop || !values_[terms].tie || values_.phase_of(terms) != values_.phase_of(id)) return std::nullopt;
    Needs needs = values_[terms];
    Roster::Entry& group = roster_[needs.tie->group];
    const std::optional<Looping> looping = plan_looping(graph_, id, *needs.tie, group.space, options_);
    if (!looping || group.space.loop.value_or(looping->loop) != looping->loop ||
        has_pieces(values_.component_of(id)))
      return std::nullopt;
    LineSpace space = group.space;
    space.loop = looping->loop;
    const int64_t carried = group.carried_bytes + looping->carried_bytes;
    if (!room_.fits_registers(needs.tie->fragments, space.unrolled_count(), carried) ||
        !cover(values_.temporary_for(id), looping->tie, space, most_store_parts * space.unrolled_count(), options_))
      return std::nullopt;
    group.space = space;
    group.carried_bytes = carried;
    result_.loopings.emplace(id, *looping);
    needs.tie = looping->tie;
    return needs;
  }

  /// Whether an array that a kernel of the component may touch could lie in several pieces. The trips of one line
  /// might then run through more of them than a kernel binds.
  bool has_pieces(NodeId component) const {
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      const bool is_near = values_.component_of(id) == component || values_.phase_of(id).setup;
      if (is_near && !node.as<op::View>() && !node.as<op::Map>() && room_.pieces_in(id) > 1) return true;
    }
    return std::ranges::any_of(graph_.outputs, [&](const Output& output) {
      return values_.component_of(output.value) == component &&
             pieces_of(result_.sequence, output.port, options_).size() > 1;
    });
  }

  Needs derive_serial(NodeId id, int axis) {
    const Node& node = graph_[id];
    const int64_t length = graph_[node.operands[0]].shape[axis];
    if (node.as<op::Reduce>()->serial) return values_.detached_operands(id);
    std::vector<Use> uses;
    for (const NodeId operand : node.operands) {
      Indices at = coordinates_of(node.shape);
      for (int64_t i = 0; i < (values_[operand].tie ? length : 1); ++i) {
        at[axis] = i;
        uses.push_back({operand, at});
      }
    }
    return values_.combine(id, uses);
  }

  Needs derive_fragment(NodeId id, int axis) {
    const Node& node = graph_[id];
    const bool reduces = node.as<op::Reduce>() != nullptr;
    const Shape& shape = graph_[node.operands[0]].shape;
    Needs needs = values_.combine(id, plain_uses(node));
    const Pruning pruning = pruning_of(node);
    if (needs.tie && (pruning.parts > 1 || !joins_.can_join(id, axis, *needs.tie)))
      needs = values_.detached_operands(id);
    result_.joins[id] = needs.tie;

    const Index bin = coordinates_of(shape)[axis];
    Indices line = coordinates_of(shape);
    line[axis] = pruning.part_of(bin);
    Tie tie{.length = shape[axis] / pruning.parts, .fragments = {id}};
    Shape lines;
    for (const Index& index : line) {
      if (index.is_constant()) continue;
      tie.uniform.push_back(index);
      lines.push_back(index.bounds().size());
    }
    if (!reduces) tie.position = pruning.place_of(bin);
    if (needs.tie) tie.carry = needs.tie->carry;
    tie.line = needs.tie ? needs.tie->line : tie.uniform;
    tie.group = needs.tie ? needs.tie->group
                : reduces ? roster_.join_or_open(values_.phase_of(id), values_.component_of(id), lines, shape[axis])
                          : roster_.open(values_.phase_of(id), values_.component_of(id), lines);
    ++roster_[tie.group].fragments;
    if (!reduces) roster_[tie.group].reduction = 0;
    needs.tie = tie;
    return needs;
  }

  /// A loop's variable lives in the output that it ends up in, if that lies as a temporary would.
  int home_of_variable(NodeId id) {
    for (const auto& [port, value] : graph_.outputs) {
      const auto* result = graph_[value].as<op::Result>();
      if (result == nullptr || graph_[graph_[value].operands[0]].operands[result->slot] != id) continue;
      const Port& output = graph_.ports[port];
      const auto given = options_.placements.find(output.name);
      const Placement place = given == options_.placements.end() ? Placement() : given->second;
      const bool plain = place.strides.empty() && place.offset_bytes == 0 && place.pieces.empty() &&
                         place.replaces.empty() && !place.image;
      const bool exact = output.storage == storage_of(graph_[id].type) && bytes_of(output.storage) >= 4;
      if (plain && exact && !values_.phase_of(value).setup) return port;
    }
    return values_.add_temporary(id);
  }

  void add_image_sink(NodeId id, int port, bool overwrites) {
    const Phase phase{.setup = false};
    const kernel::Tensor image = result_.sequence.tensors[port];
    std::optional<Tie> tie = values_.visible(id, phase).tie;
    if (tie) tie = joins_.tie_of_texels(*tie, image);
    if (!tie) values_.detached(id);
    const int group =
        tie ? tie->group : roster_.join_or_open(phase, values_.run_component(id), stored_shape(image), 0);
    roster_[group].sinks.push_back({id, port, tie, overwrites});
  }

  void add_output(NodeId id, int port) {
    if (result_.homes[id].tensor == port) return;
    const auto placement = options_.placements.find(graph_.ports[port].name);
    const bool replaces = placement != options_.placements.end() && !placement->second.replaces.empty();
    if (result_.sequence.tensors[port].image) return add_image_sink(id, port, replaces);
    const int group = values_.add_sink(id, port, {.setup = false}, values_.run_component(id), replaces);
    const bool exact = graph_.ports[port].storage == storage_of(graph_[id].type);
    if (exact && !replaces && values_[id].tie && roster_.find(group) == roster_.find(values_[id].tie->group))
      values_.offer(id, {port, group});
  }

  /// A variable that keeps another's old value, as momentum needs, is stored by the kernel that replaces that
  /// value.
  void add_delayed(NodeId old, int tensor, Phase body, NodeId component) {
    if (const auto update = updates_.find(old); update != updates_.end() && values_.phase_of(old) == body) {
      std::vector<Sink>& sinks = roster_[update->second].sinks;
      const std::optional<Tie> tie = std::ranges::find(sinks, result_.homes[old].tensor, &Sink::tensor)->tie;
      sinks.push_back({old, tensor, tie, true});
    } else {
      values_.add_sink(old, tensor, body, component, true);
    }
  }

  int close_loop(NodeId id, const op::Loop& loop) {
    const std::vector<NodeId>& operands = graph_[id].operands;
    const size_t count = operands.size() / 2;
    const Phase body{values_.phase_of(id).setup, loop.loop};
    std::vector<std::pair<NodeId, int>> delayed;
    for (size_t slot = 0; slot < count; ++slot) {
      const NodeId carried = operands[slot];
      const int tensor = result_.homes[carried].tensor;
      roster_.seal(
          values_.add_sink(graph_[carried].operands[0], tensor, values_.phase_of(id), values_.component_of(id)));
      const NodeId next = operands[count + slot];
      if (result_.homes[next].tensor == tensor) continue;
      if (graph_[next].as<op::Carried>()) {
        delayed.emplace_back(next, tensor);
      } else {
        updates_[carried] = values_.add_sink(next, tensor, body, values_.component_of(id), true);
      }
    }
    for (const auto& [next, tensor] : delayed) add_delayed(next, tensor, body, values_.component_of(id));
    const int until = loop.until < 0 ? -1 : result_.homes[operands[loop.until]].tensor;
    return roster_.close_loop(body, values_.phase_of(id), values_.component_of(id), loop.count, until);
  }

  const Graph& graph_;
  const Options& options_;
  Grouping result_;
  Roster roster_;
  Room room_{graph_, result_, options_};
  Joins joins_{graph_, roster_, room_, options_};
  Values values_{graph_, result_, roster_, room_, joins_};
  std::map<NodeId, int> updates_;  ///< By loop variable: the group that stores its next value.
};

}  // namespace

Grouping form_groups(const Graph& graph, const Options& options, const std::set<NodeId>& apart) {
  return Grouper(graph, options).run(apart);
}

}  // namespace faltung
