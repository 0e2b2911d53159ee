#include "passes/lower/team.h"

#include <algorithm>

#include "compiler/arithmetic.h"

namespace faltung {

Grid::Grid(const kernel::Schedule& schedule, const std::vector<Interval>& lines) : digits(schedule.grid) {
  Shape remaining;
  for (size_t axis = 0; axis < lines.size(); ++axis)
    remaining.push_back(ceil_div(lines[axis].size(), schedule.block[axis]));
  for (auto& [axis, count] : digits) {
    count = count == 0 ? remaining[axis] : std::min(count, remaining[axis]);
    remaining[axis] = ceil_div(remaining[axis], count);
    groups *= count;
  }
}

std::optional<std::array<uint32_t, 3>> Grid::fold(const Limits& limits) const {
  if (groups > INT32_MAX) return std::nullopt;
  std::array<uint32_t, 3> size{};
  int64_t rest = groups;
  for (size_t axis = 0; axis < 3; ++axis) {
    const int64_t layers = ceil_div(rest, limits.max_groups[axis]);
    size[axis] = static_cast<uint32_t>(ceil_div(rest, layers));
    rest = layers;
  }
  return rest == 1 ? std::optional(size) : std::nullopt;
}

Team::Team(scalar::Builder& builder, IndexCode& indices, const kernel::Schedule& schedule,
           const std::vector<Interval>& lines, const Limits& limits)
    : builder_(builder), indices_(indices), schedule_(schedule) {
  const Index thread = indices.variable(builder.thread(), {0, schedule.threads() - 1});
  inner_ = name(thread % schedule.abreast);
  member_ = name(thread / schedule.abreast % schedule.team);
  outer_ = name(thread / (schedule.abreast * schedule.team));
  if (!member_.is_constant()) member_variables_[member_.variables()[0]] = member_.bounds();
  const Grid grid(schedule, lines);
  locate(grid, *grid.fold(limits), lines);
}

Index Team::name(const Index& index) {
  return index.is_constant() ? index : indices_.variable(indices_.value(index), index.bounds());
}

void Team::locate(const Grid& grid, const std::array<uint32_t, 3>& size, const std::vector<Interval>& lines) {
  Index group = 0;
  for (int axis = 2; axis >= 0; --axis)
    group = group * size[axis] + indices_.variable(builder_.group(axis), {0, size[axis] - 1});
  require(line_exists_, {group, grid.groups});

  Shape weights = schedule_.block;
  for (const Interval range : lines) line_.emplace_back(range.low);
  for (const auto& [axis, count] : grid.digits) {
    line_[axis] = line_[axis] + name(group % count) * weights[axis];
    weights[axis] *= count;
    group = group / count;
  }
  Index local = outer_ * schedule_.abreast + inner_;
  for (const int axis : schedule_.order) {
    line_[axis] = line_[axis] + local % schedule_.block[axis];
    local = local / schedule_.block[axis];
    if (line_[axis].bounds().high <= lines[axis].high) continue;
    require(line_exists_, {line_[axis], lines[axis].high + 1});
    line_[axis] = name(min(line_[axis], lines[axis].high));
  }
}

std::vector<Slot> Team::deal(int64_t count) {
  std::vector<Slot> slots;
  for (int64_t first = 0; first < count; first += size()) {
    Slot slot{member_ + first, {}};
    if (first + size() > count) {
      slot = {name(min(slot.position, count - 1)), {{member_, count - first}}};
      if (!slot.position.is_constant()) member_variables_[slot.position.variables()[0]] = slot.position.bounds();
    }
    slots.push_back(std::move(slot));
  }
  return slots;
}

std::vector<Slot> Team::deal_runs(int64_t count, int64_t run) {
  std::vector<Slot> slots;
  for (const Slot& whole : deal(ceil_div(count, run))) {
    for (int64_t i = 0; i < run; ++i) {
      Slot slot{whole.position * run + i, whole.active};
      require(slot.active, {slot.position, count});
      if (!never(slot.active)) slots.push_back(std::move(slot));
    }
  }
  return slots;
}

std::optional<int64_t> Team::position_for(const Index& position, int64_t member) const {
  Index value;
  const Index result = position.substitute([&](int id) -> const Index* {
    const auto variable = member_variables_.find(id);
    if (variable == member_variables_.end()) return nullptr;
    value = std::min(member + variable->second.low, variable->second.high);
    return &value;
  });
  return result.is_constant() ? std::optional(result.offset()) : std::nullopt;
}

}  // namespace faltung
