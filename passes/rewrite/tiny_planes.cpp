#include "passes/rewrite/tiny_planes.h"

#include <algorithm>

#include "ir/evaluate.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

/// Row i is the transform of a unit impulse at i.
Array matrix_of(Array x) {
  const op::Transform& transform = *x.node().as<op::Transform>();
  const int64_t n = x.extent(transform.axis);
  HostArray impulses{.type = x.type(), .shape = {n, n}, .numbers = std::vector<std::complex<double>>(n * n)};
  for (int64_t i = 0; i < n; ++i) impulses.numbers[i * n + i] = 1;
  const Basis basis = transform.basis;
  const Array rows = faltung::transform(table(*x.graph, std::move(impulses)), basis, 1);
  return table(*x.graph, evaluate(*x.graph, rows.id));
}

}  // namespace

// The held line has the transformed axis outermost. Threads take its positions in turn, so each gets all the
// results of the rows that it reads.
Array transform_by_matrix(Array x, const std::vector<int>& axes) {
  const int along = x.node().as<op::Transform>()->axis;
  std::vector<int> order;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) order.push_back(axis);
  }
  const auto rank = static_cast<int>(order.size());
  order.push_back(along);
  std::ranges::copy_if(axes, std::back_inserter(order), [&](int axis) { return axis != along; });

  const Array terms = transpose(x.operand(0), order), matrix = matrix_of(x);
  const Shape planes = terms.shape();
  Shape lines(planes.begin(), planes.begin() + rank);
  lines.push_back(element_count(planes) / element_count(lines));
  const Index result = coordinates_of(planes)[rank];
  const auto term = [&](int64_t i) {
    const Array sample = reshape(broadcast_to(window(terms, rank, i, 1), planes), lines);
    return sample * reshape(view(matrix, planes, {i, result}), lines);
  };
  Array sum = term(0);
  for (int64_t i = 1; i < planes[rank]; ++i) sum = sum + term(i);

  std::vector<int> back(order.size());
  for (int i = 0; i < std::ssize(order); ++i) back[order[i]] = i;
  return transpose(reshape(held_along(sum, rank), planes), back);
}

}  // namespace faltung
