// Index functions are inverted, and each solution is checked by visiting all its points.
#include "passes/fusion/solve.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "compiler/kernel.h"

namespace faltung {
namespace {

/// Solves source[at] for the coordinates of `shape`, along the source's first `axes` axes. Returns whether it
/// could.
bool inverts(const Shape& shape, const Indices& at, const Shape& source, size_t axes) {
  INFO(to_string(shape), " reads ", to_string(source), " at ", to_string(at));
  std::vector<Equation> equations;
  std::vector<Unknown> variables;
  for (size_t axis = 0; axis < axes; ++axis) {
    variables.push_back({kernel::line_id(static_cast<int>(axis)), source[axis]});
    equations.push_back({at[axis], Index::variable(variables.back().id, {0, source[axis] - 1}), source[axis]});
  }
  const std::optional<Solution> solution = solve(shape, equations);
  if (!solution) return false;
  variables.insert(variables.end(), solution->free.begin(), solution->free.end());

  const Indices coordinates = solution->apply(coordinates_of(shape));
  const Index place = flatten(coordinates_of(shape), shape);
  std::vector<int> visits(element_count(shape));
  std::vector<int64_t> values(kernel::value_id(0));
  const auto holds = [&](const Condition& condition) {
    const int64_t value = condition.index.evaluate(values);
    return 0 <= value && value < condition.extent;
  };
  const int64_t points = solution->free_count() * element_count(Shape(source.begin(), source.begin() + axes));
  int faults = 0;
  for (int64_t point = 0; point < points; ++point) {
    int64_t rest = point;
    for (const auto [id, extent] : variables) {
      values[id] = rest % extent;
      rest /= extent;
    }
    if (!std::ranges::all_of(solution->guard, holds)) continue;
    std::vector<int64_t> element(shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      faults += !holds({coordinates[axis], shape[axis]});
      element[axis] = coordinates[axis].evaluate(values);
    }
    for (const Equation& equation : equations)
      faults += equation.index.evaluate(element) != equation.target.evaluate(values);
    ++visits.at(place.evaluate(element));
  }
  CHECK(faults == 0);
  CHECK(std::ranges::count(visits, 1) == std::ssize(visits));
  return true;
}

bool inverts(int64_t extent, int64_t source, const std::function<Index(const Index&)>& at) {
  return inverts({extent}, {at(coordinates_of({extent})[0])}, {source}, 1);
}

TEST_CASE("solve inverts slices, flips, shifts and repeats") {
  for (const int64_t n : {1, 2, 5, 12}) {
    CHECK(inverts(n, n, [](const Index& i) { return i; }));
    CHECK(inverts(n, 3 * n + 4, [](const Index& i) { return 3 * i + 2; }));
    CHECK(inverts(n, 2 * n + 1, [=](const Index& i) { return 2 * (n - i) - 1; }));
    CHECK(inverts(n, n, [=](const Index& i) { return -i % n; }));
    CHECK(inverts(3 * n, n, [](const Index& i) { return i / 3; }));
    CHECK(inverts(2 * n + 1, n, [=](const Index& i) { return i % n; }));
    for (int64_t shift = 0; shift < n; ++shift)
      CHECK(inverts(n, n, [=](const Index& i) { return (i + shift) % n; }));
  }
}

TEST_CASE("solve inverts transposes and reshapes, and leaves free what no equation binds") {
  const Shape shape{4, 3, 5};
  const Indices i = coordinates_of(shape);
  for (const Shape& source : {Shape{60}, Shape{12, 5}, Shape{2, 30}, Shape{6, 10}, Shape{2, 2, 15}}) {
    for (size_t axes = 0; axes <= source.size(); ++axes) {
      CHECK(inverts(shape, unflatten(flatten(i, shape), source), source, axes));
    }
  }
  CHECK(inverts(shape, {i[2], i[0], i[1]}, {5, 4, 3}, 3));
  CHECK(inverts(shape, {i[0] + 4 * i[2]}, {20}, 1));
}

TEST_CASE("solve declines other index functions") {
  const Indices i = coordinates_of({4, 6});
  CHECK_FALSE(inverts({4, 6}, {2 * i[0] + i[1]}, {12}, 1));
  CHECK_FALSE(inverts({4, 6}, {i[0] * i[1]}, {16}, 1));
  CHECK_FALSE(inverts(8, 5, [](const Index& j) { return min(j, 4); }));
  CHECK_FALSE(inverts(8, 5, [](const Index& j) { return j - 1; }));
}

TEST_CASE("solve is never wrong about a composition of views") {
  std::mt19937 random(1);
  const auto below = [&](int64_t n) { return static_cast<int64_t>(random() % n); };
  int solved = 0;
  constexpr int trials = 1500;
  for (int trial = 0; trial < trials; ++trial) {
    const Shape source{1 + below(6), 1 + below(6), 1 + below(8)};
    Shape shape = source;
    Indices at = coordinates_of(source);
    for (int64_t views = 1 + below(3); views > 0; --views) {
      const Shape old = shape;
      const int64_t kind = below(5), axis = below(3), other = (axis + 1) % 3, start = below(old[axis]);
      if (kind == 0) shape[axis] = (old[axis] - start + 1) / 2;
      if (kind >= 3) std::swap(shape[axis], shape[other]);
      Indices i = coordinates_of(shape);
      if (kind == 0) i[axis] = start + 2 * i[axis];
      if (kind == 1) i[axis] = old[axis] - 1 - i[axis];
      if (kind == 2) i[axis] = (i[axis] + start) % old[axis];
      if (kind == 3) std::swap(i[axis], i[other]);
      if (kind == 4) i = unflatten(flatten(i, shape), old);
      at = substitute(at, i);
    }
    solved += inverts(shape, at, source, 1 + below(3));
  }
  CHECK(solved > trials * 3 / 4);
}

}  // namespace
}  // namespace faltung
