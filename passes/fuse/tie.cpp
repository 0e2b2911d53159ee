#include "passes/fuse/tie.h"

#include <algorithm>
#include <ranges>

#include "ir/array.h"
#include "passes/accesses.h"
#include "passes/costs.h"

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
    const bool loops = space.loop && space.loop->axis == axis;
    const int64_t extent = loops ? space.loop->runs : space.extents[axis];
    if (loops && tie.carry != Carry::Total) {
      equations.push_back({tie.line[axis], space.loop->line(), space.loop->reach()});
    } else if (!space.unrolled[axis]) {
      equations.push_back({tie.line[axis], Index::variable(kernel::line_id(axis), {0, extent - 1}), extent});
    }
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

/// The part whose free variables are the digits of `number`, unless it is empty.
void add_part(Cover& cover, const Solution& solution, int64_t number) {
  Solution part = solution;
  define_digits(part, solution.free, number);
  part.guard = part.apply(part.guard);
  if (!never(part.guard)) cover.parts.push_back(std::move(part));
}

/// One part for each value of the free variables.
Cover unroll(const Solution& solution, int64_t extent) {
  Cover result{extent, {}};
  for (int64_t i = 0; i < solution.free_count(); ++i) add_part(result, solution, i);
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

/// Plain order is worth an exchange only for about as many elements as the fragment has. If it has two for each of
/// the fragment's numbers, `paired_run` neighbours stay with one thread.
std::optional<Cover> cover_in_order(const Solution& solution, const Shape& shape, const Tie& tie,
                                    int64_t most_parts, int64_t paired_run) {
  const Indices uniform = solution.apply(tie.uniform);
  std::vector<Unknown> along = solution.free;
  std::erase_if(along, [&](Unknown unknown) { return any_depends(uniform, unknown.id); });
  const Index address = flatten(solution.apply(coordinates_of(shape)), shape);
  std::ranges::stable_sort(along, std::greater(), [&](Unknown unknown) { return stride_of(unknown, address); });
  int64_t extent = 1;
  for (const Unknown unknown : along) extent *= unknown.extent;
  if (extent > 4 * tie.length + 4) return std::nullopt;
  const int64_t run = extent == 2 * tie.length ? paired_run : 1;
  Cover result{extent / run, {}};
  std::vector<Solution> neighbours(run, solution);
  for (int64_t i = 0; i < run; ++i) define_digits(neighbours[i], along, kernel::position(result.extent) * run + i);
  const int64_t runs = neighbours[0].free_count();
  if (run * runs > most_parts) return std::nullopt;
  // Stores join only if no other fragment is computed between them.
  for (int64_t number = 0; number < runs; ++number) {
    for (const Solution& neighbour : neighbours) add_part(result, neighbour, number);
  }
  return result;
}

/// As a plane's transform does, which comes out transposed: a warp would write a part of each of many sectors.
bool scatters(const Solution& solution, const Shape& shape, int64_t length, const Machine& machine) {
  const int64_t warp = machine.lanes, sector = machine.sector_bytes / element_bytes(Type::C64);
  if (shape.empty() || shape.back() < 2 * sector || length < 2 * warp) return false;
  const Index last = solution.apply(coordinates_of(shape).back());
  const Index span = last.substitute(kernel::position_id, warp - 1) - last.substitute(kernel::position_id, 0);
  return last.depends_on(kernel::position_id) && span.is_constant() && std::abs(span.offset()) < sector - 1;
}

bool holds_words(const kernel::Tensor& tensor) {
  return (tensor.storage == Storage::F32 || tensor.storage == Storage::F64) && !tensor.image &&
         !tensor.shape.empty();
}

/// Whether each number of the fragment is two reals of a row, and the next number lies in another row, as in a
/// transposing plane.
bool holds_pairs_across(const Solution& solution, const kernel::Tensor& tensor) {
  if (!holds_words(tensor) || solution.free_count() != 2) return false;
  const Index last = solution.apply(coordinates_of(tensor.shape).back());
  return last.depends_on(kernel::position_id) && last.depends_on(solution.free.back().id) &&
         last.substitute(kernel::position_id, 1) == last.substitute(kernel::position_id, 0);
}

/// How many elements of a row one store can take, once the caller has placed the tensor.
int64_t widest_store(const kernel::Tensor& tensor, const Options& options) {
  const int64_t bytes = stored_bytes(tensor);
  const auto placed = options.placements.find(tensor.name);
  if (tensor.role != Role::Output || placed == options.placements.end()) return 16 / bytes;
  const std::vector<int64_t>& strides = placed->second.strides;
  if (!strides.empty() && strides.back() != 1) return 1;
  int64_t elements = 16 / bytes;
  const auto is_off_grid = [&](int64_t step) { return step % elements != 0; };
  // The last stride is one of those counted.
  while (is_off_grid(placed->second.offset_bytes / bytes) || std::ranges::count_if(strides, is_off_grid) > 1)
    elements /= 2;
  return elements;
}

/// How many neighbours along a row make each read of the fragment a plain one, where the row takes turns between
/// the fragment's two ends, as that of a cosine transform does. One element at a time would fetch every number
/// twice.
int64_t interleaving_run(const kernel::Tensor& tensor, const Tie& tie, const Options& options) {
  const int last = static_cast<int>(tensor.shape.size()) - 1;
  if (!holds_words(tensor) || tie.position->variables() != std::vector{last}) return 1;
  // A run of several stores fills a part of a sector with each, which pays only where the line would spill.
  constexpr int64_t spilling_bytes = 80 << 10;
  const int64_t longest =
      2 * tie.length * stored_bytes(tensor) > spilling_bytes ? 4 : widest_store(tensor, options);
  for (int64_t run = 1; run <= longest && tensor.shape[last] % run == 0; run *= 2) {
    const Index first = kernel::position(tensor.shape[last] / run) * run;
    const auto is_plain = [&](int64_t i) { return is_affine(tie.position->substitute(last, first + i)); };
    if (std::ranges::all_of(std::views::iota(int64_t{0}, run), is_plain)) return run;
  }
  return 1;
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

std::optional<Cover> cover_lines(const kernel::Tensor& tensor, const Tie& tie, const LineSpace& space,
                                 int64_t most_parts, const Options& options) {
  const Shape shape = stored_shape(tensor);
  std::vector<Equation> equations = line_equations(tie, space);
  std::optional<Cover> from_registers;
  int64_t run = 1;
  if (tie.position) {
    equations.push_back(position_equation(*tie.position, tie.length));
    const auto solution = solve(shape, equations);
    if (solution && solution->free_count() <= most_parts &&
        !any_depends(solution->apply(tie.uniform), kernel::position_id)) {
      from_registers = unroll(*solution, tie.length);
      if (holds_pairs_across(*solution, tensor)) run = 2;
      if (run == 1 && !scatters(*solution, shape, tie.length, options.machine)) return from_registers;
    }
    // Threads take whole words of a narrow type only in plain order.
    if (!solution && !tensor.image && stored_bytes(tensor) >= 4) {
      if (auto mirrored = cover_by_cases(shape, tie, equations, most_parts)) return mirrored;
    }
    if (!solution) run = interleaving_run(tensor, tie, options);
    equations.pop_back();
  }
  const auto solution = solve(shape, equations);
  if (!solution) return from_registers;
  if (auto in_order = cover_in_order(*solution, shape, tie, most_parts, run)) return in_order;
  return from_registers || run == 1 ? from_registers : cover_in_order(*solution, shape, tie, most_parts, 1);
}

}  // namespace

Index LineLoop::line() const {
  const Index run = Index::variable(kernel::line_id(axis), {0, runs - 1}), trip = kernel::trip(trips);
  return lead > 0 ? run * (trips - lead) + trip - lead : trip * runs + run;
}

Shape LineSpace::spread() const {
  Shape shape = extents;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (unrolled[axis]) shape[axis] = 1;
  }
  return shape;
}

