// One sweep over the graph. A value stays tied to the kernel of the transform or reduction before it for as long as
// each of its elements needs only one line. A user that cannot share that kernel cuts the tie, and the cut goes
// where the fewest bytes pass. Values tied to no kernel are recomputed by whoever uses them.
#include "passes/fuse/groups.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/overloaded.h"
#include "ir/array.h"
#include "passes/accesses.h"
#include "passes/costs.h"
#include "passes/fuse/port_tensor.h"
#include "passes/fuse/roster.h"
#include "passes/fuse/takeover.h"
#include "passes/rewrite/components.h"
#include "passes/rewrite/rewrite.h"
#include "program/image.h"

namespace faltung {
namespace {

constexpr int64_t most_unrolled_lines = 4;
constexpr int64_t most_store_parts = 8;
constexpr int most_fragments = 16;

/// What it takes to compute a value.
struct Needs {
  std::optional<Tie> tie;
  int after = -1;          ///< The order of the latest group of its own phase whose memory it reads.
  std::set<NodeId> reads;  ///< The arrays in memory and the params.

  void add_memory(const Needs& other) {
    after = std::max(after, other.after);
    reads.insert(other.reads.begin(), other.reads.end());
  }
};

/// An operand, and where it is read if that is not at the user's own coordinates.
struct Use {
  NodeId value;
  std::optional<Indices> at;
};

class Grouper {
 public:
  Grouper(const Graph& graph, const Options& options)
      : graph_(graph),
        options_(options),
        phases_(phases_of(graph)),
        components_(components(graph, [&](NodeId /*user*/, NodeId operand) { return !phases_[operand].setup; })),
        uses_(count_uses(graph)),
        needs_(graph.size()),
        offers_(graph.size()) {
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
      needs_[id] = derive(id);
      for (auto [output, end] = outputs.equal_range(id); output != end; ++output) add_output(id, output->second);
      if ((graph_[id].as<op::Stored>() && held_axis(graph_[id]) < 0) || apart.contains(id)) keep_in_memory(id);
    }
    for (auto& [id, looping] : result_.loopings) looping.tie.group = roster_.find(looping.tie.group);
    std::move(roster_).finish(result_);
    return std::move(result_);
  }

