#include "passes/lower/in_use.h"

#include <set>

#include "passes/reach.h"

namespace faltung {

using namespace kernel;

Guard in_use(const Tensor& tensor, const Indices& at) {
  Guard guard;
  for (size_t axis = 0; axis < tensor.in_use.size(); ++axis) {
    if (!tensor.in_use[axis].is_constant()) require(guard, at_most(at[axis], tensor.in_use[axis] - 1));
  }
  return guard;
}

scalar::Scalar any_needed(const Kernel& kernel, const Sequence& sequence, const Indices& first, const Shape& block,
                          IndexCode& indices) {
  std::set<Guard> guards;
  for (const kernel::Step& step : kernel.steps) {
    const auto* store = step.as<Store>();
    if (store == nullptr) continue;
    Reaches variables = reaches_under(store->guard);
    for (int axis = 0; axis < std::ssize(first); ++axis)
      variables[line_id(axis)] = {first[axis], first[axis] + (block[axis] - 1)};
    const Indices& last = sequence.tensors[store->tensor].last_needed;
    Guard guard;
    for (size_t axis = 0; axis < last.size(); ++axis) {
      require(guard, at_most(reach_of(store->at[axis], variables).low, last[axis]));
    }
    if (guard.empty()) return indices.test({});
    guards.insert(std::move(guard));
  }
  scalar::Scalar any = !indices.test({});
  for (const Guard& guard : guards) any = any | indices.test(guard);
  return any;
}

}  // namespace faltung
