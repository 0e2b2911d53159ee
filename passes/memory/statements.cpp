#include "passes/memory/statements.h"

#include <algorithm>

#include "passes/accesses.h"
#include "passes/cost/roofline.h"
#include "passes/memory/replace_kernels.h"

namespace faltung {
namespace {

using namespace kernel;

bool has_access(const Sequence& sequence, const Statement& statement, const auto& is_wanted) {
  return std::ranges::any_of(kernels_in({statement}), [&](int number) {
    return std::ranges::any_of(accesses_of(sequence.kernels[number]), is_wanted);
  });
}

int name_in(const Names& names, int tensor) { return names.contains(tensor) ? names.at(tensor) : tensor; }

void duplicate(Sequence& sequence, Statements& statements) {
  for (Statement& statement : statements) {
    duplicate(sequence, statement.body);
    if (statement.kernel < 0) continue;
    statement = sequence.add(Kernel(sequence.kernels[statement.kernel]));
    sequence.kernels.back().place = -1;
  }
}

}  // namespace

bool loads(const Sequence& sequence, const Statement& statement, int tensor) {
  return has_access(sequence, statement,
                    [&](const Access& access) { return access.store == nullptr && access.tensor == tensor; });
}

bool stores(const Sequence& sequence, const Statement& statement, int tensor) {
  return has_access(sequence, statement, [&](const Access& access) {
    return access.store != nullptr && sequence.owner(access.tensor) == sequence.owner(tensor);
  });
}

bool fills(const Sequence& sequence, const Statement& statement, int tensor) {
  return statement.kernel >= 0 && has_access(sequence, statement, [&](const Access& access) {
           return access.store != nullptr && access.tensor == tensor && !access.store->combine;
         });
}

Tensors tensors_in(const Sequence& sequence, const Statements& statements) {
  Tensors tensors;
  for (const int number : kernels_in(statements)) {
    for (const Access& access : accesses_of(sequence.kernels[number])) tensors.insert(access.tensor);
  }
  return tensors;
}

Tensors tensors_around(const Sequence& sequence, Statements statements, size_t place, Tensors outside) {
  statements[place] = {};
  outside.merge(tensors_in(sequence, statements));
  return outside;
}

std::vector<Copy> copies_in(const Sequence& sequence, const Statement& statement) {
  if (statement.kernel < 0) return {};
  const Kernel& kernel = sequence.kernels[statement.kernel];
  std::map<int, Copy> by_target;
  for (const kernel::Step& step : kernel.steps) {
    const auto* store = step.as<Store>();
    if (store == nullptr) return {};
    const auto* load = kernel.expressions[step.values[0]].as<Load>();
    const bool copies = load != nullptr && load->at == store->at && !store->combine &&
                        sequence.tensors[load->tensor].shape == sequence.tensors[store->tensor].shape;
    const int from = copies ? load->tensor : -1;
    Copy& copy = by_target.try_emplace(store->tensor, Copy{from, store->tensor, store->overwrites}).first->second;
    if (copy.from != from) copy.from = -1;
  }
  std::vector<Copy> copies;
  for (const auto& [target, copy] : by_target) {
    if (copy.from >= 0) copies.push_back(copy);
  }
  return copies;
}

bool are_interchangeable(const Sequence& sequence, const Copy& copy, const Options& options) {
  const Tensor &a = sequence.tensors[copy.from], &b = sequence.tensors[copy.to];
  if (a.storage != b.storage || a.image || b.image || a.shares >= 0 || b.shares >= 0) return false;
  // Another layout does no harm, unless it changes the pieces that a line touches.
  std::vector<int64_t> first = pieces_of(sequence, copy.from, options),
                       second = pieces_of(sequence, copy.to, options);
  first.pop_back();
  second.pop_back();
  return first == second && (first.empty() || are_congruent(a, b));
}

bool is_costly(const Sequence& sequence, const Copy& copy, const Machine& machine) {
  const Work work{.bytes = 2 * static_cast<double>(sequence.tensors[copy.to].bytes())};
  return seconds(work, machine) >= 2 * seconds({}, machine);
}

void drop(Kernel& kernel, const Copy& copy) {
  std::erase_if(kernel.steps, [&](const kernel::Step& step) { return step.as<Store>()->tensor == copy.to; });
  if (!kernel.schedule.radices.empty()) kernel.schedule.radices.resize(kernel.steps.size());
}

void erase_idle(const Sequence& sequence, Statements& statements) {
  std::erase_if(statements, [&](const Statement& statement) {
    return statement.kernel >= 0 && sequence.kernels[statement.kernel].steps.empty();
  });
}

void rename(Sequence& sequence, std::span<Statement> statements, const Names& names) {
  for (Statement& statement : statements) {
    rename(sequence, statement.body, names);
    statement.until = name_in(names, statement.until);
    if (statement.kernel < 0) continue;
    Kernel& kernel = sequence.kernels[statement.kernel];
    const int place = kernel.place;
    kernel = on_other_tensors(std::move(kernel), [&](int tensor) { return name_in(names, tensor); });
    kernel.place = place;
  }
}

bool can_repeat(const Sequence& sequence, const Statement& loop) {
  // Each level of a nest multiplies the code, and beside so many kernels a copy is little.
  constexpr size_t most_kernels = 64;
  const std::vector<int> kernels = kernels_in(loop.body);
  return kernels.size() <= most_kernels &&
         std::ranges::none_of(kernels, [&](int number) { return sequence.ring_of(number) != nullptr; });
}

Statements repeated(Sequence& sequence, Statements statements, const Tensors& shared, Names names) {
  const size_t known = sequence.tensors.size();
  for (const int id : tensors_in(sequence, statements)) {
    if (sequence.tensors[id].role == Role::Scratch && !shared.contains(id) && !names.contains(id))
      names[id] = sequence.add(Tensor(sequence.tensors[id]));
  }
  for (Tensor& tensor : std::span(sequence.tensors).subspan(known)) tensor.next_of = name_in(names, tensor.next_of);
  duplicate(sequence, statements);
  rename(sequence, statements, names);
  return statements;
}

}  // namespace faltung
