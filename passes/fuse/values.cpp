#include "passes/fuse/values.h"

#include <fmt/format.h>

#include <algorithm>

#include "passes/accesses.h"
#include "passes/rewrite/components.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {

Values::Values(const Graph& graph, Grouping& grouping, Roster& roster, const Room& room, Joins& joins)
    : graph_(graph),
      grouping_(grouping),
      roster_(roster),
      room_(room),
      joins_(joins),
      phases_(phases_of(graph)),
      components_(components(graph, [&](NodeId /*user*/, NodeId operand) { return !phases_[operand].setup; })),
      uses_(count_uses(graph)),
      needs_(graph.size()),
      offers_(graph.size()) {}

Needs Values::in_memory(NodeId id, int tensor) {
  grouping_.homes[id] = {tensor};
  return {.reads = {id}};
}

Needs Values::combine(NodeId id, const std::vector<Use>& uses) {
  while (true) {
    Needs needs = tie_together(id, uses);
    if (room_.fits_bindings(needs.reads)) return needs;
    const Use widest = std::ranges::max(uses, {}, [&](const Use& use) { return needs_[use.value].reads.size(); });
    if (needs_[widest.value].reads.size() <= 1) return needs;
    keep_in_memory(widest.value);
  }
}

Needs Values::tie_together(NodeId id, const std::vector<Use>& uses) {
  std::vector<std::pair<NodeId, Tie>> tied;
  for (const auto& [value, at] : uses) {
    const Needs& operand = visible(value, phases_[id]);
    if (operand.tie) tied.emplace_back(value, at ? operand.tie->through(*at) : *operand.tie);
  }
  std::ranges::stable_sort(tied, std::greater(), [&](const auto& use) {
    const Roster::Entry& group = roster_[use.second.group];
    return std::tuple(group.order < 0, group.order, element_count(group.space.extents) * use.second.length,
                      use.first);
  });
  Needs needs;
  std::set<NodeId> kept;
  for (const auto& [value, tie] : tied) {
    if (!needs.tie) needs.tie = tie;
    const bool same_kernel = roster_.find(tie.group) == roster_.find(needs.tie->group);
    if (joins_.unite(*needs.tie, tie)) {
      kept.insert(value);
    } else if (same_kernel) {
      return detached_operands(id);
    }
  }
  for (const Use& use : uses) needs.add_memory(seen_from(phases_[id], use.value, kept.contains(use.value)));
  return !needs.tie || roster_.may_follow(needs.tie->group, needs.after) ? needs : detached_operands(id);
}

NodeId Values::component_of(NodeId id) const { return phases_[id].setup ? -1 : components_[id]; }

const Needs& Values::visible(NodeId id, Phase phase) { return phases_[id] == phase ? needs_[id] : detached(id); }

Needs Values::seen_from(Phase phase, NodeId id, bool keeps_tie) {
  Needs needs = keeps_tie ? visible(id, phase) : detached(id);
  if (phases_[id] != phase) needs.after = -1;
  return needs;
}

Needs Values::detached_operands(NodeId id) {
  Needs needs;
  for (const NodeId operand : graph_[id].operands) needs.add_memory(seen_from(phases_[id], operand, false));
  return needs;
}

const Needs& Values::detached(NodeId id) {
  if (!needs_[id].tie) return needs_[id];
  if (!detached_.contains(id)) {
    std::map<NodeId, CutPlan> plans;
    plan_cut(id, plans);
    apply_cut(id, plans);
  }
  return detached_.at(id);
}

void Values::cut(NodeId id) { needs_[id] = Needs(detached(id)); }

double Values::plan_cut(NodeId id, std::map<NodeId, CutPlan>& plans) {
  if (!needs_[id].tie) return 0;
  if (const auto known = plans.find(id); known != plans.end()) return known->second.bytes;
  const Tie& tie = *needs_[id].tie;
  const bool written = grouping_.homes[id].tensor >= 0 || offers_[id].tensor >= 0;
  // Each user reads it, and they share the cost of writing it.
  const double here = bytes_in(graph_[id]) * (written ? 1 : 1 + 1.0 / uses_[id]);
  if (written || tie.fragments == std::vector{id}) return (plans[id] = {here, true}).bytes;
  double earlier = 0;
  for (const NodeId operand : graph_[id].operands) earlier += plan_cut(operand, plans);
  if (graph_[id].as<op::Reduce>()) earlier *= 2;
  // A kernel of several transforms is busy enough to leave a last product to the next one.
  const bool compute_bound =
      roster_[tie.group].fragments > 1 && graph_[id].operation == Operation(op::Map{Function::Mul});
  const bool better =
      (compute_bound ? here < earlier : here <= earlier) && joins_.can_store(tie, temporary_for(id));
  return (plans[id] = {better ? here : earlier, better}).bytes;
}

void Values::apply_cut(NodeId id, const std::map<NodeId, CutPlan>& plans) {
  if (!needs_[id].tie || detached_.contains(id)) return;
  if (plans.at(id).here) {
    detached_[id] = store(id);
    return;
  }
  for (const NodeId operand : graph_[id].operands) {
    if (plans.contains(operand)) apply_cut(operand, plans);
  }
  detached_[id] = detached_operands(id);
}

kernel::Tensor Values::temporary_for(NodeId id) const {
  const std::string name = fmt::format("t{}", grouping_.sequence.tensors.size() - graph_.ports.size());
  kernel::Tensor tensor = kernel::make_tensor(name, Role::Scratch, storage_for(id), graph_[id].shape);
  tensor.span = graph_[id].span;
  return tensor;
}

Storage Values::storage_for(NodeId id) const {
  const bool is_copy = graph_[id].as<op::Stored>() && graph_[graph_[id].operands[0]].as<op::View>();
  const auto* source = is_copy ? graph_[graph_[graph_[id].operands[0]].operands[0]].as<op::Argument>() : nullptr;
  const bool is_narrow = source != nullptr && stored_bytes(grouping_.sequence.tensors[source->port]) < 4;
  return is_narrow ? graph_.ports[source->port].storage : storage_of(graph_[id].type);
}

int Values::add_temporary(NodeId id) { return grouping_.sequence.add(temporary_for(id)); }

int Values::add_sink(NodeId id, int tensor, Phase phase, NodeId component, bool overwrites) {
  std::optional<Tie> tie = visible(id, phase).tie;
  if (tie && tie->fragments != std::vector{id} && !joins_.can_store(*tie, grouping_.sequence.tensors[tensor]))
    tie = detached(id).tie;
  const int group = tie ? tie->group : roster_.join_or_open(phase, component, graph_[id].shape, 0);
  roster_[group].sinks.push_back({id, tensor, tie, overwrites});
  return group;
}

Needs Values::store(NodeId id) {
  Grouping::Home& home = grouping_.homes[id];
  if (home.tensor < 0) home = offers_[id];
  if (home.tensor < 0) {
    // It has no home yet while its sink is added, which may have to cut its tie further back.
    const int tensor = add_temporary(id);
    const int group = add_sink(id, tensor, phases_[id], component_of(id));
    home = {tensor, group};
  }
  return {.after = home.group < 0 ? needs_[id].after : roster_.seal(home.group), .reads = {id}};
}

void Values::keep_in_memory(NodeId id) {
  const Node& node = graph_[id];
  const bool repeats = node.as<op::View>() && bytes_in(graph_[id]) > bytes_in(graph_[node.operands[0]]);
  if (repeats) keep_in_memory(node.operands[0]);
  needs_[id] = repeats ? detached_operands(id) : store(id);
}

}  // namespace faltung
