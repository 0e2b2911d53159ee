#include "passes/lower/team.h"

#include <algorithm>

#include "base/arithmetic.h"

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

std::optional<std::array<uint32_t, 3>> Grid::in_three_axes(const Limits& limits) const {
  if (groups > INT32_MAX) return std::nullopt;
  std::array<uint32_t, 3> size{};
  if (const auto end = ends(limits)) {
    for (size_t axis = 0; axis < 3; ++axis) size[axis] = count(axis == 0 ? 0 : (*end)[axis - 1], (*end)[axis]);
    return size;
  }
  int64_t rest = groups;
  for (size_t axis = 0; axis < 3; ++axis) {
    const int64_t layers = ceil_div(rest, limits.max_groups[axis]);
    size[axis] = static_cast<uint32_t>(ceil_div(rest, layers));
    rest = layers;
  }
  return rest == 1 ? std::optional(size) : std::nullopt;
}

int64_t Grid::count(size_t first, size_t end) const {
  int64_t product = 1;
  for (size_t i = first; i < end; ++i) product *= digits[i].count;
  return product;
}

std::optional<std::array<size_t, 3>> Grid::ends(const Limits& limits) const {
  const size_t outer =
      digits.rend() - std::ranges::find(digits.rbegin(), digits.rend(), 0, &kernel::GridDigit::axis);
  const size_t all = digits.size();
  for (const std::array<size_t, 3>& end :
       {std::array{outer, all, all}, {std::max<size_t>(outer, 1) - 1, outer, all}}) {
    const std::array size{count(0, end[0]), count(end[0], end[1]), count(end[1], end[2])};
    if (std::ranges::equal(size, limits.max_groups, std::less_equal())) return end;
  }
  return std::nullopt;
}

Team::Team(scalar::Builder& builder, IndexCode& indices, const kernel::Schedule& schedule,
           const std::vector<Interval>& lines, const Limits& limits, const Turns& turns)
    : builder_(builder), indices_(indices), schedule_(schedule), turns_(turns) {
  const Index thread = indices.variable(builder.thread(), {0, schedule.threads() - 1});
  inner_ = name(thread % schedule.abreast);
  member_ = name(thread / schedule.abreast % schedule.team);
  outer_ = name(thread / (schedule.abreast * schedule.team));
  if (!member_.is_constant()) member_variables_[member_.variables()[0]] = member_.bounds();
  locate(Grid(schedule, lines), lines, limits);
}

Index Team::name(const Index& index) {
  return index.is_constant() ? index : indices_.variable(indices_.value(index), index.bounds());
}

scalar::Scalar Team::group_along(int axis, int64_t last) {
  if (turns_.count == 1 || axis != turns_.axis) return builder_.group(axis);
  const scalar::Scalar group = builder_.group(axis) * builder_.integer(turns_.count) + turns_.counter;
  const scalar::Scalar kept = builder_.apply(scalar::Op::UMin, {group, builder_.integer(last)});
  require(line_exists_, {indices_.variable(group - kept, {0, INT32_MAX}), 1});
  return kept;
}

Indices Team::digits_of_group(const Grid& grid, const Limits& limits) {
  const std::array<uint32_t, 3> size = *grid.in_three_axes(limits);
  const auto along = [&](int axis) {
    const int64_t last = size[axis] - 1;
    const bool transposing = schedule_.backwards && last > 0;
    const scalar::Scalar group = group_along(axis, last);
    return indices_.variable(transposing ? builder_.integer(last) - group : group, {0, last});
  };
  Indices digits;
  const auto peel = [&](Index number, size_t end) {
    while (digits.size() < end) {
      const int64_t count = grid.digits[digits.size()].count;
      digits.push_back(name(number % count));
      number = number / count;
    }
  };
  if (const auto ends = grid.ends(limits)) {
    for (int axis = 0; axis < 3; ++axis) peel(along(axis), (*ends)[axis]);
    return digits;
  }
  Index group = 0;
  for (int axis = 2; axis >= 0; --axis) group = group * size[axis] + along(axis);
  require(line_exists_, {group, grid.groups});
  peel(group, grid.digits.size());
  return digits;
}

void Team::locate(const Grid& grid, const std::vector<Interval>& lines, const Limits& limits) {
  const Indices digits = digits_of_group(grid, limits);
  Shape weights = schedule_.block;
  for (const Interval range : lines) line_.emplace_back(range.low);
  for (size_t i = 0; i < digits.size(); ++i) {
    const auto [axis, count] = grid.digits[i];
    line_[axis] = line_[axis] + digits[i] * weights[axis];
    weights[axis] *= count;
  }
  first_line_ = line_;
  Index local = outer_ * schedule_.abreast + inner_;
  for (const int axis : schedule_.order) {
    line_[axis] = line_[axis] + local % schedule_.block[axis];
    local = local / schedule_.block[axis];
    if (line_[axis].bounds().high > lines[axis].high) {
      require(line_exists_, {line_[axis], lines[axis].high + 1});
      line_[axis] = name(min(line_[axis], lines[axis].high));
    }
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
