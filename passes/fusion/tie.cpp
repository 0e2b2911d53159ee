#include "passes/fusion/tie.h"

#include <algorithm>

#include "compiler/array.h"
#include "passes/kernel/accesses.h"

namespace faltung {
namespace {

template <class T>
void insert_new(std::vector<T>& list, const T& item) {
  if (std::ranges::find(list, item) == list.end()) list.push_back(item);
}

bool any_depends(const Indices& indices, int id) {
  return std::ranges::any_of(indices, [id](const Index& index) { return index.depends_on(id); });
}

std::vector<Equation> line_equations(const Tie& tie, const LineSpace& space) {
  std::vector<Equation> equations;
  for (int axis = 0; axis < std::ssize(space.extents); ++axis) {
    const int64_t extent = space.extents[axis];
    const Index target = Index::variable(kernel::line_id(axis), {0, extent - 1});
    if (!space.unrolled[axis]) equations.push_back({tie.line[axis], target, extent});
  }
  return equations;
}

Equation position_equation(const Index& position, int64_t length) {
  return {position % length, kernel::position(length), length};
}

/// Gives the unknowns the digits of `number`.
void define_digits(Solution& solution, const std::vector<Unknown>& unknowns, const Index& number) {
  Shape extents;
  for (const Unknown unknown : unknowns) extents.push_back(unknown.extent);
  const Indices digits = unflatten(number, extents);
  for (size_t i = 0; i < unknowns.size(); ++i) solution.define(unknowns[i].id, digits[i]);
}

/// One part for each value of the free variables.
Cover unroll(const Solution& solution, int64_t extent) {
  Cover result{extent, {}};
  for (int64_t i = 0; i < solution.free_count(); ++i) {
    Solution part = solution;
    define_digits(part, solution.free, i);
    part.guard = part.apply(part.guard);
    if (!never(part.guard)) result.parts.push_back(std::move(part));
  }
  return result;
}

/// How far one step of an unknown moves in the array. Of two steps, at most one crosses a seam.
int64_t stride_of(Unknown unknown, const Index& address) {
  const auto at = [&](Index value) {
    return address.substitute([&, zero = Index(0)](int id) { return id == unknown.id ? &value : &zero; }).offset();
  };
  const int64_t first = std::abs(at(1) - at(0));
  return unknown.extent > 2 ? std::min(first, std::abs(at(2) - at(1))) : first;
}

/// Plain order is worth an exchange only for about as many elements as the tile has. With `in_pairs`, two
/// neighbours that are the parts of one of its numbers stay with one thread.
std::optional<Cover> cover_in_order(const Solution& solution, const Shape& shape, const Tie& tie,
                                    int64_t most_parts, bool in_pairs) {
  const Indices uniform = solution.apply(tie.uniform);
  std::vector<Unknown> along = solution.free;
  std::erase_if(along, [&](Unknown unknown) { return any_depends(uniform, unknown.id); });
  const Index address = flatten(solution.apply(coordinates_of(shape)), shape);
  std::ranges::stable_sort(along, std::greater(), [&](Unknown unknown) { return stride_of(unknown, address); });
  int64_t extent = 1;
  for (const Unknown unknown : along) extent *= unknown.extent;
  if (extent > 4 * tie.length + 4) return std::nullopt;
  const int64_t run = in_pairs && extent == 2 * tie.length ? 2 : 1;
  Cover result{extent / run, {}};
  for (int64_t i = 0; i < run; ++i) {
    Solution part = solution;
    define_digits(part, along, kernel::position(result.extent) * run + i);
    if (run * part.free_count() > most_parts) return std::nullopt;
    std::ranges::move(unroll(part, result.extent).parts, std::back_inserter(result.parts));
  }
  return result;
}

/// As a plane's transform does, which comes out transposed: a warp would write a part of each of many sectors.
bool scatters(const Solution& solution, const Shape& shape, int64_t length) {
  constexpr int64_t warp = 32, sector = 4;
  if (shape.empty() || shape.back() < 2 * sector || length < 2 * warp) return false;
  const Index last = solution.apply(coordinates_of(shape).back());
  const Index span = last.substitute(kernel::position_id, warp - 1) - last.substitute(kernel::position_id, 0);
  return last.depends_on(kernel::position_id) && span.is_constant() && std::abs(span.offset()) < sector - 1;
}

/// Whether each number of the tile is two reals of a row, and the next number lies in another row, as in a turned
/// plane.
bool holds_pairs_across(const Solution& solution, const kernel::Tensor& tensor) {
  const Shape& shape = tensor.shape;
  const bool words = tensor.storage == Storage::F32 || tensor.storage == Storage::F64;
  if (!words || tensor.image || shape.empty() || solution.free_count() != 2) return false;
  const Index last = solution.apply(coordinates_of(shape).back());
  return last.depends_on(kernel::position_id) && last.depends_on(solution.free.back().id) &&
         last.substitute(kernel::position_id, 1) == last.substitute(kernel::position_id, 0);
}

/// Whether neighbouring positions store side by side, or else neighbouring lines with the positions far apart.
bool fills_sectors(const Solution& solution, const Shape& shape, const std::vector<Equation>& equations) {
  constexpr int64_t far = 32;
  const Index address = flatten(solution.apply(coordinates_of(shape)), shape);
  const auto stride = [&](const Equation& equation) {
    return equation.target.is_constant() ? 0
                                         : stride_of({equation.target.variables()[0], equation.extent}, address);
  };
  const int64_t along = stride(equations.back());
  return along <= 1 || (along >= far && std::ranges::count(equations, 1, stride) > 0);
}

/// The two halves of a real spectrum, or of a cosine transform, each from the registers that hold them. The last
/// equation is the position's. The parts of a very short line would each be less than a sector.
std::optional<Cover> cover_by_cases(const Shape& shape, const Tie& tie, const std::vector<Equation>& equations,
                                    int64_t most_parts) {
  if (tie.length <= 10) return std::nullopt;
  Cover result{tie.length, {}};
  for (const Solution& solution : solve_by_cases(shape, equations)) {
    if (std::ssize(result.parts) + solution.free_count() > most_parts ||
        !fills_sectors(solution, shape, equations) || any_depends(solution.apply(tie.uniform), kernel::position_id))
      return std::nullopt;
    std::ranges::move(unroll(solution, tie.length).parts, std::back_inserter(result.parts));
  }
  return result.parts.empty() ? std::nullopt : std::optional(result);
}

}  // namespace

Shape LineSpace::spread() const {
  Shape shape = extents;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (unrolled[axis]) shape[axis] = 1;
  }
  return shape;
}