 private:
  Needs derive(NodeId id) {
    const Node& node = graph_[id];
    return std::visit(
        Overloaded{
            [&](const op::Argument& argument) { return in_memory(id, argument.port); },
            [&](const op::Param&) { return Needs{.reads = {id}}; },
            [&](const op::Table&) {
              const bool pooled = bytes_in(id) <= static_cast<double>(largest_pooled(options_.limits));
              return pooled ? Needs{} : Needs{.reads = {id}};
            },
            [&](const op::View& view) {
              return combine(id, {{node.operands[0], view.at}});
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
            [&](const op::Carried&) { return in_memory(id, home_of_variable(id)); },
            [&](const op::Loop& loop) { return Needs{.after = close_loop(id, loop)}; },
            [&](const op::Result& result) {
              Needs needs = in_memory(id, result_.homes[graph_[node.operands[0]].operands[result.slot]].tensor);
              needs.after = needs_[node.operands[0]].after;
              return needs;
            },
            [&](const auto&) { return combine(id, plain_uses(node)); },
        },
        node.operation);
  }

  static std::vector<Use> plain_uses(const Node& node) {
    std::vector<Use> uses;
    uses.reserve(node.operands.size());
    for (const NodeId operand : node.operands) uses.push_back({operand});
    return uses;
  }

  Needs in_memory(NodeId id, int tensor) {
    result_.homes[id] = {tensor};
    return {.reads = {id}};
  }

  Needs derive_gather(NodeId id, const op::Gather& gather) {
    const Node& node = graph_[id];
    const auto& tie = needs_[node.operands[0]].tie;
    if (tie && tie->uses(gather.axis)) cut(node.operands[0]);
    if (is_too_wide_to_gather(node.operands[0])) keep_in_memory(node.operands[0]);
    Needs needs = combine(id, {{node.operands[0], gather.at}, {node.operands[1]}});
    if (needs.tie) needs.tie->position.reset();
    return needs;
  }

  /// One kernel fills a tensor with the base, unless its own can be taken over, and the next sends the updates.
  Needs derive_scatter(NodeId id) {
    const std::vector<NodeId>& operands = graph_[id].operands;
    const std::span<const NodeId> sent = std::span(operands).subspan(1);
    const Phase phase = phases_[id];
    const Takeover takeover = takeover_by(graph_, phases_, id);
    for (const NodeId reader : takeover.readers) needs_[reader] = store(reader);
    std::set<NodeId> reads;
    for (const NodeId operand : sent) {
      std::set<NodeId> more = reads;
      more.merge(seen_from(phase, operand, false).reads);
      if (!fits_bindings(more)) keep_in_memory(operand);
      reads.merge(seen_from(phase, operand, false).reads);
    }
    const int tensor = takeover.possible ? result_.homes[operands[0]].tensor : add_temporary(id);
    if (!takeover.possible) roster_.seal(add_sink(operands[0], tensor, phase, component_of(id)));
    const int group = roster_.open(phase, component_of(id), graph_[operands[1]].shape);
    roster_[group].sinks.push_back({.value = id, .tensor = tensor, .scatters = true});
    Needs needs = in_memory(id, tensor);
    needs.after = roster_.seal(group);
    return needs;
  }

  /// A short line is held even if that takes a kernel of its own.
  Needs derive_stored(NodeId id, int axis) {
    Needs needs = combine(id, plain_uses(graph_[id]));
    if (axis < 0) return needs;
    const bool is_short = graph_[id].shape[axis] * element_bytes(graph_[id].type) <= least_shared_bytes;
    if (!is_short && !(needs.tie && can_join(id, axis, *needs.tie))) return needs;
    result_.held.insert(id);
    return derive_fragment(id, axis);
  }

  /// Nothing unless the reduction can take its terms from the trips of a loop.
  std::optional<Needs> derive_looping(NodeId id) {
    const NodeId terms = graph_[id].operands[0];
    const bool may_loop = graph_[id].as<op::Reduce>()->looped || has_few_terms(graph_, graph_[id]);
    if (!may_loop || !needs_[terms].tie || phases_[terms] != phases_[id]) return std::nullopt;
    Needs needs = needs_[terms];
    Roster::Entry& group = roster_[needs.tie->group];
    const std::optional<Looping> looping = plan_looping(graph_, id, *needs.tie, group.space, options_);
    if (!looping || group.space.loop.value_or(looping->loop) != looping->loop || has_pieces(component_of(id)))
      return std::nullopt;
    LineSpace space = group.space;
    space.loop = looping->loop;
    const int64_t carried = group.carried_bytes + looping->carried_bytes;
    if (!fits_registers(needs.tie->fragments, space.unrolled_count(), carried) ||
        !cover(temporary_for(id), looping->tie, space, most_store_parts * space.unrolled_count(), options_))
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
      const bool is_near = component_of(id) == component || phases_[id].setup;
      if (is_near && !node.as<op::View>() && !node.as<op::Map>() && pieces_in(id) > 1) return true;
    }
    return std::ranges::any_of(graph_.outputs, [&](const Output& output) {
      return component_of(output.value) == component &&
             pieces_of(result_.sequence, output.port, options_).size() > 1;
    });
  }

  Needs derive_serial(NodeId id, int axis) {
    const Node& node = graph_[id];
    const int64_t length = graph_[node.operands[0]].shape[axis];
    if (node.as<op::Reduce>()->serial) return detached_operands(id);
    std::vector<Use> uses;
    for (const NodeId operand : node.operands) {
      Indices at = coordinates_of(node.shape);
      for (int64_t i = 0; i < (needs_[operand].tie ? length : 1); ++i) {
        at[axis] = i;
        uses.push_back({operand, at});
      }
    }
    return combine(id, uses);
  }

