#include <algorithm>
#include <ranges>
#include <set>

#include "passes/accesses.h"
#include "passes/fuse/copy_kernel.h"
#include "passes/memory/memory_passes.h"

namespace faltung {
namespace {

using namespace kernel;

/// Sends the kernel's stores to a new temporary, and returns the statement that copies that to where they went.
Statement divert(Sequence& sequence, int number, int target) {
  const Tensor& old = sequence.tensors[target];
  const int temporary = sequence.add(make_tensor(old.name + "_new", Role::Scratch, old.storage, old.shape));
  sequence.tensors[temporary].next_of = target;
  std::vector<kernel::Step>& steps = sequence.kernels[number].steps;
  for (size_t i = 0; i < steps.size(); ++i) {
    const kernel::Step step = steps[i];
    const auto* store = step.as<Store>();
    if (store == nullptr || store->tensor != target) continue;
    steps[i] = {Store{temporary, store->at, store->guard}, step.extent, {step.values[0]}};
    // A texel's other channels go last, because steps name the fragments before them by number.
    for (int channel = 1; channel < std::ssize(step.values); ++channel) {
      Indices at = store->at;
      at.back() = channel;
      steps.push_back({Store{temporary, at, store->guard}, step.extent, {step.values[channel]}});
    }
  }
  return sequence.add(copy_kernel(sequence, temporary, target));
}

std::set<int> overwritten_by(const Kernel& kernel) {
  std::set<int> targets;
  for (const kernel::Step& step : kernel.steps) {
    if (const auto* store = step.as<Store>(); store != nullptr && store->overwrites) targets.insert(store->tensor);
  }
  return targets;
}

void protect(Sequence& sequence, std::vector<Statement>& statements, const Options& options) {
  std::vector<Statement> copies;
  std::set<int> read_later;
  for (Statement& statement : std::views::reverse(statements)) {
    protect(sequence, statement.body, options);
    while (statement.kernel >= 0) {
      // A diverted store takes more bindings, which may leave another unsafe.
      const Kernel& kernel = sequence.kernels[statement.kernel];
      const std::set<int> targets = overwritten_by(kernel);
      const auto unsafe = std::ranges::find_if(targets, [&](int target) {
        const int old = sequence.owner(target);
        return read_later.contains(old) || !runs_once(kernel, sequence, options) ||
               !stores_over_own_loads(kernel, sequence, old, target);
      });
      if (unsafe == targets.end()) break;
      copies.push_back(divert(sequence, statement.kernel, *unsafe));
    }
    for (const int number : kernels_in({statement})) {
      for (const Access& access : accesses_of(sequence.kernels[number])) {
        if (access.store == nullptr) read_later.insert(access.tensor);
      }
    }
  }
  statements.insert(statements.end(), copies.begin(), copies.end());
}

}  // namespace

void protect_overwrites(Sequence& sequence, const Options& options) {
  protect(sequence, sequence.setup, options);
  protect(sequence, sequence.run, options);
}

}  // namespace faltung