Tie Tie::through(const Indices& at) const {
  Tie result{group, substitute(line, at), {}, std::nullopt, length, tiles};
  for (const Index& index : substitute(uniform, at)) {
    if (!index.is_constant()) insert_new(result.uniform, index);
  }
  if (position) result.position = position->substitute(at);
  if (position && result.position->is_constant()) result.position.reset();
  return result;
}

void Tie::absorb(const Tie& other) {
  for (const Index& index : other.uniform) insert_new(uniform, index);
  // Of several positions, the best to follow is on the latest tile, and there the plainest.
  const auto merit = [](const Tie& tie) {
    const bool rises =
        tie.position && tie.position->substitute([one = Index(1)](int) { return &one; }).offset() < tie.length / 2;
    return std::tuple(tie.position.has_value(), std::ranges::max(tie.tiles), rises,
                      -tie.position.value_or(0).complexity());
  };
  if (merit(other) > merit(*this)) {
    position = other.position;
    length = other.length;
  }
  for (const NodeId tile : other.tiles) insert_new(tiles, tile);
}

bool Tie::uses(int axis) const { return any_depends(line, axis) || any_depends(uniform, axis); }

std::optional<Cover> cover(const kernel::Tensor& tensor, const Tie& tie, const LineSpace& space, int64_t most_parts,
                           Vintage vintage) {
  const Shape shape = stored_shape(tensor);
  std::vector<Equation> equations = line_equations(tie, space);
  std::optional<Cover> from_registers;
  bool in_pairs = false;
  if (tie.position) {
    equations.push_back(position_equation(*tie.position, tie.length));
    const auto solution = solve(shape, equations);
    if (solution && solution->free_count() <= most_parts &&
        !any_depends(solution->apply(tie.uniform), kernel::position_id)) {
      from_registers = unroll(*solution, tie.length);
      in_pairs = vintage >= Vintage::Tenth && holds_pairs_across(*solution, tensor);
      if (!in_pairs && !scatters(*solution, shape, tie.length)) return from_registers;
    }
    // Threads take whole words of a narrow type only in plain order.
    if (!solution && vintage >= Vintage::Ninth && !tensor.image && stored_bytes(tensor) >= 4) {
      if (auto mirrored = cover_by_cases(shape, tie, equations, most_parts)) return mirrored;
    }
    equations.pop_back();
  }
  const auto solution = solve(shape, equations);
  const auto in_order = solution ? cover_in_order(*solution, shape, tie, most_parts, in_pairs) : std::nullopt;
  return in_order ? in_order : from_registers;
}

Cover cover_axis(int64_t extent, const std::optional<Index>& position, int64_t length) {
  const auto solution = position ? solve({extent}, {position_equation(*position, length)}) : std::nullopt;
  if (solution && solution->free_count() <= 4) return unroll(*solution, length);
  return {extent, {{.steps = {{0, kernel::position(extent)}}}}};
}

std::optional<int64_t> tiles_to_join(const Shape& shape, int axis, const Tie& tie, const LineSpace& space) {
  if (tie.uses(axis)) return std::nullopt;
  const Shape lines = with_extent(shape, axis, 1);
  const auto solution = solve(lines, line_equations(tie, space));
  if (!solution || element_count(lines) * 3 / solution->free_count() < element_count(space.spread()) * 2)
    return std::nullopt;
  return solution->free_count();
}

}  // namespace faltung