  Needs derive_fragment(NodeId id, int axis) {
    const Node& node = graph_[id];
    const bool reduces = node.as<op::Reduce>() != nullptr;
    const Shape& shape = graph_[node.operands[0]].shape;
    Needs needs = combine(id, plain_uses(node));
    const Pruning pruning = pruning_of(node);
    if (needs.tie && (pruning.parts > 1 || !can_join(id, axis, *needs.tie))) needs = detached_operands(id);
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
                : reduces ? roster_.join_or_open(phases_[id], component_of(id), lines, shape[axis])
                          : roster_.open(phases_[id], component_of(id), lines);
    ++roster_[tie.group].fragments;
    if (!reduces) roster_[tie.group].reduction = 0;
    needs.tie = tie;
    return needs;
  }

  bool can_join(NodeId id, int axis, const Tie& tie) {
    const Roster::Entry& group = roster_[tie.group];
    const auto copies = fragments_to_join(graph_[graph_[id].operands[0]].shape, axis, tie, group.space);
    if (!copies || *copies > most_unrolled_lines || group.fragments >= most_fragments) return false;
    // A third transform of a line that fills the registers would spill.
    return fits_registers({id}, *copies, group.carried_bytes) ||
           (group.fragments == 1 && !group.space.loop && is_single_line({id}, *copies));
  }

  /// A line may have all of a workgroup to itself, and be longer than `fits_registers` allows.
  static bool is_single_line(const std::vector<NodeId>& fragments, int64_t copies) {
    return fragments.size() == 1 && copies == 1;
  }

  bool fits_registers(const std::vector<NodeId>& fragments, int64_t copies, int64_t carried_bytes) const {
    int64_t bytes = carried_bytes;
    for (const NodeId id : fragments) {
      const auto* transform = graph_[id].as<op::Transform>();
      if (transform != nullptr)
        bytes += copies * graph_[id].shape[transform->axis] * element_bytes(graph_[id].type);
    }
    return bytes <= fragment_capacity(Type::C64, options_) * element_bytes(Type::C64);
  }

  /// The needs of a value made from `uses`. It keeps the tie of the largest kernel that it can, and cuts the
  /// others.
  Needs combine(NodeId id, const std::vector<Use>& uses) {
    while (true) {
      Needs needs = tie_together(id, uses);
      if (fits_bindings(needs.reads)) return needs;
      const Use widest = std::ranges::max(uses, {}, [&](const Use& use) { return needs_[use.value].reads.size(); });
      if (needs_[widest.value].reads.size() <= 1) return needs;
      keep_in_memory(widest.value);
    }
  }

  Needs tie_together(NodeId id, const std::vector<Use>& uses) {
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
      if (unite(*needs.tie, tie)) {
        kept.insert(value);
      } else if (same_kernel) {
        return detached_operands(id);
      }
    }
    for (const Use& use : uses) needs.add_memory(seen_from(phases_[id], use.value, kept.contains(use.value)));
    return !needs.tie || roster_.may_follow(needs.tie->group, needs.after) ? needs : detached_operands(id);
  }

  /// A total is carried once for each place at which it is read, so it keeps to one.
  static bool meet_in_one_trip(const Tie& a, const Tie& b) {
    if (a.carry != Carry::Total && b.carry != Carry::Total) return true;
    return a.carry == b.carry && a.line == b.line && a.position && a.position == b.position;
  }

