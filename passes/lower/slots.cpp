#include "passes/lower/slots.h"

#include <algorithm>

#include "passes/accesses.h"

namespace faltung {
namespace {

using namespace kernel;

/// A fragment of `length` that the step reads at its own position.
const Fragment* read_in_order(const Lowering& lowering, const kernel::Step& step, int64_t length) {
  for (const int id : lowering.kernel.reachable(step.values)) {
    const auto* read = lowering.kernel.expressions[id].as<Read>();
    if (read == nullptr || step.extent == 1 || read->position != position(step.extent)) continue;
    const Fragment& fragment = lowering.fragments[read->step];
    if (fragment.length == length && !fragment.start) return &fragment;
  }
  return nullptr;
}

/// Whether the two steps store elements of one run, which is as long as the stride from position to position.
bool share_runs(const Sequence& sequence, const kernel::Step& a, const kernel::Step& b) {
  const auto *first = a.as<Store>(), *second = b.as<Store>();
  if (&a == &b || second == nullptr || first->tensor != second->tensor || a.extent != b.extent) return false;
  const Tensor& tensor = sequence.tensors[first->tensor];
  const Index address = tensor.address(first->at), gap = tensor.address(second->at) - address;
  return gap.is_constant() && std::abs(gap.offset()) < slope(address, position_id);
}

std::vector<Slot> first_half(const Fragment& fragment) {
  std::vector<Slot> slots = fragment.slots;
  for (Slot& slot : slots) require(slot.active, {slot.position, fragment.length / 2});
  std::erase_if(slots, [](const Slot& slot) { return never(slot.active); });
  return slots;
}

/// A run joins into one store only if its steps agree on the thread. They follow the first that reads in order.
std::optional<std::vector<Slot>> slots_of_run(const Lowering& lowering, const kernel::Step& step) {
  const std::vector<kernel::Step>& steps = lowering.kernel.steps;
  const auto shares = [&](const kernel::Step& other) { return share_runs(lowering.sequence, step, other); };
  if (std::ranges::none_of(steps, shares)) return std::nullopt;
  for (const kernel::Step& other : steps) {
    if (&other != &step && !shares(other)) continue;
    if (const Fragment* fragment = read_in_order(lowering, other, step.extent)) return fragment->slots;
    if (const Fragment* fragment = read_in_order(lowering, other, 2 * step.extent)) return first_half(*fragment);
  }
  return std::nullopt;
}

}  // namespace

std::vector<Slot> slots_for(Lowering& lowering, const kernel::Step& step) {
  const Fragment* fragment = read_in_order(lowering, step, step.extent);
  return fragment != nullptr ? fragment->slots : lowering.team.deal(step.extent);
}

std::vector<Slot> slots_to_store(Lowering& lowering, const kernel::Step& step) {
  const std::optional<std::vector<Slot>> of_run = slots_of_run(lowering, step);
  const std::vector<Slot> slots = of_run ? *of_run : slots_for(lowering, step);
  // One thread holds all of a single butterfly. Its team takes turns to store it.
  const bool with_one_thread = lowering.team.size() > 1 && slots[0].position.is_constant();
  return with_one_thread ? lowering.team.deal(step.extent) : slots;
}

}  // namespace faltung
