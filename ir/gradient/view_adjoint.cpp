// Each element of a view's source gets the sum over the places that read it. Where the index function can be
// inverted, that is views and sums, which fuse and give the same bits on every run. Otherwise it is a scatter.
#include <algorithm>

#include "base/arithmetic.h"
#include "ir/gradient/adjoints.h"
#include "ir/scatter.h"
#include "ir/solve.h"

namespace faltung {
namespace {

/// Clear of the variables that the solver makes.
constexpr int first_target = 64;

/// g[i] is to be added at `at(i)`.
struct Spread {
  Array g;
  Indices at;
};

/// Drops the part of each axis that a guard on that axis alone rules out.
Spread crop(const Spread& spread, const Guard& guard) {
  Shape shape = spread.g.shape();
  std::vector<int64_t> begin(shape.size()), end = shape;
  for (const auto& [index, extent] : guard) {
    if (index.terms().size() != 1 || !is_affine(index) || std::abs(index.terms()[0].factor) != 1) continue;
    const int axis = index.variables()[0];
    const int64_t first = index.terms()[0].factor > 0 ? -index.offset() : index.offset() - extent + 1;
    begin[axis] = std::clamp(first, begin[axis], end[axis] - 1);
    end[axis] = std::clamp(first + extent, begin[axis] + 1, end[axis]);
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = end[axis] - begin[axis];
  Indices from = coordinates_of(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) from[axis] = from[axis] + begin[axis];
  return {view(spread.g, shape, from), substitute(spread.at, from)};
}

Array sum_broadcasts(const Spread& spread) {
  std::vector<int> axes;
  for (int axis = 0; axis < spread.g.rank(); ++axis) {
    const auto uses = [&](const Index& index) { return index.depends_on(axis); };
    if (spread.g.extent(axis) > 1 && std::ranges::none_of(spread.at, uses)) axes.push_back(axis);
  }
  return axes.empty() ? spread.g : reduce(Reduction::Sum, {spread.g}, axes);
}

/// Over the leading axes of `terms`, which leaves `shape`.
Array sum_leading(Array terms, const Shape& shape) {
  const int count = terms.rank() - static_cast<int>(shape.size());
  if (count == 0) return terms;
  std::vector<int> axes(count);
  for (int axis = 0; axis < count; ++axis) axes[axis] = axis;
  Indices at = coordinates_of(shape);
  at.insert(at.begin(), count, Index(0));
  return view(reduce(Reduction::Sum, {terms}, axes), shape, at);
}

/// `shifts` gives each equation's target its least value.
Array sum_solution(Array g, const Solution& solution, const std::vector<Equation>& equations,
                   const std::vector<int64_t>& shifts, const Shape& shape) {
  Shape joint;
  for (const Unknown unknown : solution.free) joint.push_back(unknown.extent);
  joint.insert(joint.end(), shape.begin(), shape.end());
  const Indices coordinates = coordinates_of(joint);
  Indices values(first_target + shape.size());
  Guard guard;
  for (size_t i = 0; i < solution.free.size(); ++i) values[solution.free[i].id] = coordinates[i];
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    values[first_target + axis] = coordinates[solution.free.size() + axis] - shifts[axis];
    require(guard, {values[first_target + axis], equations[axis].extent});
  }
  for (Condition& condition : substitute(solution.guard, values)) require(guard, std::move(condition));
  return sum_leading(view(g, joint, substitute(solution.apply(coordinates_of(g.shape())), values), guard), shape);
}

std::optional<Array> invert(const Spread& spread, const Shape& shape) {
  std::vector<Equation> equations;
  std::vector<int64_t> shifts;
  for (const Index& index : spread.at) {
    const Interval range = index.bounds();
    const int target = first_target + static_cast<int>(equations.size());
    equations.push_back({index - range.low, Index::variable(target, {0, range.size() - 1}), range.size()});
    shifts.push_back(range.low);
  }
  std::optional<Array> total;
  for (const Solution& solution : solve_by_cases(spread.g.shape(), equations)) {
    const Array part = sum_solution(spread.g, solution, equations, shifts, shape);
    total = total ? *total + part : part;
  }
  return total;
}

/// Inverts one axis that reads one axis and has it to itself, such as a padded one. The cases then add up over
/// the axes, where together they would multiply.
bool invert_an_axis(Spread& spread, const Shape& shape) {
  for (size_t source = 0; source < shape.size(); ++source) {
    const std::vector<int> used = spread.at[source].variables();
    if (is_affine(spread.at[source]) || used.size() != 1) continue;
    const int axis = used[0];
    if (std::ranges::count_if(spread.at, [&](const Index& index) { return index.depends_on(axis); }) > 1) continue;
    Indices at = coordinates_of(spread.g.shape());
    at[axis] = spread.at[source];
    const std::optional<Array> g = invert({spread.g, at}, with_extent(spread.g.shape(), axis, shape[source]));
    if (!g) continue;
    spread.g = *g;
    spread.at[source] = coordinates_of(g->shape())[axis];
    return true;
  }
  return false;
}

/// Frames that overlap, at `hop i + j`: those at the same j / hop do not, so each such layer has an inverse.
std::optional<Array> invert_frames(const Spread& spread, const Shape& shape) {
  for (size_t source = 0; source < shape.size(); ++source) {
    const Index& index = spread.at[source];
    if (!is_affine(index) || index.terms().size() != 2) continue;
    const auto [within, frame] = std::minmax(index.terms()[0], index.terms()[1],
                                             [](const auto& a, const auto& b) { return a.factor < b.factor; });
    const int64_t hop = frame.factor, length = within.atom->bounds.size();
    if (within.factor != 1 || length <= hop) continue;
    const Index layer = coordinates_of(spread.g.shape())[within.atom->number] / hop;
    Spread layered = spread;
    layered.at.insert(layered.at.begin(), layer);
    Shape layers = shape;
    layers.insert(layers.begin(), ceil_div(length, hop));
    // Within its layer, an index is as if the frames were only a hop long.
    const Index shortened = index - layer * hop;
    const int axis = static_cast<int>(source) + 1;
    layered.at[axis] = shortened - shortened.bounds().low;
    const std::optional<Array> apart = invert(layered, with_extent(layers, axis, shortened.bounds().size()));
    if (!apart) continue;
    Indices at = coordinates_of(layers);
    at[axis] = at[axis] - at[0] * hop - shortened.bounds().low;
    return sum_leading(view(*apart, layers, at, {{at[axis], apart->extent(axis)}}), shape);
  }
  return std::nullopt;
}

}  // namespace

Array view_adjoint(const op::View& seen, const Shape& source, Array g) {
  g = view(g, g.shape(), coordinates_of(g.shape()), seen.guard);
  const auto* guarded = g.node().as<op::View>();
  Spread spread = crop({g, seen.at}, guarded ? Guard(guarded->guard) : Guard());
  spread.g = sum_broadcasts(spread);
  while (invert_an_axis(spread, source)) continue;
  if (const std::optional<Array> inverse = invert(spread, source)) return *inverse;
  if (const std::optional<Array> inverse = invert_frames(spread, source)) return *inverse;
  Guard inside;
  for (size_t axis = 0; axis < source.size(); ++axis) require(inside, {spread.at[axis], source[axis]});
  return scatter({Combine::Add, spread.at, {}, inside}, zeros(*g.graph, g.type(), source), spread.g, {});
}

}  // namespace faltung