  /// Makes `tie` cover `other` too, by merging their kernels and unrolling the short axes on which they differ.
  bool unite(Tie& tie, const Tie& other) {
    Roster::Entry& group = roster_[tie.group];
    const Roster::Entry& second = roster_[other.group];
    const bool merges = &group != &second;
    const bool alike = group.order < 0 && second.order < 0 && group.space.extents == second.space.extents;
    if (merges && (!alike || group.fragments + second.fragments > most_fragments)) return false;
    if (!meet_in_one_trip(tie, other)) return false;
    LineSpace space = group.space;
    if (!space.loop) space.loop = second.space.loop;
    for (size_t axis = 0; axis < space.extents.size(); ++axis) {
      space.unrolled[axis] =
          space.unrolled[axis] || second.space.unrolled[axis] || tie.line[axis] != other.line[axis];
    }
    Tie both = tie;
    both.absorb(other);
    const int64_t copies = space.unrolled_count();
    const int64_t carried = (group.carried_bytes + (merges ? second.carried_bytes : 0));
    if (space.loop && (space.unrolled[space.loop->axis] || second.space.loop.value_or(*space.loop) != *space.loop))
      return false;
    if (copies > most_unrolled_lines ||
        !(fits_registers(both.fragments, copies, carried) || is_single_line(both.fragments, copies)))
      return false;
    if (merges) roster_.merge(tie.group, other.group);
    group.space = space;
    for (size_t axis = 0; axis < space.extents.size(); ++axis) {
      if (space.unrolled[axis]) both.line[axis] = 0;
    }
    tie = both;
    return true;
  }

  /// A fragment's table, a store, and an array that lies in pieces each need room too.
  bool fits_bindings(const std::set<NodeId>& reads) const {
    int64_t bindings = options_.limits.max_bindings < 16 ? 3 : 5;
    int64_t push_bytes = 0;
    int images = 0;
    for (const NodeId id : reads) {
      const int tensor = result_.homes[id].tensor;
      if (tensor >= 0 && result_.sequence.tensors[tensor].image) ++images;
      if (graph_[id].as<op::Param>()) {
        push_bytes += sizeof(double);
      } else {
        bindings += std::min<int64_t>(pieces_in(id), 2);
      }
    }
    return bindings <= options_.limits.max_bindings && images < most_images && push_bytes <= push_constant_bytes;
  }

  /// The pieces that a value's memory would come in.
  int64_t pieces_in(NodeId id) const {
    const int tensor = result_.homes[id].tensor;
    if (tensor >= 0 && tensor < std::ssize(graph_.ports))
      return std::ssize(pieces_of(result_.sequence, tensor, options_));
    return static_cast<int64_t>(std::ceil(bytes_in(id) / static_cast<double>(piece_bytes(options_.limits))));
  }

  /// A gather may have to bind every piece that its source is computed from.
  bool is_too_wide_to_gather(NodeId id) const {
    int64_t pieces = 0;
    for (const NodeId read : needs_[id].reads) pieces += pieces_in(read);
    return pieces > options_.limits.max_bindings - 3 && pieces > pieces_in(id) + 2;
  }

  double bytes_in(NodeId id) const {
    return static_cast<double>(element_count(graph_[id].shape)) * element_bytes(graph_[id].type);
  }

  /// All of setup is one, so that its small tables share kernels.
  NodeId component_of(NodeId id) const { return phases_[id].setup ? -1 : components_[id]; }

  /// No kernel spans two phases.
  const Needs& visible(NodeId id, Phase phase) { return phases_[id] == phase ? needs_[id] : detached(id); }

  Needs seen_from(Phase phase, NodeId id, bool keeps_tie) {
    Needs needs = keeps_tie ? visible(id, phase) : detached(id);
    if (phases_[id] != phase) needs.after = -1;
    return needs;
  }

  Needs detached_operands(NodeId id) {
    Needs needs;
    for (const NodeId operand : graph_[id].operands) needs.add_memory(seen_from(phases_[id], operand, false));
    return needs;
  }

  /// The needs of a value for a user in another kernel.
  const Needs& detached(NodeId id) {
    if (!needs_[id].tie) return needs_[id];
    if (!detached_.contains(id)) {
      std::map<NodeId, CutPlan> plans;
      plan_cut(id, plans);
      apply_cut(id, plans);
    }
    return detached_.at(id);
  }

  /// From now on every user reads the value by way of memory.
  void cut(NodeId id) { needs_[id] = Needs(detached(id)); }

  struct CutPlan {
    double bytes;
    bool here;
  };

