#include "passes/fuse/joins.h"

#include <algorithm>

#include "passes/accesses.h"

namespace faltung {
namespace {

constexpr int64_t most_unrolled_lines = 4;
constexpr int most_fragments = 16;

/// A line may have all of a workgroup to itself, and be longer than `fits_registers` allows.
bool is_single_line(const std::vector<NodeId>& fragments, int64_t copies) {
  return fragments.size() == 1 && copies == 1;
}

/// A total is carried once for each place at which it is read, so it keeps to one.
bool meet_in_one_trip(const Tie& a, const Tie& b) {
  if (a.carry != Carry::Total && b.carry != Carry::Total) return true;
  return a.carry == b.carry && a.line == b.line && a.position && a.position == b.position;
}

}  // namespace

bool Joins::can_join(NodeId id, int axis, const Tie& tie) {
  const Roster::Entry& group = roster_[tie.group];
  const auto copies = fragments_to_join(graph_[graph_[id].operands[0]].shape, axis, tie, group.space);
  if (!copies || *copies > most_unrolled_lines || group.fragments >= most_fragments) return false;
  // A third transform of a line that fills the registers would spill.
  return room_.fits_registers({id}, *copies, group.carried_bytes) ||
         (group.fragments == 1 && !group.space.loop && is_single_line({id}, *copies));
}

bool Joins::unite(Tie& tie, const Tie& other) {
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
      !(room_.fits_registers(both.fragments, copies, carried) || is_single_line(both.fragments, copies)))
    return false;
  if (merges) roster_.merge(tie.group, other.group);
  group.space = space;
  for (size_t axis = 0; axis < space.extents.size(); ++axis) {
    if (space.unrolled[axis]) both.line[axis] = 0;
  }
  tie = both;
  return true;
}

bool Joins::can_store(const Tie& tie, const kernel::Tensor& tensor) {
  const LineSpace& space = roster_[tie.group].space;
  return cover(tensor, tie, space, most_store_parts * space.unrolled_count(), options_).has_value();
}

std::optional<Tie> Joins::tie_of_texels(const Tie& elements, const kernel::Tensor& image) {
  const LineSpace before = roster_[elements.group].space;
  const std::vector<Indices> channels = stored_together(image);
  Tie tie = elements.through(channels[0]);
  const bool united = std::all_of(channels.begin() + 1, channels.end(),
                                  [&](const Indices& at) { return unite(tie, elements.through(at)); });
  if (united && can_store(tie, image)) return tie;
  roster_[tie.group].space = before;
  return std::nullopt;
}

}  // namespace faltung