Tie Tie::through(const Indices& at) const {
  Tie result{group, substitute(line, at), {}, std::nullopt, length, fragments, carry};
  for (const Index& index : substitute(uniform, at)) {
    if (!index.is_constant()) insert_new(result.uniform, index);
  }
  if (position) result.position = position->substitute(at);
  if (position && result.position->is_constant()) result.position.reset();
  return result;
}

void Tie::absorb(const Tie& other) {
  for (const Index& index : other.uniform) insert_new(uniform, index);
  // Of several positions, the best to follow is on the latest fragment, and there the plainest.
  const auto merit = [](const Tie& tie) {
    const bool rises =
        tie.position && tie.position->substitute([one = Index(1)](int) { return &one; }).offset() < tie.length / 2;
    return std::tuple(tie.position.has_value(), std::ranges::max(tie.fragments), rises,
                      -tie.position.value_or(0).complexity());
  };
  if (merit(other) > merit(*this)) {
    position = other.position;
    length = other.length;
  }
  for (const NodeId fragment : other.fragments) insert_new(fragments, fragment);
  carry = std::max(carry, other.carry);
}

bool Tie::uses(int axis) const { return any_depends(line, axis) || any_depends(uniform, axis); }

std::optional<Cover> cover(const kernel::Tensor& tensor, const Tie& tie, const LineSpace& space, int64_t most_parts,
                           const Options& options) {
  std::optional<Cover> result = cover_lines(tensor, tie, space, most_parts, options);
  if (!result || !space.loop) return result;
  const int64_t trips = space.loop->trips, first = tie.carry == Carry::Total ? trips - 1 : space.loop->lead;
  for (Solution& part : result->parts) require(part.guard, {kernel::trip(trips) - first, trips - first});
  return result;
}

Cover cover_axis(int64_t extent, const std::optional<Index>& position, int64_t length) {
  const auto solution = position ? solve({extent}, {position_equation(*position, length)}) : std::nullopt;
  if (solution && solution->free_count() <= 4) return unroll(*solution, length);
  return {extent, {{.steps = {{0, kernel::position(extent)}}}}};
}

std::optional<int64_t> fragments_to_join(const Shape& shape, int axis, const Tie& tie, const LineSpace& space) {
  if (tie.uses(axis) || tie.carry == Carry::Total) return std::nullopt;
  const Shape lines = with_extent(shape, axis, 1);
  const auto solution = solve(lines, line_equations(tie, space));
  if (!solution || element_count(lines) * 3 / solution->free_count() < element_count(space.spread()) * 2)
    return std::nullopt;
  return solution->free_count();
}

}  // namespace faltung