  double plan_cut(NodeId id, std::map<NodeId, CutPlan>& plans) {
    if (!needs_[id].tie) return 0;
    if (const auto known = plans.find(id); known != plans.end()) return known->second.bytes;
    const Tie& tie = *needs_[id].tie;
    const bool written = result_.homes[id].tensor >= 0 || offers_[id].tensor >= 0;
    // Each user reads it, and they share the cost of writing it.
    const double here = bytes_in(id) * (written ? 1 : 1 + 1.0 / uses_[id]);
    if (written || tie.fragments == std::vector{id}) return (plans[id] = {here, true}).bytes;
    double earlier = 0;
    for (const NodeId operand : graph_[id].operands) earlier += plan_cut(operand, plans);
    if (graph_[id].as<op::Reduce>()) earlier *= 2;
    // A kernel of several transforms is busy enough to leave a last product to the next one.
    const bool compute_bound =
        roster_[tie.group].fragments > 1 && graph_[id].operation == Operation(op::Map{Function::Mul});
    const bool better = (compute_bound ? here < earlier : here <= earlier) && can_store(tie, temporary_for(id));
    return (plans[id] = {better ? here : earlier, better}).bytes;
  }

  void apply_cut(NodeId id, const std::map<NodeId, CutPlan>& plans) {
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

  bool can_store(const Tie& tie, const kernel::Tensor& tensor) {
    const LineSpace& space = roster_[tie.group].space;
    return cover(tensor, tie, space, most_store_parts * space.unrolled_count(), options_).has_value();
  }

  kernel::Tensor temporary_for(NodeId id) const {
    const std::string name = fmt::format("t{}", result_.sequence.tensors.size() - graph_.ports.size());
    kernel::Tensor tensor = kernel::make_tensor(name, Role::Scratch, storage_for(id), graph_[id].shape);
    tensor.span = graph_[id].span;
    return tensor;
  }

  /// A copy of a narrow array is as narrow.
  Storage storage_for(NodeId id) const {
    const bool is_copy = graph_[id].as<op::Stored>() && graph_[graph_[id].operands[0]].as<op::View>();
    const auto* source = is_copy ? graph_[graph_[graph_[id].operands[0]].operands[0]].as<op::Argument>() : nullptr;
    const bool is_narrow = source != nullptr && stored_bytes(result_.sequence.tensors[source->port]) < 4;
    return is_narrow ? graph_.ports[source->port].storage : storage_of(graph_[id].type);
  }

  int add_temporary(NodeId id) { return result_.sequence.add(temporary_for(id)); }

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
      if (plain && exact && !phases_[value].setup) return port;
    }
    return add_temporary(id);
  }

  /// Has some kernel of `phase` write the value to the tensor, and returns its group.
  int add_sink(NodeId id, int tensor, Phase phase, NodeId component, bool overwrites = false) {
    std::optional<Tie> tie = visible(id, phase).tie;
    if (tie && tie->fragments != std::vector{id} && !can_store(*tie, result_.sequence.tensors[tensor]))
      tie = detached(id).tie;
    const int group = tie ? tie->group : roster_.join_or_open(phase, component, graph_[id].shape, 0);
    roster_[group].sinks.push_back({id, tensor, tie, overwrites});
    return group;
  }

  /// The tie of a value's texels, if the kernel that makes the value can do all the channels of one in one thread.
  std::optional<Tie> tie_of_texels(const Tie& elements, const kernel::Tensor& image) {
    const LineSpace before = roster_[elements.group].space;
    const std::vector<Indices> channels = stored_together(image);
    Tie tie = elements.through(channels[0]);
    const bool united = std::all_of(channels.begin() + 1, channels.end(),
                                    [&](const Indices& at) { return unite(tie, elements.through(at)); });
    if (united && can_store(tie, image)) return tie;
    roster_[tie.group].space = before;
    return std::nullopt;
  }

  void add_image_sink(NodeId id, int port, bool overwrites) {
    const Phase phase{.setup = false};
    const kernel::Tensor image = result_.sequence.tensors[port];
    std::optional<Tie> tie = visible(id, phase).tie;
    if (tie) tie = tie_of_texels(*tie, image);
    if (!tie) detached(id);
    const int group = tie ? tie->group : roster_.join_or_open(phase, components_[id], stored_shape(image), 0);
    roster_[group].sinks.push_back({id, port, tie, overwrites});
  }

  /// Returns the needs of reading the value back.
  Needs store(NodeId id) {
    Grouping::Home& home = result_.homes[id];
    if (home.tensor < 0) home = offers_[id];
    if (home.tensor < 0) {
      home.tensor = add_temporary(id);
      home.group = add_sink(id, home.tensor, phases_[id], component_of(id));
    }
    return {.after = home.group < 0 ? needs_[id].after : roster_.seal(home.group), .reads = {id}};
  }

  void keep_in_memory(NodeId id) {
    const Node& node = graph_[id];
    const bool repeats = node.as<op::View>() && bytes_in(id) > bytes_in(node.operands[0]);
    if (repeats) keep_in_memory(node.operands[0]);
    needs_[id] = repeats ? detached_operands(id) : store(id);
  }

  void add_output(NodeId id, int port) {
    if (result_.homes[id].tensor == port) return;
    const auto placement = options_.placements.find(graph_.ports[port].name);
    const bool replaces = placement != options_.placements.end() && !placement->second.replaces.empty();
    if (result_.sequence.tensors[port].image) return add_image_sink(id, port, replaces);
    const int group = add_sink(id, port, {.setup = false}, components_[id], replaces);
    const bool exact = graph_.ports[port].storage == storage_of(graph_[id].type);
    if (exact && !replaces && needs_[id].tie && roster_.find(group) == roster_.find(needs_[id].tie->group))
      offers_[id] = {port, group};
  }

  /// A variable that keeps another's old value, as momentum needs, is stored by the kernel that replaces that
  /// value.
  void add_delayed(NodeId old, int tensor, Phase body, NodeId component) {
    if (const auto update = updates_.find(old); update != updates_.end() && phases_[old] == body) {
      std::vector<Sink>& sinks = roster_[update->second].sinks;
      const std::optional<Tie> tie = std::ranges::find(sinks, result_.homes[old].tensor, &Sink::tensor)->tie;
      sinks.push_back({old, tensor, tie, true});
    } else {
      add_sink(old, tensor, body, component, true);
    }
  }

  int close_loop(NodeId id, const op::Loop& loop) {
    const std::vector<NodeId>& operands = graph_[id].operands;
    const size_t count = operands.size() / 2;
    const Phase body{phases_[id].setup, loop.loop};
    std::vector<std::pair<NodeId, int>> delayed;
    for (size_t slot = 0; slot < count; ++slot) {
      const NodeId carried = operands[slot];
      const int tensor = result_.homes[carried].tensor;
      roster_.seal(add_sink(graph_[carried].operands[0], tensor, phases_[id], component_of(id)));
      const NodeId next = operands[count + slot];
      if (result_.homes[next].tensor == tensor) continue;
      if (graph_[next].as<op::Carried>()) {
        delayed.emplace_back(next, tensor);
      } else {
        updates_[carried] = add_sink(next, tensor, body, component_of(id), true);
      }
    }
    for (const auto& [next, tensor] : delayed) add_delayed(next, tensor, body, component_of(id));
    const int until = loop.until < 0 ? -1 : result_.homes[operands[loop.until]].tensor;
    return roster_.close_loop(body, phases_[id], component_of(id), loop.count, until);
  }

  const Graph& graph_;
  const Options& options_;
  std::vector<Phase> phases_;
  std::vector<NodeId> components_;
  std::vector<int> uses_;
  std::vector<Needs> needs_;
  std::map<NodeId, Needs> detached_;
  std::vector<Grouping::Home>
      offers_;                     ///< An output that holds the value exactly, and so can stand in for a temporary.
  std::map<NodeId, int> updates_;  ///< By loop variable: the group that stores its next value.
  Roster roster_;
  Grouping result_;
};

}  // namespace

Grouping form_groups(const Graph& graph, const Options& options, const std::set<NodeId>& apart) {
  return Grouper(graph, options).run(apart);
}

}  // namespace faltung
